"""One run: a stretch of work that holds the lease."""

import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from threading import Event

from limina.action.engines.choose import choose_engine
from limina.action.engines.protocol import EngineFailure, FailureKind
from limina.action.lab.equipment import clear_earlier_scratch, open_equipment, scratch_folder
from limina.action.lab.lab import Lab
from limina.action.lab.purse import Purse
from limina.action.options import RunOptions
from limina.action.referee.observer import Stopped
from limina.action.scribe import Scribe
from limina.action.supervisor.turns import Turns
from limina.action.supervisor.watch import Ending, Watch, repeating
from limina.core.champion import restore_champion
from limina.core.lease import take_lease
from limina.core.operations.control import Fail, WaitFor, Wake
from limina.core.operations.runs import Configure, ReleaseLease
from limina.core.project import Host
from limina.core.store.command import LeaseLost
from limina.core.store.store import BranchRewritten
from limina.kb.errors import LiminaError
from limina.kb.settings import EngineName
from limina.kb.state import Status

# A run may go on this long past its deadline, to save and to publish.
LEASE_MARGIN = timedelta(minutes=10)


class RunFailed(LiminaError):
    """The cause is on the branch already."""


def run_mission(host: Host, mission: int, options: RunOptions) -> Ending:
    """Work on a mission that is due. Raises LeaseHeld, or RunFailed once the failure is recorded."""
    with leased_lab(host, mission, options) as (lab, watch, engine), ExitStack() as stack:
        if lab.scribe.kb.state.lineage is None and lab.scribe.kb.state.status == Status.RUNNING:
            lab.begin(host.head())
        if lab.scribe.kb.state.status == Status.RUNNING and not lab.halted.is_set():
            Turns(lab, watch, engine, stack).take_all()
        watch.ending = watch.reason_to_end()
    return watch.ending or Ending.AT_REST


@contextmanager
def leased_lab(host: Host, mission: int, options: RunOptions) -> Iterator[tuple[Lab, Watch, EngineName]]:
    """Hold the lease, with a lab and a watch on the branch. Whatever happens, the run is accounted for."""
    store = host.store(mission)
    scribe, state = Scribe(store, options.report), store.read().state
    try:
        engine = choose_engine(host, scribe.kb.mission, state.engine, options)
    except LiminaError as error:
        scribe.do(Fail(str(error)))
        raise RunFailed(str(error)) from error
    deadline = (options.deadline or store.clock() + timedelta(hours=state.limits.hours)) + LEASE_MARGIN
    managed = engine != EngineName.EXTERNAL
    with scratch_folder(host, options, str(mission)) as scratch:
        epoch = scribe.epoch = take_lease(host, mission, deadline, engine=engine if managed else None)
        purse, ending = Purse(scribe), "failed"
        try:
            clear_earlier_scratch(scratch)
            scribe.do(Wake())
            with ExitStack() as stack:
                equipment = stack.enter_context(
                    open_equipment(host, scribe.kb.mission, options, scratch, purse, engine)
                )
                scribe.do(Configure(engine, not equipment.sandbox.isolated, options.ceiling))
                restore_champion(host.code, scribe.kb)
                watch = Watch(lab := Lab(host.code, scribe, equipment, purse, Event()), options)

                def warn(error: Exception) -> None:
                    scribe.say("warning", str(error))

                stack.enter_context(repeating(lambda: host.intake(mission), warn))
                stack.enter_context(repeating(lambda: host.publish(mission, epoch, final=False), warn))
                stack.enter_context(repeating(watch.tick, watch.fail))
                try:
                    yield lab, watch, engine
                except Stopped:
                    # Once the run is ending anyway, a command that was cut short is no failure.
                    if not (managed and watch.ending):
                        raise
            if watch.error:
                raise watch.error
            if scribe.kb.state.status == Status.RUNNING and (reason := lab.out_of_time()):
                scribe.do(WaitFor("budget", reason))
            at_rest = watch.ending in (None, Ending.AT_REST)
            ending = f"the mission is {scribe.kb.state.status}" if at_rest else str(watch.ending)
        except (LeaseLost, BranchRewritten):
            epoch = 0
            raise
        except Exception as error:
            # An error in the user's own tool call is theirs to read, and no failure of the mission.
            if not managed and (scribe.kb.state.lineage or isinstance(error, Stopped)):
                raise
            transient = isinstance(error, EngineFailure) and error.kind in (
                FailureKind.TRANSIENT,
                FailureKind.OVERFLOW,
            )
            scribe.do(Fail(cause := host.redactor.text(_cause(error)), transient))
            raise RunFailed(cause) from error
        finally:
            if epoch:
                _release(host, scribe, epoch, ReleaseLease(ending, purse.used))


def _cause(error: Exception) -> str:
    if isinstance(error, LiminaError):
        return str(error)
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"Limina met an unexpected {type(error).__name__} in {where.name}, line {where.lineno}: {error}"


def _release(host: Host, scribe: Scribe, epoch: int, release: ReleaseLease) -> None:
    try:
        host.publish(scribe.store.mission, epoch, final=True)
    finally:
        scribe.do(release)
