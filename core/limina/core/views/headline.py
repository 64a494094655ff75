"""The one line that says how far a mission has come."""

from limina.kb.reader import Kb
from limina.kb.text import number


def headline(kb: Kb) -> str | None:
    """`ndcg 0.25 → 0.41 (+64%; gain 0.15 to 0.17)`, as plain text."""
    goal, standing = kb.mission.settings.goal, kb.state.standing
    if goal is None or standing is None:
        return None
    if standing.gain is None:
        return f"{goal.metric} {number(standing.baseline)} at the baseline; no win yet"
    details = (
        [f"{(standing.best - standing.baseline) / abs(standing.baseline):+.1%}"] if standing.baseline else []
    )
    if standing.interval:
        details.append(f"gain {number(standing.interval[0])} to {number(standing.interval[1])}")
    return f"{goal.metric} {number(standing.baseline)} → {number(standing.best)} ({'; '.join(details)})"
