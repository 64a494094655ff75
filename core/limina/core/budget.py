"""Whether a mission may spend more, and what to say when it may not."""

from datetime import datetime
from typing import Literal

from limina.kb.leases import Spend
from limina.kb.state import State

Limit = Literal["usd", "tokens", "hours", "experiments"]
_NAMES = {
    "usd": "${:,.2f}",
    "tokens": "{:,.0f} tokens",
    "hours": "{:.3g} h",
    "experiments": "{:,.0f} experiments",
}


def used(spend: Spend) -> dict[Limit, float]:
    return {
        "usd": spend.usd,
        "tokens": spend.tokens,
        "hours": spend.seconds / 3600,
        "experiments": spend.experiments,
    }


def amount(limit: Limit, value: float) -> str:
    return _NAMES[limit].format(value)


def exhausted(state: State, spend: Spend, *limits: Limit) -> str | None:
    """Which of `limits` is reached, and how to raise it."""
    allowed = state.limits
    for limit in limits:
        value = getattr(allowed, limit)
        # Sums of cents in floating point can fall a hair short of the limit that they equal.
        if value is not None and used(spend)[limit] >= value - 1e-9:
            fix = how_to_raise(state, limit, value * 2 or 5)
            return f"The budget of {amount(limit, value)} is used up. {fix}"
    return None


def how_to_raise(state: State, limit: Limit, value: float) -> str:
    setting = f"{limit}={value:.10g}"
    fix = (
        f"`/limina budget {setting}` on the issue"
        if state.ceiling
        else f"`limina budget {state.mission} {setting}`"
    )
    highest = getattr(state.ceiling, limit, None)
    if highest is not None and highest < value:
        return f"To go on, raise `max-{limit}` ({highest:.10g}) in the Limina workflow, then use {fix}."
    return f"To go on, use {fix}."


def summary(state: State, now: datetime | None = None) -> str:
    """`$1.20 of $20.00, 0.5 h of 6 h, 3 of 100 experiments`."""
    spent, allowed = used(state.spent(now)), state.limits
    parts = [f"{amount('usd', spent['usd'])} of {amount('usd', allowed.usd)}"]
    if allowed.tokens:
        parts.append(f"{spent['tokens']:,.0f} of {amount('tokens', allowed.tokens)}")
    parts.append(f"{spent['hours']:.2f} of {amount('hours', allowed.hours)}")
    return ", ".join([*parts, f"{spent['experiments']:,.0f} of {amount('experiments', allowed.experiments)}"])
