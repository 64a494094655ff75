"""Which repositories have the App, and tokens that each reach one of them for one purpose."""

import logging
import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from enum import Enum
from itertools import islice, product
from typing import Any

from cachetools import LRUCache, TTLCache, cachedmethod

from limina.app.github_app.api import AppApi
from limina.core.git import GitError
from limina.core.github.client import GitHubRepository
from limina.core.github.errors import GitHubError, NotFound, Rejected
from limina.core.github.models import RepositoryInfo
from limina.kb.errors import LiminaError

log = logging.getLogger(__name__)
REMEMBERED = 4096
# Listing a project's missions costs two of a person's 5,000 requests an hour.
LISTED_REPOSITORIES, LISTED_PROJECTS = 1000, 200
# Another replica may have had the webhook that tells of a change.
TRUSTED_SECONDS = 60
# Webhooks tell of new repositories, so sweeps list them only for what those missed.
RELISTED_SECONDS = 6 * 3600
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
        self._listed: TTLCache[Any, Any] = TTLCache(REMEMBERED, TRUSTED_SECONDS)
        self._repositories: TTLCache[int, list[RepositoryInfo]] = TTLCache(math.inf, RELISTED_SECONDS)
        self._tokens: LRUCache[tuple[str, Purpose], tuple[str, datetime]] = LRUCache(REMEMBERED)

    def everywhere(self) -> Iterator[RepositoryInfo]:
        """One installation's failure hides no other's repositories."""
        for installation in self._active():
            with self._lock:
                known = self._repositories.get(installation["id"])
            try:
                yield from self.repositories(installation["id"]) if known is None else known
            except GitHubError as error:
                log.warning("%s It is left to the next sweep.", error)

    def repositories(self, installation: int) -> list[RepositoryInfo]:
        token, _ = self._mint(installation, {"permissions": {"metadata": "read"}})
        found = self._api.pages("list repositories", "/installation/repositories", token, "repositories")
        listed = list(map(RepositoryInfo.model_validate, found))
        with self._lock:
            self._repositories[installation] = listed
        return listed

    def shared_with(self, user_token: str) -> list[str]:
        """Not from /user/installations, which refuses every token but those of our own sign-in."""
        own = self._api.pages("list your repositories", "/user/repos", user_token, sort="pushed")
        names = (each["full_name"] for each in islice(own, LISTED_REPOSITORIES))
        return list(islice(filter(self._is_installed, names), LISTED_PROJECTS))

    def _is_installed(self, name: str) -> bool:
        """At a few requests for each owner, where `find` makes one for each repository."""
        if (installation := self._by_owner().get(name.lower().partition("/")[0])) is None:
            return False
        return installation["repository_selection"] == "all" or name in self._selected(installation["id"])

    @cachedmethod(lambda self: self._listed, lock=lambda self: self._lock)
    def _by_owner(self) -> dict[str, Any]:
        # An enterprise has no login, and no repositories of its own.
        return {each["account"].get("login", "").lower(): each for each in self._active()}

    @cachedmethod(lambda self: self._listed, lock=lambda self: self._lock)
    def _selected(self, installation: int) -> set[str]:
        return {each.full_name for each in self.repositories(installation)}

    def _active(self) -> list[Any]:
        found = self._api.pages("list the App's installations", "/app/installations", self._api.jwt())
        return [installation for installation in found if not installation["suspended_at"]]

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

    def forget(self, *names: str) -> None:
        """With no name, everything."""
        with self._lock:
            self._listed.clear()
            for name in names or list(self._ids):
                self._ids.pop(name, None)
            for key in list(product(names, Purpose) if names else self._tokens):
                self._tokens.pop(key, None)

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
