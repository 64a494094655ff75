"""A repository on GitHub as seen from one process: its missions' branches and its code, through a cache."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from pathlib import Path

from limina.core.code import Code
from limina.core.git import Git
from limina.core.github.client import GitHubRepository
from limina.core.redaction import Redactor
from limina.core.store.branch import RemoteBranch, patiently, talk
from limina.core.store.store import Store, utc_now
from limina.kb.leases import Holder


class Site:
    """`cache` is a private folder for this repository, which may be deleted whenever no process uses it."""

    def __init__(
        self,
        repository: GitHubRepository,
        cache: Path,
        redactor: Redactor | None = None,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        cache.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.repository, self.cache, self.clock = repository, cache, clock
        self.redactor = redactor or Redactor()
        self._stores: dict[int, Store] = {}

    def missions(self) -> list[int]:
        return self.repository.missions()

    def store(self, mission: int) -> Store:
        if mission not in self._stores:
            branch = RemoteBranch(self.cache / f"{mission}.git", self.repository.remote, mission)
            self._stores[mission] = Store(branch, self.redactor, self.clock)
        return self._stores[mission]

    @cached_property
    def code(self) -> Code:
        """The default branch with its history and tags. Nothing is fetched until this is asked for."""
        return self._clone("code.git", "+refs/tags/*:refs/tags/*")

    def code_to_publish(self) -> Code:
        """Publishing needs no history, which in an old repository is most of a clone."""
        return self.code if "code" in vars(self) else self._newest_code

    @cached_property
    def _newest_code(self) -> Code:
        return self._clone("newest.git", "--depth=1", "--no-tags")

    def _clone(self, folder: str, *more: str) -> Code:
        git, remote = Git.bare(self.cache / folder), self.repository.remote
        ref = f"refs/heads/{self.repository.info().default_branch}"
        patiently(lambda: talk(git, remote, "fetch", "--quiet", remote.url, f"+{ref}:{ref}", *more))
        git.run("symbolic-ref", "HEAD", ref)
        return Code(git)

    def is_alive(self, holder: Holder) -> bool:
        """Of a holder that is no Actions run, only its lease's deadline tells."""
        if holder.kind != "actions":
            return True
        run = self.repository.run(holder.id, int(holder.start))
        return run is not None and not run.completed
