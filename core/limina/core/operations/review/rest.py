"""Waking a mission for chores alone, and putting it back to rest, so that a review costs no model's turn."""

from dataclasses import dataclass

from limina.core.lifecycle import move
from limina.core.operations.guidance import Steer
from limina.core.operations.review.agenda import Chore, next_chore
from limina.core.store.transaction import Result, Transaction
from limina.kb.notes import Guidance, GuidanceKind
from limina.kb.state import Rest, Status

# After one of these, what the mission was waiting for has happened.
_ENDS_A_WAIT = ("wake", "resume", "budget")


def make_due(kb: Transaction, why: str, *, rebuild: bool = True) -> None:
    """A paused, stopped or failed mission stays so, and does its chores when it is resumed."""
    state = kb.state
    if state.status in (Status.WAITING, Status.COMPLETE):
        rest = Rest(seq=0, waiting_for=state.waiting_for, wake_at=state.wake_at, blocker=kb.active.blocker)
        rest.outcome = (state.outcome or "reported") if state.status == Status.COMPLETE else None
        move(kb, "reopen" if rest.outcome else "wake", why)
        rest.seq, state.chores.rest = state.seq, rest
    if state.chores.rest:
        state.chores.rest.rebuild |= rebuild


def hold(kb: Transaction, text: str, about: str | None = None, source: str | None = None) -> str:
    """Record guidance that is no reason to start the agent, and return its id. It gets it when it works."""
    if kb.state.status == Status.RUNNING and kb.state.chores.rest is None:
        return str(Steer(text, GuidanceKind.STEER, about, source).apply(kb)["id"])
    kb.state.chores.held.append(Steer(text, GuidanceKind.COMMENT, about, source).apply(kb)["id"])
    return kb.state.chores.held[-1]


def release_held(kb: Transaction) -> None:
    for note in (kb.note(name, Guidance) for name in kb.state.chores.held):
        note.kind, note.status = GuidanceKind.STEER, "pending"
        kb.save(note)
        kb.state.pending.append(note.id)
    kb.state.chores.held = []


@dataclass(frozen=True)
class WakeForChores:
    """For a request that arrived just before the mission came to rest."""

    def apply(self, kb: Transaction) -> Result:
        make_due(kb, "A reviewer's request is still open.", rebuild=False)
        return {}


@dataclass(frozen=True)
class EndChores:
    """Go back to rest, unless the agent now has something to do."""

    def apply(self, kb: Transaction) -> Result:
        state, rest = kb.state, kb.state.chores.rest
        if next_chore(kb) != Chore.END:
            return {}
        state.chores.rest = None
        if rest is None or state.pending or not _go_back(kb, rest):
            release_held(kb)
        return {}


def _go_back(kb: Transaction, rest: Rest) -> bool:
    state = kb.state
    met = bool(state.standing and state.standing.target_met)
    if rest.outcome == "target_met" and not met:
        kb.emit("notice", "The champion no longer meets the target, so the research goes on.")
        return False
    if rest.outcome:
        move(kb, "finish", "The review is worked in, and the mission is complete again.", kind="rested")
        state.outcome = "target_met" if met else "reported"
    elif any(event.kind in _ENDS_A_WAIT for event in kb.events(rest.seq)):
        return False
    else:
        move(kb, "wait", "The review is worked in, and the mission waits as before.", kind="rested")
        state.waiting_for, state.wake_at = rest.waiting_for, rest.wake_at
    kb.set_active(blocker=rest.blocker)
    return True
