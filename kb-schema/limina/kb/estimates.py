"""The figures that a verdict reports. They are worked out in decimals, so that they add up as printed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext
from statistics import median

from limina.kb.measurement import Pair, Rule
from limina.kb.scoring import values

_EXACT = 700  # digits, which hold the sum of any two floats


@dataclass(frozen=True)
class Estimate:
    """`champion` and `gain` are medians, and `candidate` is the one moved by the other.

    That lies within the candidate's own runs, and is its median if either arm is constant.
    `interval` holds the true median gain with at least 95% confidence, from 6 pairs on.
    """

    champion: float
    candidate: float
    gain: float
    interval: tuple[float, float]


def estimate(rule: Rule, pairs: Sequence[Pair]) -> Estimate:
    return estimate_from(rule, *values(pairs, rule.goal.metric))


def estimate_from(rule: Rule, champion: Sequence[float], candidate: Sequence[float]) -> Estimate:
    before, after, sign = _decimals(champion), _decimals(candidate), 1 if rule.goal.maximize else -1
    # The sign test's interval: drop as many gains from each end as a 2.5% binomial tail allows.
    count, dropped = len(before), 0
    while sum(math.comb(count, below) for below in range(dropped + 2)) <= 0.025 * 2**count:
        dropped += 1
    with localcontext(prec=_EXACT):
        # Adding zero turns a negative zero into zero.
        gains = sorted(sign * (new - old) + 0 for old, new in zip(before, after, strict=True))
        usual, gain = median(before), median(gains)
        interval = float(gains[dropped]), float(gains[-1 - dropped])
        return Estimate(float(usual), float(usual + sign * gain), float(gain), interval)


def usual_value(found: Sequence[float]) -> float:
    with localcontext(prec=_EXACT):
        return float(median(_decimals(found)))


def _decimals(found: Sequence[float]) -> list[Decimal]:
    """A float holds 15 digits for certain. The rest is dust, as in 0.30000000000000004."""
    return [Decimal(f"{value:z.15g}") for value in found]
