"""A request as its handler sees it, and the permission that the handler needs."""

from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import parse_qsl, urlencode

from tests.fake_github.refusal import Refusal, found

HANDLERS = {}


def operation(name, needs=None, *, role=None):
    """Serve the operation with that id. `needs` is an installation's permission, such as "issues:write";
    a person needs `role`, by default the one named like that level."""

    def register(handler):
        def guarded(call):
            if needs:
                call.require(needs, role)
            return handler(call)

        HANDLERS[name] = guarded
        return handler

    return register


def by_id(things, number):
    return found(next((thing for thing in things if thing.id == number), None))


@dataclass
class Call:
    github: object
    token: object
    credential: str
    url: object
    path: dict
    query: dict
    body: dict
    headers: dict = field(default_factory=dict)  # of the answer

    @property
    def login(self):
        return self.token.login

    @property
    def by_person(self):
        return self.token.permissions is None

    @property
    def repo(self):
        repo = found(self.github.repositories.get(f"{self.path['owner']}/{self.path['repo']}".lower()))
        return found(repo if repo.allows(self.token, "metadata", "read") else None)

    def require(self, needs, role=None):
        scopes, _, level = needs.partition(":")
        if any(self.repo.allows(self.token, scope, level, role) for scope in scopes.split("|")):
            return
        if self.by_person:
            raise Refusal(403, f"Must have {role or level} access to the repository.")
        accepted = "; ".join(f"{scope.replace('-', '_')}={level}" for scope in scopes.split("|"))
        headers = {"X-Accepted-GitHub-Permissions": accepted}
        raise Refusal(403, "Resource not accessible by integration", headers=headers)

    def since(self, things):
        if "since" not in self.query:
            return things
        return [thing for thing in things if thing.updated_at >= datetime.fromisoformat(self.query["since"])]

    def page(self, things, shape=lambda thing: thing, *, key=None, most=100):
        """One page of `things`, with its Link header; under `key` and beside a total, if that is given."""
        things, size, number = list(things), min(self.query["per_page"], most), self.query["page"]
        if number * size < len(things):
            query = urlencode(dict(parse_qsl(self.url.query)) | {"page": number + 1})
            self.headers["Link"] = f'<{self.github.url}{self.url.path}?{query}>; rel="next"'
        shown = [shape(thing) for thing in things[(number - 1) * size : number * size]]
        return {"total_count": len(things), key: shown} if key else shown
