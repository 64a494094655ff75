"""A store's queue of commands, and the commits that it becomes."""

import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING

from limina.core.store.applying import apply_command
from limina.core.store.branch import TryAgain, patiently
from limina.core.store.command import Command
from limina.core.store.objects import write_commit
from limina.core.store.transaction import Draft, Result, Under
from limina.core.views.branch import branch_files
from limina.core.views.inert import defused
from limina.kb.errors import LiminaError
from limina.kb.reader import Kb
from limina.kb.state import Status

if TYPE_CHECKING:
    from limina.core.store.store import Store

Outcome = Result | LiminaError
Waiting = list[tuple[Command, Future[Result]]]


class Writer:
    def __init__(self, store: "Store") -> None:
        self._store = store
        self._queue: Waiting = []
        self._queue_lock = threading.Lock()

    def execute_all(self, commands: list[Command]) -> list[Future[Result]]:
        waiting: Waiting = [(command, Future()) for command in commands]
        with self._queue_lock:
            self._queue += waiting
        if (pace := self._store.pace) and all(command.epoch and command.paced for command in commands):
            # Whoever pushes meanwhile takes the queue along, which ends the wait.
            pace.wait(lambda: all(future.done() for _, future in waiting) or self._is_urgent())
        with self._store.writing:
            with self._queue_lock:
                batch, self._queue = self._queue, []
            if batch:
                self._flush(batch)
        return [future for _, future in waiting]

    def _is_urgent(self) -> bool:
        """Whether someone waits for the run: guidance is on its way, or the work is over."""
        state = self._store.read().state
        return bool(state.pending) or state.status != Status.RUNNING

    def _flush(self, batch: Waiting) -> None:
        try:
            self._store.snapshot()
            with self._store.branch.locked():
                outcomes = self._transact([command for command, _ in batch])
        except BaseException as error:
            for _, future in batch:
                future.set_exception(error)
            raise
        for (_, future), outcome in zip(batch, outcomes, strict=True):
            future.set_exception(outcome) if isinstance(outcome, LiminaError) else future.set_result(outcome)

    def _transact(self, commands: list[Command]) -> list[Outcome]:
        branch = self._store.branch

        def afresh() -> list[Outcome]:
            branch.fetch()
            return self._commit(commands)[0]

        # The tip that we hold is usually current, and a push that succeeds proves it.
        try:
            outcomes, pushed = self._commit(commands)
            if pushed or not branch.is_remote:
                return outcomes
        except TryAgain:
            pass
        return patiently(afresh, self._store.patience)

    def _commit(self, commands: list[Command]) -> tuple[list[Outcome], bool]:
        store, branch = self._store, self._store.branch
        snapshot, now = store.snapshot(), store.clock()
        draft = Draft(snapshot)
        outcomes: list[Outcome] = []
        summaries = []
        for command in commands:
            try:
                applied = apply_command(command, draft, now, store.redactor)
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
        message = defused(message) if branch.is_remote else message
        commit = write_commit(branch.git, snapshot.commit, files, message, int(now.timestamp()))
        store.advance(snapshot, commit)
        if store.pace and any(command.paced for command in commands):
            store.pace.spend()
        branch.tidy(commit)
        return outcomes, True
