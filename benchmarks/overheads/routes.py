"""Every REST route, MCP tool and page of the real `limina serve`, as the App, against the fake GitHub.

A read is timed once its branch is in the server's cache, and the first rows show what getting it there takes.
The tools are called on 100 notes in a repository of 50,000 files.
"""

from limina.app.operations import OPERATIONS
from limina.core.operations.library import SaveView
from limina.core.store.command import Command
from limina.kb.library import View
from overheads import Figure, Measured
from overheads.on_github import cost_of, hosted_mission, many_missions, store_of, unlimited_github
from tests import tiny
from tests.app.github_app.replica import Replica
from tests.fake_github.apps import App

KEYS = ("route_ratio_10k",)
INPUTS = {"100 notes": (100, 100), "10,000 notes": (10_000, 100), "MCP, 50,000 files": (100, 50_000)}
MISSIONS = 200
PAGE = "/missions/{owner}/{name}/1"
# The arguments. Writes come in an order that works.
WRITES = {
    "steer": {"text": "Try another way."},
    "comment_on_note": {"note": "F001", "text": "Convincing."},
    "tag_note": {"note": "F001", "add": ["keep"]},
    "save_view": {"view": "kept", "tag": "keep"},
    "remove_view": {"view": "kept"},
    "add_source": {"address": "https://example.org/a", "source": "paper"},
    "remove_source": {"source": "paper"},
    "upload_source": {"source": "a.csv", "content": "MSwy"},
    "set_budget": {"usd": 2000},
    "set_variable": {"resource": "LEVEL", "value": "1"},
    "set_secret": {"resource": "KEY", "value": "hush"},
    "remove_resource": {"resource": "LEVEL"},
    "verify_finding": {"finding": "F010"},
    "rebase_mission": {},
    "reject_finding": {"finding": "F010"},
    "create_mission": {"objective": "Make it faster."},
    "edit_mission": {"mission": 2, "text": tiny.mission_text()},
    **{f"{how}_mission": {"mission": 2} for how in ("start", "pause", "resume", "stop", "archive")},
}
READS = {"get_note": {"note": "E010"}, "open_view": {"view": "wins"}, "search": {"query": "cache"}}
BY_NAME = {each.name: each for each in OPERATIONS}


class Visitor:
    """The owner of one repository."""

    def __init__(self, server, app, repo):
        self.http, self.repo, self.login = server.http, repo, f"owner-{repo.id}"
        repo.collaborators[self.login] = "admin"
        self.headers = {"Authorization": f"Bearer {app.user_token(self.login)}"}
        self.names = dict(zip(("owner", "name"), repo.name.split("/"), strict=True))

    def send(self, method, path, **request):
        def ask():
            self.answer = self.http.request(method, path, headers=self.headers, **request)
            assert self.answer.is_success, (path, self.answer.text)

        return cost_of(self.repo.github, ask, self.login)

    def page(self, path):
        return self.send("GET", path.format(**self.names))

    def _arguments(self, endpoint):
        given = self.names | {"mission": 1} | (READS | WRITES).get(endpoint.name, {})
        return {name: value for name, value in given.items() if name in endpoint.fields}

    def rest(self, endpoint):
        given = self._arguments(endpoint)
        rest = {name: value for name, value in given.items() if name not in endpoint.in_path}
        sent = {"params": rest} if endpoint.method == "GET" else {"json": rest or None}
        return self.send(endpoint.method, f"/v1{endpoint.path}".format(**given), **sent)

    def tool(self, endpoint):
        call = {"name": endpoint.name, "arguments": self._arguments(endpoint)}
        cost = self.send(
            "POST", "/mcp/", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        )
        assert not self.answer.json()["result"].get("isError"), self.answer.text
        return cost


def table_of(server, small, large, agent, many):
    """Each row has a cost for each of the four, or None."""

    def page(path, *visitors):
        return [each.page(path) if each in visitors else None for each in (small, large, agent, many)]

    def row(endpoint):
        everywhere = endpoint.method == "GET" and "mission" not in endpoint.fields
        asks = [small.rest, large.rest, None if endpoint.secret else agent.tool, everywhere and many.rest]
        for ask in asks:
            yield ask(endpoint) if ask else None
            if ask and endpoint.method != "GET":  # The sync that a write asks for would slow the next one.
                server.wait_until_idle(looks=1)

    for name in ("get_mission", "search", "get_note"):
        yield f"the first {name}", list(row(BY_NAME[name]))
    yield "page: missions", page("/", small, large, many)
    page(PAGE, small)  # It compiles the templates.
    yield "page: a mission", page(PAGE, small, large)
    reads = [each for each in OPERATIONS if each.method == "GET"]
    assert {*WRITES, *(each.name for each in reads)} == set(BY_NAME)
    for endpoint in (*reads, *map(BY_NAME.get, WRITES)):
        yield endpoint.name, list(row(endpoint))


def measure(quick):
    with unlimited_github() as github:
        app = App(github)
        repos = [hosted_mission(github, f"r{index}", *sizes) for index, sizes in enumerate(INPUTS.values())]
        for repo in repos:
            store_of(repo).execute(Command(SaveView("wins", View(status="WIN")), "alice"))
        repos.append(many_missions(github, MISSIONS))
        with Replica(github.directory / "server", app.environment()) as server:
            server.wait_until_idle()
            app.install(*repos)
            table = dict(table_of(server, *(Visitor(server, app, repo) for repo in repos)))
    rows = [("Route, in ms", *INPUTS, f"{MISSIONS} missions", "Requests", "304s", "Fetches", "Pushes")]
    for name, costs in table.items():
        large = costs[1]
        times = (f"{cost.seconds * 1000:,.0f}" if cost else "" for cost in costs)
        rows.append((name, *times, large.requests, large.unchanged, large.fetches, large.pushes))
    pairs = sorted(
        ([table[name][side].seconds for side in (1, 0)] for name in BY_NAME), key=lambda p: p[0] / p[1]
    )
    against = "the same route at 100 notes, for the route with the median ratio"
    return Measured([Figure(KEYS[0], against, *pairs[len(pairs) // 2], target=2)], rows)
