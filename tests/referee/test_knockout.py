import random
from itertools import combinations
from math import comb

import pytest

from limina.kb.knockout import knocks_out, quota
from limina.kb.measurement import Draw, Measurement
from limina.kb.planning import champion_values
from limina.kb.runs import ImpossibleRecord, Runs, used_seeds
from limina.kb.verdict import decide, holds, plan_again
from tests.referee.bench import Recorder
from tests.referee.records import NOISY, planned, play, sample


def test_a_clear_win_takes_16_runs_and_reports_the_six_pairs_after_them():
    record = play(planned(recent=NOISY), 10, 20, pairs=(10, [11, 12, 13, 14, 15, 16]))
    found = decide(record)
    assert (found.verdict, found.runs, len(record.knockout), len(record.pairs)) == ("WIN", 28, 15, 6)
    assert (found.champion, found.candidate, found.gain, found.interval) == (10, 13.5, 3.5, (1, 6))
    assert found.reason == (
        "The candidate beat the champion even with its worst of 8 runs against the best of 7; "
        "fresh runs moved score from 10 to 13.5."
    )
    assert decide(Measurement.model_validate_json(record.model_dump_json())) == found
    assert holds(record, play(plan_again(record), 10, 13))


@pytest.mark.parametrize("drift", [0, 1])
def test_one_order_in_6435_wins_whatever_the_machine_does(drift):
    rng, record, won = random.Random(1), planned(), 0
    runs = [sample(slot, drift * slot + rng.expovariate(1)) for slot in range(15)]
    draws = [[Draw(side=side, run=run) for side in ("champion", "candidate")] for run in runs]
    for slots in combinations(range(15), 8):
        order = [both[slot in slots] for slot, both in enumerate(draws)]
        won += knocks_out(record.plan.rule, [], Runs(record.model_copy(update={"knockout": order})))
    assert (won, comb(15, 8)) == (1, 6435)


@pytest.mark.parametrize(("number", "runs"), [(100, (8, 7)), (101, (11, 10)), (1001, (14, 13))])
def test_the_knockout_grows_with_the_bar(number, runs):
    record = play(planned(number=number, recent=NOISY), 10, 20)
    assert (tuple(quota(record.plan.rule).values()), len(record.knockout)) == (runs, sum(runs))


@pytest.mark.parametrize(
    ("changes", "stages", "verdict", "draws", "pairs"),
    [
        ({}, {"first_run": (10, 10.7)}, "WIN", 0, 13),  # Ahead, but not far enough to try.
        ({}, {"knockout": (10, [20, 20, 9])}, "WIN", 3, 13),
        ({}, {"knockout": (10, 10)}, "WIN", 2, 13),
        ({}, {"knockout": (10, 9), "pairs": (10, 9)}, "NO_GAIN", 2, 2),
        ({}, {"knockout": (10, [20, 20, "It crashed."])}, "INVALID", 3, 0),
        ({"min_gain": "5%"}, {"knockout": (10, 10.4)}, "WIN", 2, 13),
        ({"deterministic": True}, {}, "WIN", 0, 2),
        ({}, {"pairs": (10, [20, 9])}, "NO_GAIN", 15, 4),  # A coin toss that was lucky at first.
        ({}, {"pairs": (10, [*[20] * 5, 9, *[20] * 20])}, "WIN", 15, 17),
        ({}, {"pairs": (10, [*[20] * 5, -500, *[20] * 20])}, "NO_GAIN", 15, 17),
        ({"keep": "score <= 15"}, {}, "NO_GAIN", 2, 4),
        ({"keep": "score <= 25"}, {}, "WIN", 15, 6),
        ({"keep": "score <= 25"}, {"pairs": (10, 30)}, "NO_GAIN", 15, 4),
        ({"holdout": "test"}, {"holdout_pairs": (10, 9)}, "NO_GAIN", 15, 6),
    ],
)
def test_anything_short_of_a_clean_sweep_is_left_to_the_duel(changes, stages, verdict, draws, pairs):
    record = play(planned(recent=NOISY, **changes), 10, 20, **stages)
    assert (decide(record).verdict, len(record.knockout), len(record.pairs)) == (verdict, draws, pairs)


@pytest.mark.parametrize("third", [20, 9, "It crashed."])
def test_a_resubmission_gets_no_second_knockout(third):
    earlier = play(planned(recent=NOISY), 10, 20, steps=4, knockout=(10, [20, 20, third]))
    again = planned(recent=NOISY, number=2, earlier=earlier.model_copy(update={"stopped": "time is up"}))
    assert again == earlier and len(again.knockout) == 3


def test_its_runs_become_recent_values():
    assert champion_values(play(planned(recent=NOISY), 10, 20)) == [20] * 14
    lost = play(planned(recent=NOISY), 10.3, 9, first_run=(10, 20))
    assert champion_values(lost) == [*NOISY, 10.3, 10.3, 10.3]


def drawn(side, *answers):
    return [Draw(side=side, run=sample(seed, answer)) for seed, answer in enumerate(answers, 1)]


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (drawn("candidate", *[20] * 9), "too many runs of the candidate"),
        (drawn("candidate", 20) + drawn("champion", 10), "a seed is used twice"),
        (drawn("champion", "It crashed."), "the champion failed"),
        (drawn("candidate", {"other": 20}), "neither `score` nor an error"),
        (drawn("champion", 10) + drawn("candidate", 0, 9, 20)[1:], "`knockout` goes on after"),
    ],
)
def test_a_knockout_that_the_referee_cannot_make_is_refused(draws, words):
    with pytest.raises(ImpossibleRecord, match=words):
        decide(planned(recent=NOISY).model_copy(update={"first_run": sample(0, 20), "knockout": draws}))


def test_the_referee_shuffles_the_runs_and_goes_on_from_a_saved_record(make_bench):
    bench, better, orders = make_bench(), {"src/value": "20\n"}, set()
    for _ in range(10):
        bench.experiment(better, observer=Recorder(stop_after=5), recent=NOISY, timing=True)
        orders.add(tuple(draw.side for draw in bench.record.knockout))
        if len(orders) > 1:
            break
    assert len(orders) > 1
    earlier, observer = bench.record, Recorder(disturbed=2)
    found = bench.experiment(better, observer=observer, recent=NOISY, timing=True, earlier=earlier)
    assert (found.verdict, found.runs, found.gain) == ("WIN", 28, 10)
    assert bench.record.knockout[:4] == earlier.knockout
    assert observer.quiet_spells == 2 + 11 + 6  # A disturbed run is made again, and counted once.
    assert len(set(used_seeds(bench.record))) == 1 + 15 + 6
