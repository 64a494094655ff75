"""What happens when a turn ends. The supervisor decides that, not the model."""

from datetime import datetime

from limina.core import budget
from limina.core.headway import headway_of
from limina.core.operations.challenges import AskForDirection
from limina.core.operations.control import Checkpoint, WaitFor
from limina.core.views.headline import headline
from limina.kb.reader import Kb

GO_ON = "Go on with the mission: take the next step. If you are blocked or done, say so with `checkpoint`."
WRAP_UP = "Conclude the experiments that have no finding yet, then call `checkpoint`"
TARGET_MET = f"The target is met. {WRAP_UP} with `then: finish` and your final account."
LAST_TURN = (
    f"No experiments are left in the budget. {WRAP_UP}: `finish`, or `continue` to wait for a larger budget."
)
# An agent that ends its turn after each step needs more than one to conclude and to finish.
TURNS_TO_WRAP_UP = 3

Step = str | WaitFor | Checkpoint | AskForDirection


def next_turn(kb: Kb, wrapped_up: bool, now: datetime, purse_empty: str | None) -> Step:
    """The next turn's prompt, or what to do instead. `wrapped_up`: the agent had its chance to finish."""
    state = kb.state
    spent_out = purse_empty or budget.exhausted(state, state.spent(now), "hours")
    target_met = state.standing is not None and state.standing.target_met
    if target_met and not state.pending and not state.measuring and (spent_out or wrapped_up):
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
        return WaitFor("budget", no_experiments) if wrapped_up else LAST_TURN
    return AskForDirection() if headway_of(kb).calls_for == "question" else GO_ON
