"""The job that works on a mission: one run, and then whatever must follow it."""

import threading
from datetime import timedelta

from limina.action.job.engines import install_engine
from limina.action.job.host import JobHost
from limina.action.job.inputs import Job
from limina.action.job.log import Log
from limina.action.lab.equipment import credentials_for
from limina.action.options import RunOptions
from limina.action.signals import stop_on_signals
from limina.action.supervisor.run import RunFailed, run_mission
from limina.core.github.errors import Unavailable, Uncertain
from limina.core.github.pulls.branch import fetch_commit
from limina.core.github.sync.live import LiveSync
from limina.core.github.sync.mission import SHORT_LEASE, MissionSync
from limina.core.github.sync.record import ledger_of
from limina.core.github.sync.schedule import Cancel, EndAttempt
from limina.core.lease import HARNESS
from limina.core.lifecycle import is_due
from limina.core.operations.control import Fail
from limina.core.operations.runs import LeaseHeld
from limina.core.store.branch import TryAgain
from limina.core.store.command import Command, LeaseLost
from limina.core.store.pace import Pace
from limina.kb.errors import LiminaError, Refused

# Waiting this long on the runner costs less than the watchdog's next tick would, and is far sooner.
SHORT_WAIT = timedelta(seconds=125)
NO_KEY = (
    "The job has no provider key. Add the secret `OPENAI_API_KEY` or `ANTHROPIC_API_KEY` under Settings > "
    "Secrets and variables > Actions. Or use `engine: tuner`, which needs none."
)


def work(job: Job, sync: MissionSync, title: str, log: Log) -> None:
    """`title` names the recorded attempt. A job that is not that attempt, such as a re-run, only syncs."""
    store, stop = sync.store, threading.Event()
    attempt = ledger_of(store.read()).attempt
    if attempt is None or attempt.title != title:
        sync.sync()
        return
    failure: LiminaError | None = None
    with stop_on_signals(stop):
        try:
            _run(job, sync, log, stop)
        except (Unavailable, Uncertain, TryAgain, LeaseHeld, LeaseLost):
            raise  # The attempt stays open, so the watchdog counts it as lost and tries again.
        except RunFailed as error:
            failure = error
        except LiminaError as error:
            failure = error
            store.execute(Command(Fail(str(error)), HARNESS))
        if (wake_at := store.read().state.wake_at) and wake_at - store.clock() < SHORT_WAIT:
            stop.wait((wake_at - store.clock()).total_seconds())
        ending = [Cancel()] * stop.is_set() + [EndAttempt(title)]
        for outcome in store.execute_all([Command(operation, HARNESS) for operation in ending]):
            outcome.result()
    sync.sync()
    if failure:
        raise failure


def _run(job: Job, sync: MissionSync, log: Log, stop: threading.Event) -> None:
    store = sync.store
    deadline = store.clock() + job.working_time
    options = RunOptions(job.environ, log.report, job.unsandboxed, job.ceiling, deadline, stop)
    store.pace = Pace(stop)
    try:
        host = JobHost(job, sync, LiveSync(sync, store.pace))
        host.intake(sync.number)
        if not is_due(store.read().state, store.clock()):
            return
        engine = store.read().state.engine or credentials_for(host, options).default_engine()
        if engine is None:
            raise Refused(NO_KEY)
        install_engine(engine, options)
        if lineage := store.read().state.lineage:
            for commit in (lineage.baseline, lineage.base):  # The default branch may have been rewritten.
                fetch_commit(host.code, sync.repository.remote, commit)
        give_up = store.clock() + SHORT_LEASE
        while not stop.is_set():
            try:
                run_mission(host, sync.number, options)
                return
            except LeaseHeld:  # by a sync, for a moment
                if store.clock() > give_up:
                    raise
                stop.wait(2)
    finally:
        store.pace = None
