"""GitHub as a server sees it for one person: with their token, and through a cache that others share."""

import threading
from pathlib import Path

from limina.core.github.client import GitHubRepository
from limina.core.github.project import GitHubProject
from limina.core.store.branch import RemoteBranch
from limina.core.store.store import Store

PATIENCE = 15.0
# Two first readers of a mission would each make its cache, and one would find it half made.
_OPENING = threading.Lock()


class _KnownBranch(RemoteBranch):
    """Its first fetch is spared if the cache has the commit that GitHub just named."""

    known: str | None = None

    def fetch(self) -> None:
        known, self.known = self.known, None
        if known is None or known != self.tip():
            super().fetch()


class VisitedProject(GitHubProject):
    """It lasts for one request, and keeps no store, since each holds a process."""

    def __init__(self, repository: GitHubRepository, cache: Path, tips: dict[int, str]) -> None:
        super().__init__(repository, cache)
        self._numbers, self._unread = sorted(tips), dict(tips)

    def missions(self) -> list[int]:
        return self._numbers

    def store(self, mission: int) -> Store:
        with _OPENING:
            branch = _KnownBranch(self.cache / f"{mission}.git", self.repository.remote, mission)
        branch.known = self._unread.pop(mission, None)
        return Store(branch, self.redactor, self.clock, PATIENCE)
