"""GitHub as a server sees it for one person: with their token, and through a cache that others share."""

import re
import threading
from pathlib import Path

from limina.core.github.client import GitHubRepository
from limina.core.github.models import Role
from limina.core.github.project import GitHubProject
from limina.core.store.branch import RemoteBranch, kb_branch
from limina.core.store.store import Store

PATIENCE = 15.0
# Two first readers of a mission would each make its cache, and one would find it half made.
_OPENING = threading.Lock()


class VisitedRepository(GitHubRepository):
    def tips(self) -> dict[int, str]:
        """The commit of each mission's branch. GitHub tells it only to a token that may read the contents."""
        refs = self._api.get("list the missions", "git/matching-refs/heads/limina/")
        pattern = f"refs/heads/{kb_branch(0)}".replace("0", r"([1-9]\d{0,9})")
        return {int(at[1]): ref["object"]["sha"] for ref in refs if (at := re.fullmatch(pattern, ref["ref"]))}

    def members(self) -> dict[str, Role]:
        """GitHub lists them only for those who can write."""
        found = self._api.get_all("list the collaborators", "collaborators")
        may = {each["login"]: each.get("permissions", {}) for each in found}
        return {login: role_of(can.get("admin"), can.get("push")) for login, can in may.items()}


def role_of(administers: bool, pushes: bool) -> Role:
    return Role.OWNER if administers else Role.EDITOR if pushes else Role.VIEWER


class _KnownBranch(RemoteBranch):
    """Its first fetch is spared if the cache has the commit that GitHub just named."""

    known: str | None = None

    def fetch(self) -> None:
        known, self.known = self.known, None
        if known is None or known != self.tip():
            super().fetch()


class VisitedProject(GitHubProject):
    """It lasts for one request, and keeps no store, since each holds a process."""

    def __init__(self, repository: VisitedRepository, cache: Path, tips: dict[int, str]) -> None:
        super().__init__(repository, cache)
        self._numbers, self._unread = sorted(tips), dict(tips)

    def missions(self) -> list[int]:
        return self._numbers

    def store(self, mission: int) -> Store:
        with _OPENING:
            branch = _KnownBranch(self.cache / f"{mission}.git", self.repository.remote, mission)
        branch.known = self._unread.pop(mission, None)
        return Store(branch, self.redactor, self.clock, PATIENCE)
