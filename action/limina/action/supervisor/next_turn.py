"""What happens when a turn ends. The supervisor decides that, not the model."""

from dataclasses import dataclass
from datetime import datetime

from limina.core import budget
from limina.core.operations.control import Checkpoint, WaitFor
from limina.core.views.headline import headline
from limina.kb.reader import Kb

IDLE_TURNS_BEFORE_REVIEW, IDLE_TURNS_BEFORE_ASKING = 2, 4

GO_ON = "Go on with the mission: take the next step. If you are blocked or done, say so with `checkpoint`."
REVIEW = (
    "Your last turns added no evidence. Step back: read the `brief`, decide whether to continue, "
    "change direction or stop, and record that in a `strategy` note. Then experiment, ask or finish."
)
WRAP_UP = "Conclude the experiments that have no finding yet, then call `checkpoint`"
TARGET_MET = f"The target is met. {WRAP_UP} with `then: finish` and your final account."
LAST_TURN = (
    f"No experiments are left in the budget. {WRAP_UP}: `finish`, or `continue` to wait for a larger budget."
)


@dataclass(frozen=True)
class Streak:
    """`idle` counts the latest turns that added no evidence; `prompt` is the last one given."""

    idle: int = 0
    prompt: str | None = None


def evidence(kb: Kb) -> tuple[int, ...]:
    """It differs once a turn has added something, or the team has."""
    return tuple(kb.state.counts.get(prefix, 0) for prefix in ("E", "F", "G"))


def next_turn(kb: Kb, streak: Streak, now: datetime, purse_empty: str | None) -> str | WaitFor | Checkpoint:
    """The next turn's prompt, or what to do instead of one."""
    state = kb.state
    spent_out = purse_empty or budget.exhausted(state, state.spent(now), "hours")
    target_met = state.standing is not None and state.standing.target_met
    if (
        target_met
        and not state.pending
        and not state.measuring
        and (spent_out or streak.prompt == TARGET_MET)
    ):
        return Checkpoint(
            then="finish", text=f"The target is met: {headline(kb)}. The agent wrote no final account."
        )
    if spent_out:
        return WaitFor("budget", spent_out)
    if state.pending:
        return GO_ON
    if target_met:
        return TARGET_MET
    if no_experiments := budget.exhausted(state, state.spent(now), "experiments"):
        return WaitFor("budget", no_experiments) if streak.prompt == LAST_TURN else LAST_TURN
    if streak.idle >= IDLE_TURNS_BEFORE_ASKING:
        question = (
            f"The agent's last {streak.idle} turns added no evidence, even after a review of its strategy."
        )
        return WaitFor("answer", f"{question} Which direction should it take? Or stop the mission.")
    return REVIEW if streak.idle == IDLE_TURNS_BEFORE_REVIEW else GO_ON
