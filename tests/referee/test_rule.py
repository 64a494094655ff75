from collections import Counter
from math import comb

import pytest
from pydantic import ValidationError

from limina.kb.duel import FRESH_PAIRS
from limina.kb.knockout import quota
from limina.kb.measurement import Measurement, Pair
from limina.kb.planning import champion_values
from limina.kb.runs import ImpossibleRecord
from limina.kb.scoring import duel_race
from limina.kb.verdict import decide, used_holdout
from tests.referee.records import AFTER_A_WIN, NOISY, TREES, planned, play, sample


@pytest.mark.parametrize(("number", "bar"), [(1, 13), (100, 13), (101, 19), (1000, 19), (1001, 25)])
def test_the_bar_rises_with_the_number_of_candidates(number, bar):
    record = play(planned(number=number), 10, 11)
    assert (decide(record).verdict, len(record.pairs)) == ("WIN", bar)


def test_coin_tosses_win_in_under_5_percent_of_missions_of_any_length():
    def chance(number):
        race, open_scores, won = duel_race(number), {(): 1.0}, 0.0
        while open_scores:
            following = Counter()
            for outcomes, probability in open_scores.items():
                for toss in (1, -1):
                    result = race.result(longer := tuple(sorted((*outcomes, toss))))
                    won += probability / 2 * (result is True)
                    if result is None:
                        following[longer] += probability / 2
            open_scores = following
        return won

    def knockout(number):
        runs = quota(planned(number=number).plan.rule)
        return 1 / comb(sum(runs.values()), runs["candidate"])

    assert chance(1) == pytest.approx(0.00034, rel=0.02)
    assert 1 - (1 - chance(1) - knockout(1)) ** 100 == pytest.approx(0.048, abs=0.0005)
    spared = 1
    for number, candidates in ((1, 100), (101, 900), (1001, 9000)):
        spared *= (1 - chance(number) - knockout(number) / 2**FRESH_PAIRS) ** candidates
    assert 1 - spared < 0.05


def test_a_win_reports_the_fresh_pairs_and_not_those_that_picked_it():
    record = play(planned(), 10, 20, fresh_pairs=(10, [11, 12, 13, 14, 15, 16]))
    found = decide(record)
    assert (found.champion, found.candidate, found.gain, found.interval) == (10, 13.5, 3.5, (1, 6))
    assert found.reason == (
        "The candidate beat the champion in 13 of 13 paired runs; fresh runs moved score from 10 to 13.5."
    )
    assert decide(Measurement.model_validate_json(record.model_dump_json())) == found


