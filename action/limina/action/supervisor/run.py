"""One run: a stretch of work that holds the lease."""

import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta

from limina.action.engines.choose import choose_engine
from limina.action.engines.protocol import EngineFailure, FailureKind
from limina.action.lab.equipment import clear_earlier_scratch, kept_folder, open_equipment, scratch_folder
from limina.action.lab.lab import Lab
from limina.action.lab.purse import Purse
from limina.action.options import RunOptions
from limina.action.referee.observer import Stopped
from limina.action.scribe import Scribe
from limina.action.supervisor.sharing import crew_at_work, foreman_for
from limina.action.supervisor.turns import Turns
from limina.action.supervisor.watch import Ending, Watch, repeating
from limina.core.champion import restore_champion
from limina.core.github.errors import is_passing
from limina.core.lease import take_lease
from limina.core.operations.control import RETRY_SECONDS, Fail, WaitFor, Wake
from limina.core.operations.runs import Configure, ReleaseLease
from limina.core.project import Host
from limina.core.store.command import LeaseLost
from limina.core.store.store import BranchRewritten
from limina.kb.errors import LiminaError
from limina.kb.library import with_sources
from limina.kb.reader import Kb
from limina.kb.settings import EngineName
from limina.kb.state import Status
from limina.kb.text import shorten

# A run may go on this long past its deadline, to save and to publish.
LEASE_MARGIN = timedelta(minutes=10)
DID_NOTHING = "The run's time was up before the agent or the referee had done anything."


class RunFailed(LiminaError):
    """The cause is on the branch already."""


def run_mission(host: Host, mission: int, options: RunOptions) -> Ending:
    """Work on a mission that is due. Raises LeaseHeld, or RunFailed once the failure is recorded."""
    run = Run(host, mission, options)
    with run.leased(), run.equipped() as (lab, watch):
        if lab.scribe.kb.state.lineage is None and lab.scribe.kb.state.status == Status.RUNNING:
            lab.begin(host.head())
        if lab.scribe.kb.state.status == Status.RUNNING and not watch.over():
            Turns(host, lab, watch, run.engine(), options).take_all()
    return run.ending


@contextmanager
def leased_lab(host: Host, mission: int, options: RunOptions) -> Iterator[Lab]:
    """Hold the lease, with a lab, for an agent that is not ours."""
    run = Run(host, mission, options)
    with run.leased(), run.equipped() as (lab, _):
        yield lab


