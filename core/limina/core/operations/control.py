"""Starting, pausing and ending a mission: by a person, by the agent or by the supervisor."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from limina.core.lifecycle import TRANSITIONS, move, require_running
from limina.core.operations.missions import status_of
from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.errors import Refused
from limina.kb.state import Status, Wait
from limina.kb.text import checked_text

RETRY_SECONDS = (30, 120, 600)
MAX_STEP = 1000


@dataclass(frozen=True)
class Control:
    """What a person asks for. Asking for the status that the mission already has changes nothing."""

    how: Literal["start", "pause", "resume", "stop", "archive"]

    def apply(self, kb: Transaction) -> Result:
        if kb.state.status != TRANSITIONS[self.how][1]:
            done = {"stop": "Stopped"}.get(self.how, f"{self.how.title().removesuffix('e')}ed")
            move(kb, self.how, f"{done} by {kb.actor}.")
            if kb.state.status == Status.RUNNING:
                kb.state.started_by = kb.state.started_by or kb.actor
                kb.state.failures = 0
        return status_of(kb)


@dataclass(frozen=True)
class Wake:
    def apply(self, kb: Transaction) -> Result:
        if kb.state.wake_at and kb.state.wake_at <= kb.now:
            move(kb, "wake", "The wait is over.")
        return status_of(kb)


@dataclass(frozen=True)
class WaitFor:
    """Give up the runner until a person acts, or until `seconds` have passed."""

    what: Wait
    why: str
    seconds: float | None = None

    def apply(self, kb: Transaction) -> Result:
        wait_for(kb, self.what, self.why, self.seconds)
        return status_of(kb)


def wait_for(kb: Transaction, what: Wait, why: str, seconds: float | None = None) -> None:
    move(kb, "wait", why, kind=f"waiting_for_{what}")
    kb.state.waiting_for = what
    if seconds is None:
        kb.set_active(blocker=why)
    else:
        kb.state.wake_at = kb.now + timedelta(seconds=seconds)


@dataclass(frozen=True)
class Fail:
    """A `transient` failure becomes another attempt, later, until the retries are used up."""

    cause: str
    transient: bool = False
    delays: tuple[float, ...] = RETRY_SECONDS

    def apply(self, kb: Transaction) -> Result:
        state = kb.state
        if state.status != Status.RUNNING:
            kb.emit("error", self.cause)
        elif self.transient and state.failures < len(self.delays):
            delay = self.delays[state.failures]
            state.failures += 1
            wait_for(kb, "retry", f"{self.cause} Trying again in {delay:g} seconds.", delay)
        else:
            move(kb, "fail", self.cause)
            kb.set_active(blocker=self.cause)
        return status_of(kb)


@dataclass(frozen=True)
class Checkpoint:
    """The agent says where it stands, and what should happen next."""

    objective: str | None = None
    next_step: str | None = None
    then: Literal["continue", "ask", "sleep", "finish"] = "continue"
    text: str = ""
    minutes: float = 30

    def apply(self, kb: Transaction) -> Result:
        require_running(kb.state)
        said = {"objective": self.objective, "next_step": self.next_step}
        kb.set_active(**{key: checked_text(text, f"`{key}`", MAX_STEP) for key, text in said.items() if text})
        if self.then == "continue":
            kb.emit("checkpoint", f"Next: {kb.active.next_step}")
            return status_of(kb)
        if kb.state.measuring:
            raise Refused(f"{kb.state.measuring[0]} is still being measured. Call `wait` for it first.")
        if kb.state.pending:
            raise Refused("New guidance has arrived. Read it in `brief`, then call `checkpoint` again.")
        if self.then == "ask":
            wait_for(kb, "answer", checked_text(self.text, "`text`, which holds your question,"))
        elif self.then == "sleep":
            why = checked_text(self.text.strip() or f"Sleeping for {self.minutes:g} minutes.", "`text`")
            wait_for(kb, "sleep", why, self.minutes * 60)
        else:
            _finish(kb, checked_text(self.text, "`text`, which holds your final account,"))
        return status_of(kb) | {"outcome": kb.state.outcome}


def _finish(kb: Transaction, account: str) -> None:
    # The views that it uses import operations.
    from limina.core.final_report import final_report

    standing = kb.state.standing
    kb.state.outcome = "target_met" if standing and standing.target_met else "reported"
    kb.write(layout.REPORT, final_report(kb, account))
    kb.set_active(next_step="Review the findings.", blocker=None)
    move(kb, "finish", account)
