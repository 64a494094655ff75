"""The screen: cheap ways to turn a candidate down. Nothing here counts toward a win.

The champion's recent values come from other seeds and an earlier time. So they reject alone only
where neither could explain the result; otherwise the candidate must also lose on a shared seed.
"""

from collections.abc import Sequence
from statistics import median

from limina.kb.measurement import Pair, Rule
from limina.kb.runs import Runs
from limina.kb.scoring import compare, constant, ranked, values
from limina.kb.text import number

FEWEST_RECENT = 5
SCREENED_PAIRS = 2


def has_screen(rule: Rule, recent: Sequence[float]) -> bool:
    return len(recent) >= FEWEST_RECENT or (rule.deterministic and bool(recent) and constant(recent))


def first_run_rejection(rule: Rule, recent: Sequence[float], runs: Runs) -> tuple[float, str] | None:
    """The champion's value and the reason, if the candidate's first run is enough to reject it."""
    name = rule.goal.metric
    value, usual = runs.run("first_run").metrics[name], median(recent)
    if compare(rule, usual, value) == 1:
        return None
    its = f"and the candidate's {number(value)}"
    if constant(recent):
        return usual, f"The champion always gets {name} {number(usual)}, {its}"
    if rule.goal.improvement(value, ranked(rule, recent)[-2]) > _spread(recent):
        if rule.timing:
            return None  # A stall of the machine looks the same.
        return usual, f"The champion gets {name} near {number(usual)}, {its}"
    control = runs.run("control_run").metrics[name]
    if compare(rule, control, value) == 1:
        return None
    return control, f"On the same seed the champion got {name} {number(control)}, {its}"


def stumbles(rule: Rule, recent: Sequence[float], first: float, pairs: Sequence[Pair]) -> bool:
    """Whether it failed to win one of its first pairs, with no run beyond the champion's usual best."""
    if len(pairs) > SCREENED_PAIRS:
        return False
    champion, candidate = values(pairs, rule.goal.metric)
    best = ranked(rule, recent)[:2][-1]
    stood_out = any(compare(rule, best, value) == 1 for value in (first, *candidate))
    return compare(rule, champion[-1], candidate[-1]) == -1 and not stood_out


def _spread(recent: Sequence[float]) -> float:
    """The range without the two extremes, widened when there are few values to judge by."""
    ordered = sorted(recent)
    return (ordered[-2] - ordered[1]) * max(0.5, 10 / len(recent)) or ordered[-1] - ordered[0]