class Run:
    def __init__(self, host: Host, mission: int, options: RunOptions) -> None:
        self.ending = Ending.AT_REST
        self._host, self._mission, self._options = host, mission, options
        store = host.store(mission)
        self._scribe = scribe = Scribe(store, options.report)
        self._deadline: datetime = options.deadline or store.clock() + timedelta(
            hours=scribe.kb.state.limits.hours, minutes=1
        )
        self._engine: EngineName | LiminaError
        try:
            self._engine = choose_engine(host, scribe.kb.mission, scribe.kb.state.engine, options)
        except LiminaError as error:
            # It is recorded under the lease, so that it cannot fail a mission that another run works on.
            self._engine = error
        self._external = EngineName.EXTERNAL in (self._engine, scribe.kb.state.engine)
        self._purse = Purse(scribe)
        self._publisher: threading.Thread | None = None

    def engine(self) -> EngineName:
        if isinstance(self._engine, LiminaError):
            raise self._engine
        return self._engine

    @contextmanager
    def leased(self) -> Iterator[None]:
        """Whatever happens, the run is accounted for. Only one that lost its lease or branch is not."""
        scribe, stop = self._scribe, self._options.stop
        noted = None if self._external or isinstance(self._engine, LiminaError) else self._engine
        scribe.epoch = take_lease(self._host, self._mission, self._deadline + LEASE_MARGIN, engine=noted)
        delays: tuple[float, ...] = RETRY_SECONDS
        try:
            scribe.do(Wake())
            delays = self._options.retry_delays()
            yield
        except (LeaseLost, BranchRewritten):
            raise
        except Exception as error:
            # An error in the user's own tool call is theirs to read, and no failure of the mission.
            if self._external and (scribe.kb.state.lineage or isinstance(error, Stopped)):
                self._release("failed")
                raise
            # Ctrl-C reaches git and the engine too, and their end is no failure either.
            if not stop.is_set():
                cause = self._host.redactor.text(_cause(error))
                scribe.do(Fail(cause, is_transient(error), delays))
                self._release(f"failed: {shorten(cause, 200).rstrip('.')}")
                raise RunFailed(cause) from error
            self.ending = Ending.INTERRUPTED
        at_rest = self.ending == Ending.AT_REST
        self._release(f"the mission is {scribe.kb.state.status}" if at_rest else self.ending)

    @contextmanager
    def equipped(self) -> Iterator[tuple[Lab, Watch]]:
        host, scribe, options, engine = self._host, self._scribe, self._options, self.engine()
        evidence = _evidence(scribe.kb)
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder(host, options, str(self._mission)))
            clear_earlier_scratch(scratch)
            kept = kept_folder(host, options, self._mission) if self._external else None
            equipment = stack.enter_context(
                open_equipment(host, with_sources(scribe.kb), options, scratch, self._purse, engine, kept)
            )
            scribe.do(Configure(engine, not equipment.sandbox.isolated, options.ceiling))
            restore_champion(host.code, scribe.kb)
            lab = Lab(
                host.code, scribe, equipment, self._purse, threading.Event(), foreman_for(scribe, options)
            )
            watch = Watch(lab, options.stop, self._deadline)
            stack.enter_context(crew_at_work(lab, watch, options, self._warn))
            stack.enter_context(repeating(lambda: host.intake(self._mission), self._warn, options.stop))
            self._publisher = stack.enter_context(repeating(self._publish, self._warn, options.stop))
            stack.enter_context(repeating(watch.tick, watch.fail, options.stop))
            try:
                yield lab, watch
            except LiminaError as error:
                # Once the run is ending anyway, a command that was cut short is no failure.
                ending = watch.ending or scribe.kb.state.status != Status.RUNNING
                if not watch.error and not (isinstance(error, Stopped) and ending and not self._external):
                    raise
        if watch.error:
            raise watch.error
        self.ending = watch.ending or Ending.AT_REST
        if scribe.kb.state.status == Status.RUNNING:
            if reason := lab.out_of_time():
                scribe.do(WaitFor("budget", reason))
            elif self.ending == Ending.TIME_UP and not watch.worked and _evidence(scribe.kb) == evidence:
                raise EngineFailure(FailureKind.TRANSIENT, DID_NOTHING)

    def _publish(self, *, final: bool = False) -> None:
        self._host.publish(self._mission, self._scribe.require_lease().epoch, final=final)

    def _warn(self, error: Exception) -> None:
        if not isinstance(error, LeaseLost | BranchRewritten):  # The watch reports these.
            self._scribe.say("warning", str(error))

    def _release(self, ending: str) -> None:
        release = ReleaseLease(str(ending), self._purse.used)
        try:
            # Two publishers at once could each open a pull request. The next sync shows what is left.
            if not (self._publisher and self._publisher.is_alive()):
                self._publish(final=True)
        except LiminaError as error:  # No failure of the mission: the work is on the branch.
            self._warn(error)
        finally:
            self._scribe.do(release)


def _evidence(kb: Kb) -> object:
    """It differs once the referee has measured anything."""
    state = kb.state
    return state.lineage, state.standing, state.chores, [kb.measurement(name) for name in state.measuring]


def is_transient(error: Exception) -> bool:
    if isinstance(error, EngineFailure):
        return error.kind == FailureKind.TRANSIENT
    return is_passing(error)


def _cause(error: Exception) -> str:
    if isinstance(error, LiminaError):
        return str(error)
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"Limina met an unexpected {type(error).__name__} in {where.name}, line {where.lineno}: {error}"
