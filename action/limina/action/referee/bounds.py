"""Bounds that may not mean what their author thinks, given how the evaluator prints the metric."""

import re
from collections.abc import Callable, Iterator

from limina.action.referee.metrics import Metric
from limina.kb.settings import Settings

# A bound this far from the baseline, toward the printed number, was most likely meant in the printed unit.
SUSPICIOUS_RATIO = 5


def ambiguous_bounds(settings: Settings, typical: Callable[[str], Metric]) -> Iterator[str]:
    assert settings.goal
    goal, target = settings.goal.metric, settings.target
    bounds = [("target", goal, target), ("min_gain", goal, settings.min_gain)]
    for key, name, amount in [*bounds, *(("keep", guard.metric, guard.bound) for guard in settings.keep)]:
        metric = typical(name)
        if amount is None or amount.percent or amount.unit or not (amount.value and metric.value):
            continue
        ratio = abs(amount.value / metric.value)
        converted_down, converted_up = (
            abs(metric.value) < abs(metric.printed),
            abs(metric.value) > abs(metric.printed),
        )
        if (converted_down and ratio > SUSPICIOUS_RATIO) or (converted_up and ratio < 1 / SUSPICIOUS_RATIO):
            example = f"{amount} {'ms' if metric.is_time else 'GB'}"
            yield (
                f"`{key}` has {amount} with no unit, but {name} is printed with one, and is compared as "
                f"{metric.value:.4g}. Write the unit: `{example}`, for example."
            )
    if target and target.percent and not target.signed and re.search(r"\d ?%", typical(goal).line):
        change = f"{'+' if settings.goal.maximize else '-'}{target}"
        yield (
            f"`target: {target}` is ambiguous, because {goal} is a percentage itself. Write "
            f"`{target.value:g}` for that value, or `{change}` for a change from the baseline."
        )
