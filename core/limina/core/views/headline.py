"""Figures in words, as plain text. First among them, the line that says how far a mission has come."""

from limina.kb.reader import Kb
from limina.kb.text import number, told_apart


def headline(kb: Kb) -> str | None:
    """`ndcg 0.25 → 0.41 (+64.0%; gain 0.15 to 0.17)`."""
    goal, standing = kb.mission.settings.goal, kb.state.standing
    if goal is None or standing is None:
        return None
    if standing.gain is None:
        return f"{goal.metric} {number(standing.baseline)} at the baseline; no win yet"
    interval = standing.interval and f"gain {number(standing.interval[0])} to {number(standing.interval[1])}"
    details = "; ".join(filter(None, [percent(standing.baseline, standing.best), interval]))
    return f"{goal.metric} {arrow(standing.baseline, standing.best)} ({details})"


def arrow(before: float, after: float) -> str:
    """With as many digits as it takes to tell the two apart."""
    return " → ".join(told_apart(before, after))


def percent(before: float, after: float) -> str:
    if not before:
        return ""
    share = 100 * (after - before) / abs(before)
    return f"{share:+.1g}%" if 0 < abs(share) < 0.1 else f"{share:+,.1f}%"


def change(before: float, after: float) -> str:
    """`0.25 → 0.41 (+64.0%)`."""
    return arrow(before, after) + (f" ({share})" if (share := percent(before, after)) else "")


def gain_within(gain: float, interval: tuple[float, float]) -> str:
    low, high = map(number, interval)
    return f"{number(gain)}, " + ("the same in each pair" if low == high else f"95% interval {low} to {high}")
