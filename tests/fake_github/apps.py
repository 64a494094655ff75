"""GitHub Apps: registering one, installing it, and its tokens.

app = App(github)                      # app.environment() configures a server as this App
app.install(repo)
app.deliver_to("http://127.0.0.1:7433")  # from now on, signed webhooks go there
app.user_token("bob")                  # as after signing in
"""

import secrets
from dataclasses import dataclass, field
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github import shapes
from tests.fake_github.deliveries import Deliveries
from tests.fake_github.refusal import Refusal
from tests.fake_github.state import Token

ACTION = f"acme/limina@{'1234567890' * 4}"
_SCOPES = {"pull_requests": "pull-requests", "actions_variables": "variables"}


@cache
def private_key(owner):
    """Making one is slow, so an owner's Apps share it."""
    return rsa.generate_private_key(65537, 2048)


def limina_manifest(url):
    from limina.app.github_app.manifest import manifest  # Only the App's tests should wait for FastAPI.

    return manifest(url, url) | {"name": "Limina"}


class App:
    """Without a manifest it is Limina's, and its bot is limina[bot]. A browser is signed in as `visitor`."""

    def __init__(self, github, manifest=None, owner="acme"):
        self.manifest = manifest or limina_manifest("https://limina.example")
        self.github, self.owner, self.id, self.visitor = github, owner, github.next_id(), "alice"
        self.slug = self.manifest["name"].lower().replace(" ", "-")
        self.login, self.client_id = f"{self.slug}[bot]", f"Iv23{secrets.token_hex(8)}"
        self.client_secret, self.webhook_secret = secrets.token_hex(20), secrets.token_hex(20)
        self.key = private_key(owner)
        self.installations, self.sign_ins, self.code = {}, {}, None
        self.deliveries = Deliveries(self.webhook_secret, manifest and manifest["hook_attributes"]["url"])
        github.apps.append(self)

    @property
    def pem(self):
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return self.key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()

    def environment(self):
        """The variables that make `limina serve` this App."""
        names = ("id", "webhook_secret", "client_id", "client_secret")
        return {f"LIMINA_APP_{name.upper()}": str(getattr(self, name)) for name in names} | {
            "LIMINA_APP_PRIVATE_KEY": self.pem,
            "LIMINA_ACTION": ACTION,
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_SERVER_URL": self.github.url,
        }

    def deliver_to(self, server):
        """The server's address is also where sign-ins may return to."""
        moved = limina_manifest(server)
        self.deliveries.url = moved["hook_attributes"]["url"]
        self.manifest = self.manifest | {"callback_urls": moved["callback_urls"]}

    def user_token(self, login):
        value = f"ghu_{secrets.token_hex(18)}"
        self.github.tokens[value] = Token(login, None, None, True, self.github.time() + 8 * 3600)
        return value

    def install(self, *repos):
        """On repositories of one owner. Returns the installation."""
        with self.github.lock:
            if installation := self.installations.get(owner := repos[0].owner):
                installation.repos += repos
                installation.tell("installation_repositories", "added", repositories_added=_listed(repos))
            else:
                installation = self.installations[owner] = Installation(self, owner, list(repos))
                installation.tell("installation", "created", repositories=_listed(repos))
        return installation

    def installation_of(self, repo):
        return next((each for each in self.installations.values() if repo in each.repos), None)

    def hear(self, repo, event, payload):
        installation = self.installation_of(repo)
        if installation and not installation.suspended and event in self.manifest["default_events"]:
            self.deliveries.send(event, payload | {"installation": shapes.identity(installation.id)})

    def accepts(self, credential):
        """Whether it is this App's JWT. It goes by real time, so tests may move GitHub's clock alone."""
        try:
            rules = {"require": ["iat", "exp", "iss"]}
            claims = jwt.decode(credential, self.key.public_key(), ["RS256"], options=rules)
        except jwt.InvalidTokenError:
            return False
        return claims["iss"] in (str(self.id), self.client_id) and claims["exp"] - claims["iat"] <= 660


@dataclass(eq=False)
class Installation:
    app: App
    owner: str
    repos: list
    suspended: bool = False
    id: int = field(init=False)

    def __post_init__(self):
        self.id = self.app.github.next_id()

    def covers(self, repo):
        return not self.suspended and self in self.app.installations.values() and repo in (*self.repos, None)

    def mint(self, names, permissions):
        """Return a token and when it expires. The fake narrows to one repository, or to none."""
        granted, github = self.app.manifest["default_permissions"], self.app.github
        if self.suspended:
            raise Refusal(403, "This installation has been suspended")
        if any(granted.get(name) not in (level, "write") for name, level in permissions.items()):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
        known = {repo.name.partition("/")[2].lower(): repo for repo in self.repos}
        if any(name.lower() not in known for name in names):
            raise Refusal(422, "There is at least one repository that does not exist or is not accessible.")
        [repo] = [known[name.lower()] for name in names] or [None]
        rights = {_SCOPES.get(name, name): level for name, level in (permissions or granted).items()}
        token = Token(self.app.login, rights, repo, "workflows" in rights, github.time() + 3600, self)
        github.tokens[value := f"ghs_{secrets.token_hex(18)}"] = token
        return value, token.expires

    def remove(self, *repos):
        self.repos = [repo for repo in self.repos if repo not in repos]
        self.tell("installation_repositories", "removed", repositories_removed=_listed(repos))

    def suspend(self, suspended=True):
        self.suspended = suspended
        self.tell("installation", "suspend" if suspended else "unsuspend")

    def uninstall(self):
        del self.app.installations[self.owner]
        self.tell("installation", "deleted", repositories=_listed(self.repos))

    def tell(self, event, action, **more):
        about = {"installation": self.shown(), "sender": shapes.user(self.app.github, self.owner)}
        self.app.deliveries.send(event, {"action": action, **about, **more})

    def shown(self):
        app, github = self.app, self.app.github
        url, owner = f"{github.api_url}/app/installations/{self.id}", shapes.user(github, self.owner)
        return {
            **shapes.links(url, "access_tokens repositories html"),
            **shapes.each("created_at updated_at", "2020-01-01T00:00:00Z"),
            "id": self.id,
            "app_id": app.id,
            "app_slug": app.slug,
            # The description wants an account to be a user and an enterprise at once.
            "account": owner
            | shapes.each("name slug", self.owner)
            | shapes.each("created_at updated_at", None),
            "target_id": owner["id"],
            "target_type": "Organization",
            "single_file_name": None,
            "repository_selection": "selected",
            "events": list(app.manifest["default_events"]),
            "permissions": app.manifest["default_permissions"],
            "suspended_by": owner if self.suspended else None,
            "suspended_at": shapes.time(github.now()) if self.suspended else None,
        }


def _listed(repos):
    keys = ("id", "node_id", "name", "full_name", "private")
    return [{key: shown[key] for key in keys} for shown in map(shapes.repository, repos)]
