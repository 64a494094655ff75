"""Taking wins out of the champion. The trees before each win are on record, so this needs no git."""

from collections.abc import Sequence

from limina.core.board import measured_so_far
from limina.core.champion import tree_before
from limina.core.lifecycle import move
from limina.core.operations.experiments import RecordSamples, lineage_of
from limina.core.operations.review.rest import hold
from limina.core.operations.runs import Restart
from limina.core.store.transaction import Transaction
from limina.kb.lineage import Win
from limina.kb.measurement import Verdict
from limina.kb.notes import Experiment
from limina.kb.standing import recorded_standing
from limina.kb.verdict import decide

_OUTDATED = "A review changed the champion, so this change will be measured again."


def names(wins: Sequence[Win]) -> str:
    return ", ".join(win.name for win in wins)


def outdate_champion(kb: Transaction) -> None:
    """No duel with the present champion goes on, and no agent goes on editing it."""
    state, chores = kb.state, kb.state.chores
    for name in [name for name in state.measuring if kb.note(name, Experiment).kind == "duel"]:
        record = measured_so_far(kb, name)
        decision = decide(record)
        if decision is None or decision.verdict == Verdict.WIN:
            record = record.model_copy(update={"outdated": _OUTDATED})
            chores.again += [name] * (name != chores.attempt)
        RecordSamples(name, record).apply(kb)
    chores.attempt = None
    Restart("A review changed the champion, so a fresh run takes over.").apply(kb)


def set_next_base(kb: Transaction, commit: str) -> None:
    state, chores = kb.state, kb.state.chores
    if chores.asked is not None:
        # The question was about another commit, so there is no waiting for its answer.
        chores.rest = None
        if state.waiting_for == "answer":
            move(kb, "wake", "The base moves again.")
    chores.base, chores.asked = commit, None


def reject(kb: Transaction, wins: Sequence[Win], how: str) -> list[Win]:
    """Return the later wins, which stood on the rejected ones and must be measured again."""
    state, lineage = kb.state, lineage_of(kb.state)
    outdate_champion(kb)
    in_champion = state.open_wins
    for win in wins:
        win.fate, win.rejected_by = "rejected", kb.actor
    later: list[Win] = []
    if first := next((win for win in in_champion if win.fate == "rejected"), None):
        later = [win for win in in_champion[in_champion.index(first) :] if win.fate == "open"]
        lineage.patches = lineage.patches[: lineage.patches.index(first.patch)]
        lineage.champion_tree = tree_before(kb, first)
        restate(kb)
    waiting = [name for name in state.chores.again if name not in (win.experiment for win in wins)]
    state.chores.again = [*(win.experiment for win in later), *waiting]
    hold(kb, f"{kb.actor} {how}. The champion no longer has {names(wins)}. Do not bring that back.")
    return later


def restate(kb: Transaction) -> None:
    """After the champion changed: its headline is the one on record, or none until it is measured."""
    state = kb.state
    state.standing, state.recent = recorded_standing(kb), []
    lineage_of(state).unconfirmed = state.standing is None and kb.mission.settings.goal is not None
    if state.outcome and not (state.standing and state.standing.target_met):
        state.outcome = "reported"
