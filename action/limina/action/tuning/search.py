"""Looks for better values of the knobs. What it finds is a suggestion: only a duel can confirm it."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean

import optuna

from limina.action.tuning.knob_files import same
from limina.action.tuning.space import distribution, point_of, value_at
from limina.kb.quantities import Goal
from limina.kb.settings import Choice, Knobs

Values = dict[str, dict[str, Choice]]

FINALISTS = 3
RECHECKS = 3
# This many repeats in a row mean that a small space is used up.
MAX_REPEATS = 100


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
    search = _search(knobs, current, trials, lambda values: loss_of(values, first_seed), rng)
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


def _search(
    knobs: Knobs, current: Values, trials: int, loss_of: Callable[[Values], float], rng: random.Random
) -> Iterator[tuple[Values, float]]:
    """The current values and then new ones, each with its loss."""
    places = [(file, key, knob) for file, keys in knobs.items() for key, knob in keys.items()]
    space = {str(number): distribution(knob) for number, (_, _, knob) in enumerate(places)}
    guided = optuna.samplers.TPESampler(n_startup_trials=max(3, trials // 3), seed=rng.getrandbits(32))
    blind = optuna.samplers.RandomSampler(seed=rng.getrandbits(32))
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=guided)

    tried = [(current, loss_of(current))]
    yield tried[0]
    start = {
        str(number): point_of(knob, current[file][key]) for number, (file, key, knob) in enumerate(places)
    }
    if None not in start.values():
        study.add_trial(optuna.trial.create_trial(params=start, distributions=space, value=tried[0][1]))

    repeats = 0
    while repeats < MAX_REPEATS:
        study.sampler = blind if repeats else guided
        trial = study.ask(space)
        values = {file: dict(keys) for file, keys in current.items()}
        for number, (file, key, knob) in enumerate(places):
            values[file][key] = value_at(knob, trial.params[str(number)])
        if any(all(same(values[file][key], old[file][key]) for file, key, _ in places) for old, _ in tried):
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            repeats += 1
            continue
        repeats = 0
        tried.append((values, loss_of(values)))
        study.tell(trial, tried[-1][1])
        yield tried[-1]
