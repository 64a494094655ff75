import math
import random
import subprocess
import sys

import pytest

from limina.action.tuning.search import tune
from limina.kb.quantities import Goal
from limina.kb.settings import Range


def run(knobs, current, score, goal="maximize score", trials=25, should_stop=lambda: False):
    return tune(
        {"config.toml": knobs},
        Goal.parse(goal),
        {"config.toml": current},
        trials,
        lambda values, seed: score(seed=seed, **values["config.toml"]),
        should_stop,
        rng=random.Random(1),
    )


def tried(tuning, key):
    return [trial.values["config.toml"][key] for trial in tuning.trials]


@pytest.mark.parametrize(("goal", "sign"), [("minimize error", 1), ("maximize score", -1)])
def test_it_finds_the_best_region_in_silence(goal, sign, capfd, recwarn):
    knobs = {"x": Range(min=0.0, max=10.0), "mode": ["slow", "fast"]}

    tuning = run(
        knobs,
        {"x": 1.0, "mode": "slow"},
        lambda x, mode, seed: sign * (abs(x - 7) + 3 * (mode == "slow")),
        goal,
    )

    assert tuning.best["config.toml"] == {"x": pytest.approx(7, abs=0.5), "mode": "fast"}
    assert abs(tuning.score) <= 0.5
    assert tuning.current_score == sign * 9
    assert tried(tuning, "x")[0] == 1.0
    assert len(tuning.trials) == 1 + 25 + 3 * 4
    assert capfd.readouterr() == ("", "")
    assert not recwarn.list


def test_a_lucky_seed_does_not_pick_the_best():
    seeds = []

    def score(mode, seed):
        seeds.append(seed)
        return {"now": 1, "good": 2, "lucky": 9 if seed == seeds[0] else 0}[mode]

    tuning = run({"mode": ["now", "good", "lucky"]}, {"mode": "now"}, score)

    assert (tuning.best, tuning.score, tuning.current_score) == ({"config.toml": {"mode": "good"}}, 2, 1)
    assert [seeds.count(seed) for seed in set(seeds)] == [3, 3, 3, 3]


def test_a_small_space_is_tried_once_and_a_tie_keeps_the_current_values():
    tuning = run({"n": Range(min=1, max=6)}, {"n": 4}, lambda n, seed: 1)

    assert sorted(tried(tuning, "n")[: -3 * 4]) == [1, 2, 3, 4, 5, 6]
    assert tuning.best == {"config.toml": {"n": 4}}


@pytest.mark.parametrize(
    ("knob", "readable"),
    [
        (Range(min=0.5, max=2.5), lambda x: x == round(x, 1)),
        (Range(min=0.999, max=0.9999), lambda x: x == round(x, 5)),
        (Range(min=1e-6, max=1, log=True), lambda x: x == float(f"{x:.3g}")),
        (Range(min=0, max=1, step=0.3), lambda x: x in (0.0, 0.3, 0.6, 0.9)),
        (Range(min=16, max=100, step=16), lambda x: isinstance(x, int) and x % 16 == 0),
        (Range(min=1, max=1000, log=True), lambda x: isinstance(x, int)),
    ],
)
def test_values_are_readable_and_in_range_even_when_the_current_one_is_not(knob, readable):
    values = tried(run({"x": knob}, {"x": -1}, lambda x, seed: 0, trials=10), "x")[1 : -3 * 4]

    assert len(values) == len(set(values)) >= 4
    assert all(readable(x) and knob.min <= x <= knob.max for x in values)


@pytest.mark.parametrize("failure", [None, math.nan, math.inf])
def test_a_failed_trial_is_never_the_best(failure):
    tuning = run({"n": Range(min=1, max=9)}, {"n": 9}, lambda n, seed: n if n < 6 else failure)

    assert (tuning.best, tuning.score, tuning.current_score) == ({"config.toml": {"n": 5}}, 5, None)


def test_when_everything_fails_the_current_values_stay():
    tuning = run({"n": Range(min=1, max=9)}, {"n": 3}, lambda n, seed: None)

    assert (tuning.best, tuning.score) == ({"config.toml": {"n": 3}}, None)


@pytest.mark.parametrize("allowed", [0, 1, 3, 7, 11])
def test_it_stops_at_once_with_the_best_so_far(allowed):
    scores = []

    def score(n, seed):
        scores.append(n)
        return n

    tuning = run({"n": Range(min=1, max=5)}, {"n": 1}, score, should_stop=lambda: len(scores) >= allowed)

    assert len(tuning.trials) == allowed
    assert tuning.score == max(scores, default=None)


def test_optuna_is_loaded_only_by_a_search():
    script = "import sys, limina.action.tuning.search; sys.exit('optuna' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
