"""A measuring job: it runs orders from the board for as long as there are any. It has no agent."""

import threading
import time
from dataclasses import replace
from datetime import datetime, timedelta

from limina.action.crew.lane import Lane
from limina.action.crew.lookout import Lookout
from limina.action.job.host import JobHost
from limina.action.job.inputs import Job
from limina.action.job.log import Log
from limina.action.job.recruiter import withheld
from limina.action.lab.equipment import open_equipment, scratch_folder
from limina.action.lab.lab import Lab
from limina.action.lab.purse import Purse
from limina.action.options import RunOptions
from limina.action.scribe import Scribe
from limina.action.signals import stop_on_signals
from limina.action.supervisor.watch import repeating
from limina.core.github.sync.live import LiveSync
from limina.core.github.sync.mission import MissionSync
from limina.core.operations.crew import Arrive, Leave
from limina.core.store.pace import Pace
from limina.kb.errors import LiminaError
from limina.kb.library import with_sources
from limina.kb.settings import EngineName
from limina.kb.state import Status

# An idle job stays as long as its replacement would take to start and set up, within these.
SHORTEST_STAY, LONGEST_STAY = 60, 600
_SLOWER_WHILE_MEASURING = 5


def measure(job: Job, sync: MissionSync, number: int, log: Log) -> None:
    store, stop = sync.store, threading.Event()
    if not store.exists():
        return
    keys = withheld(store.read().mission.settings)  # A workflow may pass them all the same.
    job = replace(job, environ={name: value for name, value in job.environ.items() if name not in keys})
    host, scribe = JobHost(job, sync, LiveSync(sync, Pace(stop))), Scribe(store, log.report)
    if not scribe.do(Arrive(number, job.holder, host.began, host.deadline()))["expected"]:
        log.report("status", "Nothing waits for this measuring job.")
        return
    purse, failure = Purse(scribe, number), None
    options = RunOptions(job.environ, log.report, job.unsandboxed, stop=stop)
    try:
        with stop_on_signals(stop):
            _serve(host, scribe, purse, number, options)
    except LiminaError as error:
        failure = str(error)
        raise
    else:
        failure = "it was cancelled" if stop.is_set() else None
    finally:
        scribe.do(Leave(number, purse.used, failure))


def _serve(host: JobHost, scribe: Scribe, purse: Purse, number: int, options: RunOptions) -> None:
    state = scribe.kb.state
    # It goes without a sandbox only where the record already says that the mission does.
    engine = EngineName.TUNER if state.unsandboxed and state.engine == EngineName.TUNER else None
    host.fetch_commits(state)
    with (
        scratch_folder(host, options, f"{state.mission}-measuring") as scratch,
        open_equipment(host, with_sources(scribe.kb), options, scratch, purse, engine) as equipment,
    ):
        lab = Lab(host.code, scribe, equipment, purse, threading.Event())
        if not (equipment.sandbox.isolated or state.unsandboxed):
            raise LiminaError("It has no sandbox, though the mission's own job has one.")
        _Shift(lab, number, host.began, host.deadline(), options.stop).work()


class _Shift:
    def __init__(
        self, lab: Lab, job: int, began: datetime, deadline: datetime, stop: threading.Event
    ) -> None:
        self._lab, self._job, self._deadline, self._stop = lab, job, deadline, stop
        self._lookout, self._clock = Lookout(lab.scribe.store), lab.scribe.store.clock
        self._lane = Lane(lab, self._lookout, job, self._has_time)
        self._footing = self._stands_on()
        self._stay = min(max((self._clock() - began).total_seconds(), SHORTEST_STAY), LONGEST_STAY)

    def work(self) -> None:
        lab, worked = self._lab, time.monotonic()
        with lab.quiet.agent_waiting(), repeating(self._attend, self._warn, self._stop):
            while self._has_time() and time.monotonic() - worked < self._stay and not lab.halted.wait(0.05):
                if self._lane.work():
                    worked = time.monotonic()

    def _warn(self, error: Exception) -> None:
        self._lab.scribe.say("warning", str(error))

    def _has_time(self) -> bool:
        return self._clock() + timedelta(seconds=self._lane.last_seconds) < self._deadline

    def _attend(self) -> None:
        if self._is_over():
            self._lab.halted.set()
        self._lane.attend()
        self._lookout.look(_SLOWER_WHILE_MEASURING if self._lane.is_busy else 1)

    def _is_over(self) -> bool:
        state = self._lab.scribe.kb.state
        needed = state.status == Status.RUNNING and state.lease_of(self._job) and not self._lab.out_of_time()
        in_time = not self._stop.is_set() and self._clock() < self._deadline
        return not (needed and in_time and self._stands_on() == self._footing)

    def _stands_on(self) -> object:
        """When the mission or its base changes, a fresh job sets up for it."""
        kb = self._lab.scribe.kb
        return kb.mission, kb.state.lineage and kb.state.lineage.base
