"""The fake GitHub itself: its server, clock, accounts and repositories."""

import itertools
import secrets
import threading
import time
from datetime import UTC, datetime

from tests.fake_github.description import install
from tests.fake_github.repository import Repository
from tests.fake_github.server import Server
from tests.fake_github.state import Token
from tests.fake_github.traffic import Traffic


class Tokens(dict):
    def __init__(self, github):
        self.github = github

    def get(self, value):
        """The token, or an App's JWT, for as long as GitHub accepts it."""
        if (token := super().get(value)) is None:
            app = next((app for app in self.github.apps if app.accepts(value)), None)
            return app and Token(app.login, {}, None, False, app=app)
        withdrawn = token.installation and not token.installation.covers(token.repository)
        return None if withdrawn or token.expires <= self.github.time() else token


class FakeGitHub:
    """Accounts need no setting up: any login is one, and a login that ends in [bot] is a bot."""

    def __init__(self, directory):
        install()
        self.directory = directory
        self.lock = threading.RLock()  # one request or one person's action at a time
        self.repositories, self.tokens, self.apps = {}, Tokens(self), []
        self.violations = []
        self.traffic = Traffic(self)
        self._ids = itertools.count(5_000_000_001)  # past 32 bits, as GitHub's are
        self._skipped = 0
        self._server = Server(self)
        self.url = self.api_url = f"http://127.0.0.1:{self._server.server_port}"
        self.enterprise_api_url = f"{self.url}/api/v3"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        for app in self.apps:
            app.deliveries.close()
        self._server.stop()
        assert not self.violations, "Against GitHub's description:\n" + "\n".join(self.violations)

    def time(self):
        return time.time() + self._skipped

    def now(self):
        """GitHub's times are whole seconds."""
        return datetime.fromtimestamp(int(self.time()), UTC)

    def advance(self, seconds):
        """Move GitHub's clock on. It also serves as a client's `sleep`."""
        with self.lock:
            self._skipped += seconds

    def next_id(self):
        return next(self._ids)

    def create_repository(self, name="acme/search", files=None, *, source=None, admin="alice", private=False):
        """Its branch `main` starts from `files`, or from the HEAD of the git repository `source`."""
        repository = self.repositories[name.lower()] = Repository(self, name, admin, private)
        repository.git.start(files or {"README.md": f"# {name}\n"}, source, admin)
        return repository

    def token(self, login, *, permissions=None, repository=None, workflows=None):
        """A person's token or, with `permissions` such as {"pull-requests": "write"}, an installation's."""
        if workflows is None:
            workflows = permissions is None or permissions.get("workflows") == "write"
        value = ("ghp_" if permissions is None else "ghs_") + secrets.token_hex(18)
        self.tokens[value] = Token(login, permissions, repository, workflows)
        return value

    def revoke(self, token):
        del self.tokens[token]