@pytest.mark.parametrize(
    ("changes", "champion", "candidate", "verdict", "runs", "words"),
    [
        ({}, 10, 9, "NO_GAIN", 4, "not better in 2 paired runs: 9 against the champion's 10"),
        ({}, 10, [11, 9], "NO_GAIN", 8, "better in 2 of 4 paired runs"),
        ({}, [1, 2], [1, 2], "NO_GAIN", 8, "the same as the champion's in all 4"),
        ({}, 0.3, 0.1 + 0.2, "NO_GAIN", 8, "the same as"),
        ({}, 10, [11, 11, 11, 9], "NO_GAIN", 48, "too few to rule out luck"),
        ({}, 10, [*[11] * 5, -100, *[11] * 20], "NO_GAIN", 34, "bad runs outweigh"),
        ({}, 10, [11, 11, "It crashed."], "INVALID", 6, "It crashed."),
        ({"min_gain": "5%"}, 10, 10.4, "NO_GAIN", 4, "not better by at least 5% in 2"),
        ({"min_gain": "5%"}, -10, -9.4, "WIN", 38, "13 of 13"),
        ({"min_gain": 0.1}, 0.2, 0.3, "WIN", 38, "13 of 13"),
        ({"goal": "minimize score"}, 10, 9, "WIN", 38, "from 10 to 9"),
        ({"options": {"timing": True}}, 10, 10.1, "NO_GAIN", 4, "at least 2%"),
        ({"options": {"timing": True}, "min_gain": 0}, 10, 10.1, "WIN", 38, "13 of 13"),
        ({"options": {"quick": True}}, 10, 99, "RECORDED", 1, "only a full experiment can win"),
        ({"trees": TREES.model_copy(update={"candidate": "a"})}, 10, 99, "NO_GAIN", 0, "nothing was changed"),
        ({"deterministic": True}, 10, 11, "WIN", 6, "assumed deterministic"),
        ({"deterministic": True}, 10, [11, 12], "WIN", 38, "13 of 13"),
        ({"deterministic": True, "recent": [10]}, 10, 10, "NO_GAIN", 1, "always gets score 10"),
        ({"recent": [10] * 5}, 10, 10, "NO_GAIN", 1, "always gets score 10"),
        ({"recent": [10] * 5}, 10, 11, "WIN", 28, "worst of 8 runs"),
        ({"recent": NOISY}, 10, 3, "NO_GAIN", 1, "score near 10"),
        ({"recent": NOISY}, 10, 9.9, "NO_GAIN", 2, "On the same seed"),
        ({"recent": NOISY}, 10.2, 10.1, "NO_GAIN", 3, "not better in 1 paired run:"),
        ({"recent": NOISY}, 9.7, 9.9, "WIN", 40, "13 of 13"),  # A hard seed.
        ({"recent": NOISY, "options": {"timing": True}}, 2, 3, "WIN", 39, "13 of 13"),  # A slower machine.
    ],
)
def test_verdicts(changes, champion, candidate, verdict, runs, words):
    found = decide(play(planned(**changes), champion, candidate))
    assert (found.verdict, found.runs) == (verdict, runs)
    assert words in found.reason


@pytest.mark.parametrize(
    ("goal", "champion", "candidate", "figures"),
    [
        ("maximize", [0.3, 0.4, 0.5], [0.39, 0.41, 0.58], (0.4, 0.48, 0.08, (0.01, 0.09))),
        ("minimize", [0.39, 0.41, 0.58], [0.3, 0.4, 0.5], (0.41, 0.33, 0.08, (0.01, 0.09))),
        ("maximize", 0.3672, [0.4288, 0.4289], (0.3672, 0.42885, 0.06165, (0.0616, 0.0617))),
        ("minimize", [0.7, 0.9, 50], 0.1 + 0.2, (0.9, 0.3, 0.6, (0.4, 49.7))),
        ("minimize", 1e9, 1.25e-9, (1e9, 1.25e-9, 1e9, (1e9, 1e9))),
    ],
)
def test_the_figures_add_up_and_carry_no_dust(goal, champion, candidate, figures):
    found = decide(play(planned(goal=f"{goal} score"), champion, candidate))
    assert (found.champion, found.candidate, found.gain, found.interval) == figures


def test_a_reason_rounds_as_the_tables_do():
    assert decide(play(planned(), 0.123456, 1234567.8)).reason.endswith("from 0.1235 to 1,234,568.")
    screened = decide(play(planned(recent=[0.3] * 5), 0.3, 0.1))
    assert (screened.champion, screened.candidate, screened.gain) == (0.3, 0.1, -0.2)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -1.7e308])
def test_a_record_holds_no_value_that_has_no_difference(value):
    with pytest.raises(ValidationError):
        sample(1, value)


def test_a_duel_that_fresh_pairs_contradict_is_no_win():
    assert decide(play(planned(), 10, 11, fresh_pairs=(10, 9))).verdict == "INCONCLUSIVE"


def test_a_third_run_that_differs_ends_the_assumption_of_determinism():
    found = decide(play(planned(deterministic=True), 10, [11, 11, 9, 9], fresh_pairs=(10, 9)))
    assert found.verdict == "NO_GAIN"


