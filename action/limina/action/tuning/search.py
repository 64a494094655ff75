"""Looks for better values of the knobs. What it finds is a suggestion: only a duel can confirm it."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean

from limina.action import locks
from limina.action.tuning.knob_files import Values as Values
from limina.kb.quantities import Goal
from limina.kb.settings import Knobs

FINALISTS = 3
RECHECKS = 3


@dataclass(frozen=True)
class Trial:
    """One evaluation. A failed one has no score."""

    values: Values
    seed: int
    score: float | None


@dataclass(frozen=True)
class Tuning:
    """`best` is the current values unless others beat them. Both scores are means over the same seeds."""

    best: Values
    score: float | None
    current_score: float | None
    trials: list[Trial]


def tune(
    knobs: Knobs,
    goal: Goal,
    current: Values,
    trials: int,
    evaluate: Callable[[Values, int], float | None],
    should_stop: Callable[[], bool],
    *,
    rng: random.Random | None = None,
) -> Tuning:
    """Try the current values and up to `trials` others on one seed, then the best few on fresh seeds.

    That is at most `trials + 1 + RECHECKS * (FINALISTS + 1)` evaluations.
    """
    locks.add("tuner")
    from limina.action.tuning.sampling import sample

    rng = rng or random.Random()
    history: list[Trial] = []

    def loss_of(values: Values, seed: int) -> float:
        score = evaluate(values, seed)
        if score is None or not math.isfinite(score):
            history.append(Trial(values, seed, None))
            return math.inf
        history.append(Trial(values, seed, score))
        return -score if goal.maximize else score

    def score_of(loss: float) -> float | None:
        return None if math.isinf(loss) else -loss if goal.maximize else loss

    first_seed, *fresh_seeds = rng.sample(range(2**31), 1 + RECHECKS)
    search = sample(knobs, current, trials, lambda values: loss_of(values, first_seed), rng)
    tried: list[tuple[Values, float]] = []
    while len(tried) <= trials and not should_stop() and (result := next(search, None)):
        tried.append(result)
    if not tried:
        return Tuning(current, None, None, history)

    rivals = sorted((each for each in tried[1:] if each[1] < math.inf), key=lambda each: each[1])
    finalists, losses = map(list, zip(tried[0], *rivals[:FINALISTS], strict=True))
    rounds = []
    for seed in fresh_seeds if rivals else []:
        round_ = [loss_of(values, seed) for values in takewhile(lambda _: not should_stop(), finalists)]
        if len(round_) < len(finalists):
            break
        rounds.append(round_)
    # The seed that chose the finalists flatters them, so it counts only when there is no other.
    losses = [fmean(each) for each in zip(*rounds, strict=True)] or losses
    best = losses.index(min(losses))
    return Tuning(finalists[best], score_of(losses[best]), score_of(losses[0]), history)
