"""One knob as Optuna sees it: a distribution of numbers, and the readable value for each."""

import math
from decimal import Decimal

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from limina.action.tuning.knob_files import same
from limina.kb.settings import Choice, Knob, Range


def distribution(knob: Knob) -> BaseDistribution:
    """Choices and steps are searched by their index."""
    if not isinstance(knob, Range):
        return CategoricalDistribution(range(len(knob)))
    if knob.step:
        return IntDistribution(0, int((_exact(knob.max) - _exact(knob.min)) / _exact(knob.step)))
    if isinstance(knob.min, int) and isinstance(knob.max, int):
        return IntDistribution(knob.min, knob.max, log=knob.log)
    return FloatDistribution(knob.min, knob.max, log=knob.log)


def value_at(knob: Knob, point: float) -> Choice:
    if not isinstance(knob, Range):
        return knob[int(point)]
    if knob.step:
        value = _exact(knob.min) + int(point) * _exact(knob.step)
        return int(value) if _whole(knob) else float(value)
    if _whole(knob):
        return int(point)
    # Round to at most a twentieth of the range or, on a logarithmic one, of the value.
    scale = min(knob.max - knob.min, point if knob.log else math.inf)
    return float(min(max(round(point, 1 - math.floor(math.log10(scale / 2))), knob.min), knob.max)) + 0.0


def point_of(knob: Knob, value: Choice) -> float | None:
    """The point nearest to a value, or None for one that the knob does not cover."""
    if not isinstance(knob, Range):
        return next((index for index, choice in enumerate(knob) if same(choice, value)), None)
    if isinstance(value, str | bool) or not knob.min <= value <= knob.max:
        return None
    if knob.step:
        return int((_exact(value) - _exact(knob.min)) / _exact(knob.step))
    return round(value) if _whole(knob) else value


def _whole(knob: Range) -> bool:
    return all(isinstance(number, int) for number in (knob.min, knob.max, knob.step or 1))


def _exact(number: float) -> Decimal:
    return Decimal(str(number))
