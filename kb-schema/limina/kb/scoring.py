"""The arithmetic of pairs: who won one, and what a series of them shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from limina.kb.measurement import Pair, Rule
from limina.kb.quantities import Guard

# Summing in another order moves the last digits, the same way every time. That is not a gain.
ROUNDING = 1e-9
TIES_THAT_END = 4


@dataclass(frozen=True)
class Race:
    """A score that gains 1 for a success and loses `penalty` for a failure, until it meets a limit."""

    bar: int
    floor: int
    most_pairs: int
    penalty: int = 3

    def score(self, outcomes: Sequence[int]) -> int:
        return outcomes.count(1) - self.penalty * outcomes.count(-1)

    def result(self, outcomes: Sequence[int]) -> bool | None:
        """Whether the bar is reached (True), out of reach (False) or still open (None)."""
        score = self.score(outcomes)
        if score >= self.bar:
            return True
        only_ties = len(outcomes) >= TIES_THAT_END and not any(outcomes)
        if score <= self.floor or only_ties or score + self.most_pairs - len(outcomes) < self.bar:
            return False
        return None


def duel_race(candidate_number: int) -> Race:
    """The bar is 13 for the first 100 candidates, and 6 higher for each tenfold more."""
    bar = 13 + 6 * max(0, len(str(candidate_number - 1)) - 2)
    return Race(bar, floor=-4, most_pairs=bar + 20)


GUARD_RACE = Race(bar=5, floor=-12, most_pairs=33)
HOLDOUT_RACE = Race(bar=5, floor=-7, most_pairs=20)
# One claim is tested, not hundreds, so this race forgives more and still seldom passes a false one.
CONFIRMATION_RACE = Race(bar=9, floor=-10, most_pairs=60, penalty=2)


def same(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=ROUNDING)


def constant(values: Sequence[float]) -> bool:
    return same(min(values), max(values))


def least_gain(rule: Rule, champion: float) -> float:
    return rule.min_gain.size(champion) if rule.min_gain else 0.0


def compare(rule: Rule, champion: float, candidate: float) -> int:
    """1 if the candidate is better by at least `min_gain`, 0 for a tie, and otherwise -1."""
    needed = least_gain(rule, champion)
    if same(champion, candidate):
        return -1 if needed else 0
    gain = rule.goal.improvement(champion, candidate)
    return 1 if gain > needed or same(gain, needed) else -1


def ranked(rule: Rule, found: Sequence[float]) -> list[float]:
    """The best value first."""
    return sorted(found, reverse=rule.goal.maximize)


def values(pairs: Sequence[Pair], metric: str) -> tuple[list[float], list[float]]:
    """The champion's values and the candidate's."""
    return [p.champion.metrics[metric] for p in pairs], [p.candidate.metrics[metric] for p in pairs]


def outcomes(rule: Rule, pairs: Sequence[Pair]) -> list[int]:
    return [compare(rule, *both) for both in zip(*values(pairs, rule.goal.metric), strict=True)]


def better_in_sum(rule: Rule, pairs: Sequence[Pair]) -> bool:
    """False for a candidate that wins most pairs narrowly and loses a few by more than all of that."""
    champion, candidate = (
        sum(value / len(pairs) for value in arm) for arm in values(pairs, rule.goal.metric)
    )
    return compare(rule, champion, candidate) == 1


def repeats_exactly(pairs: Sequence[Pair], metric: str) -> bool:
    return len(pairs) >= 2 and all(constant(arm) for arm in values(pairs, metric))


def within(guard: Guard, baseline: float, value: float) -> bool:
    return guard.holds(value, baseline) or same(value, guard.limit(baseline))


def guard_result(rule: Rule, guard: Guard, pairs: Sequence[Pair]) -> bool | None:
    """Whether the candidate keeps `guard`. For a relative one, the other arm must be the baseline."""
    kept = [1 if within(guard, *both) else -1 for both in zip(*values(pairs, guard.metric), strict=True)]
    if rule.deterministic and repeats_exactly(pairs, guard.metric):
        return kept[0] == 1
    score = GUARD_RACE.score(kept)
    return True if score >= GUARD_RACE.bar else False if score <= GUARD_RACE.floor else None
