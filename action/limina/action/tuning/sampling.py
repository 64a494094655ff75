"""Which values to try next. Optuna is slow to load and large to install, so only a search imports this."""

import random
from collections.abc import Callable, Iterator

import optuna

from limina.action.tuning.knob_files import Values, same
from limina.action.tuning.space import distribution, point_of, value_at
from limina.kb.settings import Knobs

# This many repeats in a row mean that a small space is used up.
MAX_REPEATS = 100


def sample(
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
