"""Carrying a mission, with its evidence and its verdicts, into a new one elsewhere."""

from dataclasses import dataclass

from limina.core.operations.missions import status_of
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import Refused
from limina.kb.links import CHALLENGE, STATE
from limina.kb.reader import Kb, walk
from limina.kb.state import Status

# The rest of the old log stays a file: as events, its questions and failures would be posted again.
_RESEARCH_EVENTS = ("hypothesis", "registered", "verdict", "finding", "standing", "run_started", "run_ended")


def require_movable(old: Kb) -> None:
    state = old.state
    if state.status in (Status.RUNNING, Status.WAITING) or state.measuring:
        fix = (
            f"Let {state.measuring[0]} finish"
            if state.measuring
            else f"Run `limina --local pause {state.mission}`"
        )
        raise Refused(f"Mission {state.mission} is still at work here. {fix} first.")


@dataclass(frozen=True)
class TakeOver:
    """The new mission keeps its own text, which may name another engine."""

    old: Kb

    def apply(self, kb: Transaction) -> Result:
        require_movable(self.old)
        if kb.state.status != Status.CREATED or kb.state.counts:
            raise Refused(f"Mission {kb.state.mission} has begun, so it cannot take over another.")
        for path in (path for path in walk(self.old.files) if path not in (CHALLENGE, STATE)):
            kb.write(f"moved/{path}" if path.startswith("log/") else path, self.old.data(path))
        before = self.old.state
        kept = {"mission": kb.state.mission, "seq": kb.state.seq, "engine": kb.state.engine}
        local = {
            "lease": None,
            "start_tree": None,
            "started_by": None,
            "unsandboxed": False,
            "epoch": kb.state.epoch,
        }
        kb.state = before.model_copy(update=kept | local, deep=True)
        for event in (event for event in self.old.events() if event.kind in _RESEARCH_EVENTS):
            kb.log(event)
        kb.emit("moved", f"{kb.actor} moved the mission here from their own machine.")
        return status_of(kb)