def test_stopping_early_never_lowers_the_bar():
    record = play(planned(), 10, 11, steps=12)
    assert decide(record) is None
    found = decide(record.model_copy(update={"stopped": "the budget is spent"}))
    assert (found.verdict, found.reason) == ("INCONCLUSIVE", "Measuring ended early: the budget is spent.")


def metrics(score, ms):
    return {"score": score, "ms": ms}


@pytest.mark.parametrize(
    ("guard", "candidate_ms", "verdict", "kept"),
    [
        ("ms <= +5%", [105], "WIN", True),
        ("ms <= +5%", [106], "NO_GAIN", False),
        ("ms <= 90", [100], "NO_GAIN", False),
        ("ms >= -5%", [94], "NO_GAIN", False),
        ("ms <= +5%", [100, 100, 100, 110], "INCONCLUSIVE", None),
        ("ms <= +5%", [100] * 5 + [110] * 20, "NO_GAIN", False),
    ],
)
def test_guards(guard, candidate_ms, verdict, kept):
    found = decide(play(planned(keep=guard), metrics(10, 100), [metrics(11, ms) for ms in candidate_ms]))
    assert (found.verdict, found.guards) == (verdict, {guard: kept})


def test_small_losses_cannot_add_up_past_a_guard():
    record = planned(AFTER_A_WIN, keep="ms <= +5%")
    candidate = metrics(12, 108)
    found = decide(play(record, metrics(11, 104), candidate, baseline_pairs=(metrics(10, 100), candidate)))
    assert found.reason == (
        "The candidate breaks the guard `ms <= +5%`: "
        "it got 108 where the limit is 105, from the baseline's 100."
    )


def test_the_holdout_tells_only_pass_or_fail():
    failures = [(500, 400), (500, 500), (500, [600, 600, 400]), (500, "A secret.")]
    records = [play(planned(holdout="test"), 10, 11, holdout_pairs=arms) for arms in failures]
    assert all(map(used_holdout, records))
    assert len({decide(record).model_dump_json() for record in records}) == 1
    assert decide(records[0]).reason.endswith("failed the holdout.")
    passed = decide(play(planned(holdout="test"), 10, 11, holdout_pairs=(500, 600)))
    assert (passed.verdict, passed.gain, passed.runs) == ("WIN", 1, 38)


def test_nothing_wins_once_the_holdout_is_used_up():
    record = play(planned(holdout="test", options={"holdout_allowed": False}), 10, 11)
    assert (decide(record).verdict, used_holdout(record)) == ("INCONCLUSIVE", False)


def test_recent_values_follow_whichever_tree_is_champion():
    assert champion_values(play(planned(recent=NOISY), 10.05, 9.9)) == [*NOISY, 10.05]
    assert set(champion_values(play(planned(recent=NOISY), 10, 11))) == {11}


def pair(seed, champion, candidate, other_seed=None):
    return Pair(
        first="champion", champion=sample(seed, champion), candidate=sample(other_seed or seed, candidate)
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"pairs": [pair(n, 10, 9 if n < 2 else 11) for n in range(30)]}, "`pairs` goes on after"),
        ({"fresh_pairs": [pair(1, 10, 11)]}, "`fresh_pairs` goes on after"),
        ({"first_run": sample(1, 11)}, "`first_run` goes on after"),
        ({"pairs": [pair(1, 10, 11)] * 13}, "a seed is used twice"),
        ({"pairs": [pair(1, 10, 11, other_seed=2)]}, "different seeds"),
        ({"pairs": [pair(1, "It crashed.", 11)]}, "the champion failed"),
        ({"pairs": [pair(1, 10, {"other": 11})]}, "neither `score` nor an error"),
        ({"probe_runs": {"main": []}}, "a duel has no `probe_runs`"),
    ],
)
def test_records_that_the_rule_cannot_make_are_refused(fields, words):
    with pytest.raises(ImpossibleRecord, match=words):
        decide(planned().model_copy(update=fields))
