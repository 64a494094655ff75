"""Resubmissions, confirmations and `verify`."""

import pytest

from limina.kb.errors import BadInput
from limina.kb.measurement import Probe
from limina.kb.planning import duel_key, plan_confirmation, plan_probe
from limina.kb.verdict import decide, holds, plan_again, reaches_target, used_holdout
from tests.referee.records import NOISY, TREES, planned, play, sample, settings


@pytest.mark.parametrize("candidate", [9, [11, 11, "It crashed."]])
def test_a_resubmission_repeats_its_verdict(candidate):
    earlier = play(planned(), 10, candidate)
    assert decide(planned(number=2, earlier=earlier)) == decide(earlier)


def test_a_resubmission_resumes_its_score():
    earlier = play(planned(), 10, [11, 11, 9], steps=3).model_copy(update={"stopped": "time is up"})
    record = play(planned(number=2, earlier=earlier), 10, 11)
    assert (record.pairs[:3], len(record.pairs), decide(record).verdict) == (earlier.pairs, 17, "WIN")


def test_a_screened_candidate_gets_its_one_duel_and_keeps_its_lost_pair():
    screened = play(planned(recent=NOISY), 10.2, 10.1)
    lost = play(planned(recent=NOISY, earlier=screened), 10.2, 10.1)
    assert (lost.pairs[:1], len(lost.pairs)) == (screened.pairs, 2)
    assert decide(planned(recent=NOISY, earlier=lost)) == decide(lost)


def test_a_failed_set_up_may_be_tried_again():
    assert decide(planned(earlier=planned().model_copy(update={"invalid": "No network."}))) is None


def test_a_resubmission_gets_no_second_turn_on_the_holdout():
    earlier = play(planned(holdout="test"), 10, 11, holdout_pairs=(10, 9))
    again = planned(holdout="test", earlier=earlier, options={"holdout_allowed": False})
    assert (decide(again), used_holdout(again)) == (decide(earlier), False)


def test_the_key_names_the_trees_and_how_they_are_judged():
    key = duel_key(planned().plan)
    assert duel_key(planned(number=7, recent=NOISY).plan) == key
    others = [planned(measure="other"), planned(options={"quick": True}), planned(keep="ms <= 5")]
    assert key not in [duel_key(other.plan) for other in others]


@pytest.mark.parametrize(
    ("changes", "candidate", "reached"),
    [
        ({"target": "+10%"}, 11, True),
        ({"target": "+10%"}, 10.9, False),
        ({"target": 10.5}, 10.5, True),
        ({"target": "-10%", "goal": "minimize score"}, 8, True),
        ({"target": "+10%", "keep": "score <= 11"}, 12, False),
        ({"target": "+10%"}, [12, 12, 5, 12, 5], False),
        ({}, 99, False),
    ],
)
def test_targets(changes, candidate, reached):
    record = play(plan_confirmation(settings(**changes), TREES), 10, candidate)
    assert reaches_target(record, settings(**changes)) is reached


def test_a_confirmations_interval_leaves_out_one_extreme_at_each_end():
    found = decide(play(plan_confirmation(settings(), TREES), 10, list(range(11, 20))))
    assert (found.verdict, found.gain, found.interval, found.runs) == ("RECORDED", 5, (2, 8), 18)


@pytest.mark.parametrize(
    ("claimed", "champion", "candidate", "held"),
    [
        (12, 10, 12, True),
        (12, 10, [12, 12, 9, 12, 12], True),
        (12, 1, 1.2, True),  # A faster machine.
        (12, 10, [11, 9], False),
        (12, 10, 10, False),
        (12, 10, 10.1, False),
        (12, 10, "It crashed.", False),
        (9, 10, 9, True),
        (9, 10, 12, False),
    ],
)
def test_verify(claimed, champion, candidate, held):
    original = play(planned(), 10, claimed)
    assert holds(original, play(plan_again(original), champion, candidate)) is held


def probed(**runs):
    probe = Probe(command="test", at=dict.fromkeys(runs, "a"), repeat=len(next(iter(runs.values()))))
    samples = {name: [sample(*run) for run in enumerate(answers)] for name, answers in runs.items()}
    return plan_probe(settings(), TREES, probe).model_copy(update={"probe_runs": samples})


def test_a_probe_counts_failures_and_takes_medians():
    found = decide(probed(old=[1, 2, 9], new=[4, "It failed.", 6]))
    assert (found.verdict, found.reason) == (
        "RECORDED",
        "Runs of the command that failed: 0 of 3 at old, 1 of 3 at new.",
    )
    assert [revision.metrics["score"] for revision in found.revisions.values()] == [2, 5]


def test_a_probe_holds_if_it_fails_as_often_and_differs_the_same_way():
    flaky = probed(main=[1] * 30 + ["It failed."] * 20)
    assert holds(flaky, probed(main=[1] * 35 + ["It failed."] * 15))
    assert not holds(flaky, probed(main=[1] * 50))
    slower = probed(old=[1] * 5, new=[2] * 5)
    assert holds(slower, probed(old=[3] * 5, new=[5] * 5))
    assert not holds(slower, probed(old=[3] * 5, new=[3] * 5))


@pytest.mark.parametrize(("revisions", "repeat"), [(0, 1), (11, 1), (1, 5000)])
def test_a_probe_has_limits(revisions, repeat):
    with pytest.raises(BadInput):
        plan_probe(
            settings(),
            TREES,
            Probe(command="test", at={str(n): "a" for n in range(revisions)}, repeat=repeat),
        )
