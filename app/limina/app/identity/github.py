"""The App: GitHub decides, on every request and with the caller's own token, what they may read and do."""

import hashlib
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cachetools import TTLCache

from limina.app.identity.access import Access, Caller, no_project
from limina.app.identity.shelf import Shelf
from limina.core.github import once
from limina.core.github.client import GitHubRepository
from limina.core.github.errors import BadToken, Forbidden, NoSuchRepository, NotFound
from limina.core.github.models import RepositoryInfo, Role, role_of
from limina.core.github.offering import commit_offer
from limina.core.github.visitor import PATIENCE, VisitedProject
from limina.core.once import Key
from limina.core.resources import GitHubResources, Resource
from limina.core.resources.changing import Change
from limina.core.store.store import Store
from limina.core.store.transaction import Operation, Result
from limina.kb.mission import Mission

if TYPE_CHECKING:
    from limina.app.github_app import GitHubApp

LOGINS, LOGIN_SECONDS = 10_000, 60
CLIENTS, CLIENT_SECONDS = 256, 600


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


class GitHubDirectory:
    """Only a token's login is remembered. Clients are kept for their ETags, which make asking again free."""

    def __init__(self, app: "GitHubApp", cache: Path) -> None:
        self._app, self._shelf, self._lock = app, Shelf(cache), threading.Lock()
        self._logins: TTLCache[bytes, str] = TTLCache(LOGINS, LOGIN_SECONDS)
        self._known: TTLCache[bytes, bool] = TTLCache(LOGINS, 24 * 3600)
        self._clients: TTLCache[tuple[bytes, str], GitHubRepository] = TTLCache(CLIENTS, CLIENT_SECONDS)

    def knows(self, token: str) -> bool:
        with self._lock:
            return _digest(token) in self._known

    def identify(self, token: str) -> Caller:
        digest = _digest(token)
        with self._lock:
            if login := self._logins.get(digest):
                return Caller(login, token)
            self._known.pop(digest, None)
        client = self._connect(token, "the App")
        try:
            account = client.whoami()
        except BadToken:
            raise BadToken("GitHub does not accept that token. Sign in again, or use another.") from None
        finally:
            client.close()
        if account is None:
            raise BadToken("Limina hears only people. Use a person's token, not a job's or an App's.")
        with self._lock:
            self._logins[digest], self._known[digest] = account.login, True
        return Caller(account.login, token)

    def sign_out(self, token: str, session: str) -> None:
        self._app.revoke(token)
        with self._lock:
            self._logins.pop(_digest(token), None)

    def is_signed_out(self, session: str) -> bool:
        """Each session has a token of its own, so GitHub tells every replica."""
        return False

    def projects(self, caller: Caller) -> list[str]:
        return self._app.repositories_for(caller.token)

    def open(self, caller: Caller, name: str) -> Access:
        client = self._client(caller.token, name)
        try:
            info, tips = client.info(), client.tips()
        except (NoSuchRepository, NotFound, Forbidden):
            raise no_project(name) from None
        if not self._app.has_repository(info.full_name):
            raise no_project(name)
        # By id, so that a new repository under an old name inherits nothing.
        project = VisitedProject(client, self._shelf.folder(info.id), tips)
        return GitHubAccess(info, client, project, self._shelf, self._app.nudge)

    def _client(self, token: str, name: str) -> GitHubRepository:
        key = (_digest(token), name.lower())
        with self._lock:
            client = self._clients.get(key)
        client = client or self._connect(token, name)
        with self._lock:
            self._clients[key] = client
        return client

    def _connect(self, token: str, name: str) -> GitHubRepository:
        return GitHubRepository(self._app.api_url, self._app.server_url, name, token, patience=PATIENCE)


class GitHubAccess:
    def __init__(
        self,
        info: RepositoryInfo,
        repository: GitHubRepository,
        project: VisitedProject,
        shelf: Shelf,
        nudge: Callable[[str, int], None],
    ) -> None:
        self.name, self.role = info.full_name, role_of(info.can_administer, info.can_push)
        self.url: str | None = f"{repository.server_url}/{info.full_name}"
        self._repository, self._project, self._nudge = repository, project, nudge
        self._keep = partial(shelf.folder, info.id)

    def missions(self) -> list[int]:
        return self._project.missions()

    def store(self, mission: int) -> Store:
        return self._project.store(mission)

    def refresh(self, store: Store) -> None:
        self._keep()
        if self._repository.tips().get(store.mission) != store.snapshot().commit:
            store.refresh()

    def head(self) -> str:
        return self._project.head()

    def create(self, mission: Mission, key: Key | None) -> Result:
        result = once.create(self._project, mission, key) if key else self._project.create(mission)
        self._nudge(self.name, result["mission"])
        return result

    def submit(self, mission: int, operation: Operation, key: Key | None) -> Result:
        project = self._project
        result = once.submit(project, mission, operation, key) if key else project.submit(mission, operation)
        self._nudge(self.name, mission)
        return result

    def members(self) -> dict[str, Role]:
        return self._repository.members()

    def resources(self) -> list[Resource]:
        return GitHubResources(self._repository).list()

    def change_resource(self, change: Change) -> None:
        change.make(
            GitHubResources(self._repository),
            map(self.store, self.missions()),
            partial(self.submit, key=None),
            partial(commit_offer, self._repository),
        )
