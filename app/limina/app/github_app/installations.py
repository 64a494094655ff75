"""Which repositories have the App, and tokens that each reach one of them for one purpose."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from enum import Enum

from cachetools import LRUCache, TTLCache

from limina.app.github_app.api import AppApi
from limina.core.git import GitError
from limina.core.github.client import GitHubRepository
from limina.core.github.errors import GitHubError, NotFound, Rejected
from limina.core.github.models import RepositoryInfo
from limina.kb.errors import LiminaError

REMEMBERED = 4096
# Another replica may have had the webhook that tells of a change.
TRUSTED_SECONDS = 60
RENEWED_BEFORE = timedelta(minutes=15)
# A longer wait would hold a worker, and a mission's lease. The backlog waits instead.
PATIENCE = 20
_NAME = re.compile(r"[\w-]{1,100}/(?!\.\.?$)[\w.-]{1,100}", re.ASCII)


class Purpose(Enum):
    """What a token may write."""

    SYNC = ("actions", "contents", "issues", "pull_requests")
    SET_UP = ("contents", "issues", "pull_requests", "workflows")
    COVER = ("actions_variables",)


class NotInstalled(LiminaError):
    pass


class Installations:
    """Safe to share between threads. Names are in lower case."""

    def __init__(self, api: AppApi, api_url: str, server_url: str, clock: Callable[[], datetime]) -> None:
        self._api, self._urls, self._clock = api, (api_url, server_url), clock
        self._lock = threading.Lock()
        self._ids: TTLCache[str, int | None] = TTLCache(REMEMBERED, TRUSTED_SECONDS)
        self._installed: TTLCache[None, set[int]] = TTLCache(1, TRUSTED_SECONDS)
        self._tokens: LRUCache[tuple[str, Purpose], tuple[str, datetime]] = LRUCache(REMEMBERED)

    def active(self) -> list[int]:
        found = self._api.pages("list the App's installations", "/app/installations", self._api.jwt())
        return [installation["id"] for installation in found if not installation["suspended_at"]]

    def repositories(self, installation: int) -> list[RepositoryInfo]:
        token, _ = self._mint(installation, {"permissions": {"metadata": "read"}})
        found = self._api.pages("list repositories", "/installation/repositories", token, "repositories")
        return list(map(RepositoryInfo.model_validate, found))

    def shared_with(self, user_token: str) -> list[str]:
        """Not from /user/installations, which refuses every token but those of our own sign-in."""
        own = list(self._api.pages("list your repositories", "/user/repos", user_token))
        with self._lock:
            installed = self._installed.get(None)
        if installed is None:
            installed = {each.id for number in self.active() for each in self.repositories(number)}
            with self._lock:
                self._installed[None] = installed
        return sorted(each["full_name"] for each in own if each["id"] in installed)

    def find(self, name: str, *, afresh: bool = False) -> int | None:
        """None if the App is not installed there, or is suspended."""
        if not _NAME.fullmatch(name):
            return None
        with self._lock:
            if not afresh and (known := self._ids.get(name, 0)) != 0:
                return known
        try:
            found = self._api.as_app(f"look for the App in {name}", "GET", f"/repos/{name}/installation")
            installation: int | None = None if found["suspended_at"] else found["id"]
        except NotFound:
            installation = None
        with self._lock:
            self._ids[name] = installation
        return installation

    def forget(self) -> None:
        with self._lock:
            self._ids.clear()
            self._installed.clear()
            self._tokens.clear()

    @contextmanager
    def client(self, name: str, purpose: Purpose) -> Iterator[GitHubRepository]:
        token = self._token(name, purpose)
        try:
            with closing(GitHubRepository(*self._urls, name, token, patience=PATIENCE)) as repository:
                yield repository
        except (GitHubError, GitError):
            # The token may have been revoked. Asking for another tells whether the App is still there.
            with self._lock:
                self._tokens.pop((name, purpose), None)
            raise

    def _token(self, name: str, purpose: Purpose) -> str:
        with self._lock:
            known = self._tokens.get((name, purpose))
        if known is None or known[1] - self._clock() < RENEWED_BEFORE:
            if (installation := self.find(name, afresh=True)) is None:
                raise NotInstalled(f"The App is not installed in {name}, or is suspended.")
            permissions = dict.fromkeys(purpose.value, "write") | {"metadata": "read"}
            scope = {"repositories": [name.partition("/")[2]], "permissions": permissions}
            try:
                known = self._mint(installation, scope)
            except Rejected as error:  # GitHub follows an old name to the installation, and no further.
                raise NotInstalled(
                    f"{name} has moved, or the App lacks a permission there. {error}"
                ) from error
            with self._lock:
                self._tokens[name, purpose] = known
        return known[0]

    def _mint(self, installation: int, scope: object) -> tuple[str, datetime]:
        path = f"/app/installations/{installation}/access_tokens"
        answer = self._api.as_app(f"get a token of installation {installation}", "POST", path, json=scope)
        return answer["token"], datetime.fromisoformat(answer["expires_at"])
