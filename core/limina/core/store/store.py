"""Transactions on a mission's branch. A write is acknowledged only once the canonical ref has moved."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from datetime import UTC, datetime

from limina.core.redaction import Redactor
from limina.core.store.branch import PATIENCE, Branch, TryAgain, patiently
from limina.core.store.command import Command, apply_command
from limina.core.store.objects import Snapshot, write_commit
from limina.core.store.pace import Pace
from limina.core.store.transaction import Draft, Result, Under
from limina.core.views.branch import branch_files
from limina.core.views.inert import defused
from limina.kb.errors import LiminaError, Refused
from limina.kb.reader import Kb
from limina.kb.state import Status

Outcome = Result | LiminaError
COMMITS_BETWEEN_CLEANUPS = 200


class NoSuchMission(Refused):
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
        self._queue: list[tuple[Command, Future[Result]]] = []
        self._queue_lock, self._writing, self._reading = threading.Lock(), threading.RLock(), threading.Lock()
        self._fetched = not branch.is_remote
        self._seen = Snapshot(branch.objects, None)
        self._kb = Kb(Under(self._seen, "kb"))
        self._commits = 0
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
            with self._writing, self.branch.locked():
                patiently(self.branch.fetch, self.patience)
                self._fetched = True

    def execute(self, command: Command) -> Result:
        return self.execute_all([command])[0].result()

    def execute_all(self, commands: list[Command]) -> list[Future[Result]]:
        """Apply commands in order; each succeeds or is refused alone. All that are waiting share one push."""
        waiting: list[tuple[Command, Future[Result]]] = [(command, Future()) for command in commands]
        with self._queue_lock:
            self._queue += waiting
        if self.pace and all(command.epoch for command in commands):
            # Whoever pushes meanwhile takes the queue along, which ends the wait.
            self.pace.wait(lambda: all(future.done() for _, future in waiting) or self._is_urgent())
        with self._writing:
            with self._queue_lock:
                batch, self._queue = self._queue, []
            if batch:
                self._flush(batch)
        return [future for _, future in waiting]

    def _is_urgent(self) -> bool:
        """Whether someone waits for the run: guidance is on its way, or the work is over."""
        state = self.read().state
        return bool(state.pending) or state.status != Status.RUNNING

    def _flush(self, batch: list[tuple[Command, Future[Result]]]) -> None:
        try:
            self.snapshot()
            with self.branch.locked():
                outcomes = self._transact([command for command, _ in batch])
        except BaseException as error:
            for _, future in batch:
                future.set_exception(error)
            raise
        for (_, future), outcome in zip(batch, outcomes, strict=True):
            future.set_exception(outcome) if isinstance(outcome, LiminaError) else future.set_result(outcome)

    def _transact(self, commands: list[Command]) -> list[Outcome]:
        def afresh() -> list[Outcome]:
            self.branch.fetch()
            return self._commit(commands)[0]

        # The tip that we hold is usually current, and a push that succeeds proves it.
        try:
            outcomes, pushed = self._commit(commands)
            if pushed or not self.branch.is_remote:
                return outcomes
        except TryAgain:
            pass
        return patiently(afresh, self.patience)

    def _commit(self, commands: list[Command]) -> tuple[list[Outcome], bool]:
        snapshot, now = self.snapshot(), self.clock()
        draft = Draft(snapshot)
        outcomes: list[Outcome] = []
        summaries = []
        for command in commands:
            try:
                applied = apply_command(command, draft, now, self.redactor)
            except LiminaError as error:
                outcomes.append(error)
                continue
            draft.changes.update(applied.changes)
            outcomes.append(applied.result)
            summaries.append(applied.summary)
        if not draft.changes:
            return outcomes, False
        files = draft.changes | branch_files(Kb(Under(draft, "kb")))
        message = "\n\n".join(filter(None, summaries))
        # On GitHub, a commit's message can mention people and issues.
        message = defused(message) if self.branch.is_remote else message
        commit = write_commit(self.branch.git, snapshot.commit, files, message, int(now.timestamp()))
        self.branch.swap(snapshot.commit, commit)
        if self.pace:
            self.pace.spend()
        with self._reading:
            if self._seen is snapshot:
                self._see(commit)
        self._commits += 1
        if self._commits % COMMITS_BETWEEN_CLEANUPS == 0:
            self.branch.git.run("gc", "--auto", "--quiet")
        return outcomes, True

    def _see(self, commit: str | None) -> None:
        self._seen = Snapshot(self.branch.objects, commit)
        self._kb = Kb(Under(self._seen, "kb"))
