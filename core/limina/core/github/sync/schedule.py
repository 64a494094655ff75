"""Getting a job for a mission that needs one. Each dispatch is recorded first, so only one sync makes it."""

import json
from dataclasses import dataclass
from datetime import timedelta

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Forbidden, NotFound, Rejected, Uncertain
from limina.core.github.location import WORKFLOW
from limina.core.github.models import WorkflowRun
from limina.core.github.pulls.plan import digest
from limina.core.github.sync import notices
from limina.core.github.sync.hearing import say_once
from limina.core.github.sync.record import LEDGER, Attempt, ledger_of
from limina.core.lease import HARNESS
from limina.core.lifecycle import is_due, move
from limina.core.operations.control import RETRY_SECONDS, Fail, Wake
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.core.store.transaction import Operation, Result, Transaction
from limina.kb.state import Status

# Longer than one sync can spend on a dispatch. With no run by then, that sync died.
DISPATCH_TIME = timedelta(minutes=10)
_CLOCK_SKEW = timedelta(minutes=10)
_LOOKS_AFTER_A_LOST_ANSWER = (1, 4, 10)
_TRIES_TO_PUBLISH = 3


@dataclass(frozen=True)
class RecordAttempt:
    """`after` is how many attempts the caller knew of. Without `even_at_rest`, the mission must be due."""

    after: int
    even_at_rest: bool

    def apply(self, kb: Transaction) -> Result:
        ledger = ledger_of(kb)
        if ledger.attempt or ledger.attempts != self.after:
            return {}
        if not is_due(kb.state, kb.now):
            if not self.even_at_rest:
                return {}
            # An App syncs whenever a job ends, so a job that cannot publish would be started for ever.
            if ledger.asked_to_publish == [digest(kb)] * _TRIES_TO_PUBLISH:
                say_once(kb, f"unpublished:{digest(kb)}", notices.UNPUBLISHED)
                return {}
            ledger.asked_to_publish = [*ledger.asked_to_publish, digest(kb)][-_TRIES_TO_PUBLISH:]
        Wake().apply(kb)
        ledger.attempts += 1
        ledger.attempt = Attempt(title=f"Mission {kb.state.mission}, job {ledger.attempts}", at=kb.now)
        kb.write(LEDGER, ledger)
        kb.emit("dispatch", f"Asked GitHub for job {ledger.attempts}.")
        return {"title": ledger.attempt.title}


@dataclass(frozen=True)
class EndAttempt:
    """With `failure`, the job did not sign off itself. A `lasting` one is not tried again."""

    title: str
    failure: str | None = None
    lasting: bool = False

    def apply(self, kb: Transaction) -> Result:
        ledger, state = ledger_of(kb), kb.state
        if ledger.attempt is None or ledger.attempt.title != self.title:
            return {}
        ledger.attempt = None
        kb.write(LEDGER, ledger)
        if self.failure and state.status == Status.RUNNING:
            if self.lasting or state.failures >= len(RETRY_SECONDS):
                return Fail(self.failure).apply(kb)
            # The loss is noticed minutes later, so the pause before a retry is already over.
            state.failures += 1
            kb.emit("job_lost", f"{self.failure} Another takes over.")
        return {}


@dataclass(frozen=True)
class Interrupted:
    """A person's cancel and a runner's shutdown send the same signal. Only the run's conclusion tells."""

    title: str

    def apply(self, kb: Transaction) -> Result:
        ledger = ledger_of(kb)
        if ledger.attempt and ledger.attempt.title == self.title:
            ledger.attempt.interrupted = True
            kb.write(LEDGER, ledger)
        return {}


@dataclass(frozen=True)
class Cancel:
    """Whoever cancels a job does not want another in its place."""

    title: str

    def apply(self, kb: Transaction) -> Result:
        if (attempt := ledger_of(kb).attempt) is None or attempt.title != self.title:
            return {}
        EndAttempt(self.title).apply(kb)
        if kb.state.status == Status.RUNNING or kb.state.wake_at:
            move(kb, "pause", "Paused, because its job was cancelled.")
            kb.emit("notice", notices.CANCELLED)
        return {}


def settle_attempt(repository: GitHubRepository, store: Store) -> None:
    """End an attempt whose job is over and did not sign off."""
    if (attempt := ledger_of(store.read()).attempt) is None or _is_at_work(repository, store, attempt):
        return
    runs = _runs(repository, attempt)
    if not all(run.completed for run in runs):
        return
    ending: Operation
    if runs and attempt.interrupted and runs[0].conclusion == "cancelled":
        ending = Cancel(attempt.title)
    elif runs:
        failure = f"Actions run {runs[0].id} ended early ({runs[0].conclusion}); its log says why."
        ending = EndAttempt(attempt.title, failure)
    elif store.clock() >= attempt.at + DISPATCH_TIME:
        ending = EndAttempt(attempt.title, "GitHub did not start the job.")
    else:
        return
    store.execute(Command(ending, HARNESS))


def ensure_job(repository: GitHubRepository, store: Store, *, even_at_rest: bool = False) -> None:
    settle_attempt(repository, store)
    kb = store.read()
    if ledger_of(kb).attempt or not (even_at_rest or is_due(kb.state, store.clock())):
        return
    branch = repository.info().default_branch
    if title := store.execute(Command(RecordAttempt(ledger_of(kb).attempts, even_at_rest), HARNESS)).get(
        "title"
    ):
        try:
            _dispatch(repository, store, branch, Attempt(title=title, at=store.clock()))
        except (Forbidden, NotFound, Rejected) as error:
            store.execute(Command(EndAttempt(title, str(error), lasting=True), HARNESS))


def _dispatch(repository: GitHubRepository, store: Store, branch: str, attempt: Attempt) -> None:
    # Only an accepted mission is on the branch, so no stranger's text chooses the runner.
    runs_on = json.dumps(store.read().mission.settings.runs_on)
    inputs = {"issue": str(store.mission), "job": attempt.title, "runs-on": runs_on}
    for tries_left in (2, 1, 0):
        try:
            repository.dispatch(WORKFLOW, branch, inputs)
            return
        except Uncertain:
            for seconds in _LOOKS_AFTER_A_LOST_ANSWER:
                repository.sleep(seconds)
                if _runs(repository, attempt):
                    return
            if not tries_left:
                raise


def _is_at_work(repository: GitHubRepository, store: Store, attempt: Attempt) -> bool:
    """One run is far cheaper to read than the list, which a long job may also have dropped off."""
    lease = store.read().state.lease
    run = repository.run(lease.holder.id) if lease and lease.holder.kind == "actions" else None
    return run is not None and run.title == attempt.title and not run.completed


def _runs(repository: GitHubRepository, attempt: Attempt) -> list[WorkflowRun]:
    runs = repository.dispatched_runs(WORKFLOW, attempt.at - _CLOCK_SKEW)
    return [run for run in runs if run.title == attempt.title]
