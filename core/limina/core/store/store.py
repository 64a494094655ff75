"""Transactions on a mission's branch. A write is acknowledged only once the canonical ref has moved."""

import threading
import weakref
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from limina.core.redaction import Redactor
from limina.core.store.branch import PATIENCE, Branch, patiently
from limina.core.store.objects import Snapshot
from limina.core.store.transaction import Result, Under
from limina.kb.errors import LiminaError, Unknown
from limina.kb.reader import Kb

if TYPE_CHECKING:
    from concurrent.futures import Future

    from limina.core.store.command import Command
    from limina.core.store.pace import Pace
    from limina.core.store.writer import Writer


class NoSuchMission(Unknown):
    pass


class BranchRewritten(LiminaError):
    pass


def utc_now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Store:
    """`patience` is how many seconds lost races and passing faults are retried for."""

    def __init__(
        self,
        branch: Branch,
        redactor: Redactor | None = None,
        clock: Callable[[], datetime] = utc_now,
        patience: float = PATIENCE,
    ) -> None:
        self.branch, self.clock, self.patience = branch, clock, patience
        self.redactor = redactor or Redactor()
        self.writing, self._reading = threading.RLock(), threading.Lock()
        self._writer: Writer | None = None
        self._fetched = not branch.is_remote
        self._seen = Snapshot(branch.objects, None)
        self._kb = Kb(Under(self._seen, "kb"))
        self.pace: Pace | None = None  # holds back a run's own writes

    @property
    def mission(self) -> int:
        return self.branch.mission

    def exists(self) -> bool:
        return self.snapshot().commit is not None

    def snapshot(self) -> Snapshot:
        """The branch as last seen. For a remote, `refresh` brings in what others wrote."""
        if not self._fetched:
            self.refresh()
        with self._reading:
            tip, seen = self.branch.tip(), self._seen.commit
            if tip != seen:
                if seen and not (tip and self.branch.descends(tip, seen)):
                    raise BranchRewritten(
                        f"The branch {self.branch.name} was {'rewound' if tip else 'deleted'} while "
                        f"Limina was working on it, and is left that way. Its last known commit was {seen}."
                    )
                self._see(tip)
            return self._seen

    def read(self) -> Kb:
        """The kb as last seen. Readers share it, so they must not change it."""
        if not self.exists():
            raise NoSuchMission(f"There is no mission {self.mission}. `limina mission list` shows them all.")
        return self._kb

    def refresh(self) -> None:
        if self.branch.is_remote:
            with self.writing, self.branch.locked():
                patiently(self.branch.fetch, self.patience)
                self._fetched = True

    def execute(self, command: "Command") -> Result:
        return self.execute_all([command])[0].result()

    def execute_all(self, commands: "list[Command]") -> "list[Future[Result]]":
        """Apply commands in order; each succeeds or is refused alone. All that are waiting share one push."""
        # Imported here, since a command that only reads would spend a sixth of its time on it.
        from limina.core.store.writer import Writer

        with self._reading:
            self._writer = self._writer or Writer(weakref.proxy(self))
        return self._writer.execute_all(commands)

    def advance(self, old: Snapshot, commit: str) -> None:
        """Move the branch from `old` to its child `commit`. The caller holds the locks."""
        self.branch.swap(old.commit, commit)
        with self._reading:
            if self._seen is old:
                self._see(commit)

    def _see(self, commit: str | None) -> None:
        self._seen = Snapshot(self.branch.objects, commit)
        self._kb = Kb(Under(self._seen, "kb"))
