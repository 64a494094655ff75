"""The job that works on a mission: one run, and then whatever must follow it."""

import threading
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from limina.action.job.engines import install_engine
from limina.action.job.host import JobHost
from limina.action.job.inputs import Job
from limina.action.job.log import Log
from limina.action.job.measuring import measure
from limina.action.job.recruiter import ActionsRecruiter, measuring_job
from limina.action.lab.equipment import credentials_for
from limina.action.options import RunOptions
from limina.action.signals import stop_on_signals
from limina.action.supervisor.run import RunFailed, is_transient, run_mission
from limina.core.github.errors import GitHubError, is_passing
from limina.core.github.location import WATCHDOG
from limina.core.github.sync.live import LiveSync
from limina.core.github.sync.mission import SHORT_LEASE, MissionSync
from limina.core.github.sync.record import ledger_of
from limina.core.github.sync.schedule import EndAttempt, Interrupted
from limina.core.github.sync.trouble import telling_trouble
from limina.core.lease import HARNESS
from limina.core.lifecycle import is_due
from limina.core.operations.control import Fail
from limina.core.operations.runs import LeaseHeld
from limina.core.store.command import Command, LeaseLost
from limina.core.store.pace import Pace
from limina.core.store.store import BranchRewritten
from limina.kb.errors import LiminaError, Refused

# Waiting this long on the runner costs less than the watchdog's next tick would, and is far sooner.
SHORT_WAIT = timedelta(seconds=125)
NO_KEY = (
    "The job has no provider key. Add the secret `OPENAI_API_KEY` or `ANTHROPIC_API_KEY` under Settings > "
    "Secrets and variables > Actions. Or use `engine: tuner`, which needs none."
)


def work(job: Job, sync: MissionSync, title: str, log: Log) -> None:
    """`title` names the recorded attempt. A job that is not that attempt, such as a re-run, only syncs."""
    if number := measuring_job(title):
        measure(job, sync, number, log)
        return
    store, stop = sync.store, threading.Event()
    attempt = ledger_of(store.read()).attempt if store.exists() else None
    if attempt is None or attempt.title != title:
        sync.sync()
        return
    failure: LiminaError | None = None
    deadline: datetime | None = None
    with stop_on_signals(stop), telling_trouble(sync.site, sync.number):
        store.pace = pace = Pace(stop)
        try:
            host = JobHost(job, sync, LiveSync(sync, pace))
            deadline = host.deadline()
            options = RunOptions(job.environ, log.report, job.unsandboxed, job.ceiling, deadline, stop)
            _run(host, sync, replace(options, recruiter=ActionsRecruiter(sync.site, sync.number)))
        except RunFailed as error:
            failure = error
        except LiminaError as error:
            if is_passing(error) or isinstance(error, LeaseHeld | LeaseLost | BranchRewritten):
                raise  # The attempt stays open, so the watchdog counts it as lost and tries again.
            failure = error
            store.execute(Command(Fail(str(error), is_transient(error)), HARNESS))
        finally:
            store.pace = None
        if (wake_at := store.read().state.wake_at) and wake_at - store.clock() < SHORT_WAIT:
            stop.wait((wake_at - store.clock()).total_seconds())
        # After the deadline, a signal is the job's time-out, and the hand-over goes on.
        if stop.is_set() and not (deadline and store.clock() >= deadline):
            store.execute(Command(Interrupted(title), HARNESS))
            with suppress(GitHubError):  # It looks how this run ended, sooner than its next tick would.
                sync.repository.dispatch(WATCHDOG, sync.repository.info().default_branch, {})
        else:
            store.execute(Command(EndAttempt(title), HARNESS))
    sync.sync()
    if failure:
        raise failure


def _run(host: JobHost, sync: MissionSync, options: RunOptions) -> None:
    store = sync.store
    host.intake(sync.number)
    if not is_due(store.read().state, store.clock()):
        return
    engine = store.read().state.engine or credentials_for(host, options).default_engine()
    if engine is None:
        raise Refused(NO_KEY)
    install_engine(engine, options)
    host.fetch_commits(store.read().state)
    give_up = store.clock() + SHORT_LEASE
    while not options.stop.is_set():
        try:
            run_mission(host, sync.number, options)
            return
        except LeaseHeld:  # by a sync, for a moment
            if store.clock() > give_up:
                raise
            options.stop.wait(2)
