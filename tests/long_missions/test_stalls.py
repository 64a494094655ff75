from itertools import count

import pytest

from limina.action.engines.protocol import Activity
from limina.action.supervisor.momentum import Momentum
from limina.core.store.store import utc_now
from limina.kb.notes import ChallengeReview, Experiment, StrategicReview
from limina.kb.settings import Budget
from limina.kb.usage import Usage
from tests import tiny
from tests.long_missions.machine import ASK, trial
from tests.scripted_model import Call, Say, ScriptedModel, Shell
from tests.terminal import eventually

sandboxed = pytest.mark.needs("bwrap")


def only_chats(request):
    return Say("Let me think about that.")


def stops_after_each_step(request):
    for number in count():
        yield Call("checkpoint", next_step=f"Consider idea {number}.")
        yield Say("Shall I go on?")


def repeats_a_command(request):
    return Shell("cat value.toml")


def repeats_an_experiment(request):
    while True:
        name = (yield Call("hypothesize", **tiny.IDEA)).result_json["id"]
        yield Shell(tiny.set_value(9))
        yield Call("experiment", hypothesis=name, title="Nine")


@sandboxed
@pytest.mark.parametrize(
    ("engine", "script"),
    [
        ("codex", only_chats),
        ("codex", stops_after_each_step),
        ("codex", repeats_an_experiment),
        ("claude-code", repeats_a_command),
    ],
)
def test_a_model_that_gets_nowhere_ends_in_a_review_and_a_question(machine, engine, script):
    machine.start(engine)
    with ScriptedModel(script) as model:
        machine.run(model)

    kb = machine.kb
    assert kb.state.waiting_for == "answer" and "Which direction should it take?" in kb.active.blocker
    [strategy] = kb.all(StrategicReview)
    assert (strategy.challenge_review, strategy.decision) == ("CR001", "continue")
    assert "The scripted reviewer read the record." in model.requests[-1].text
    assert len(model.requests) < 60 and kb.state.spend.experiments < 15 and kb.state.spend.usd < 1
    print(
        f"{script.__name__}: {len(model.requests)} requests, ${kb.state.spend.usd:.3f}. {kb.active.blocker}"
    )
    machine.assert_valid()


@sandboxed
def test_a_model_that_stops_after_each_useful_step_is_kept_going_until_a_plateau_ends_in_advice_to_stop(
    machine,
):
    steps = [step for number in range(1, 8) for step in trial(number, number)]
    advice = Say("**Summary:** Smaller is worse.\n**Direction Decision:** Stop.\n**Next Steps:** Report it.")
    machine.start()
    with ScriptedModel([each for step in steps for each in (step, Say("Done."))], reviewer=[advice]) as model:
        machine.run(model)

    events = [event.kind for event in machine.kb.events() if event.kind in ("verdict", "strategic_review")]
    assert events == ["verdict"] * 5 + ["strategic_review", "verdict"]
    assert len(machine.kb.all(Experiment)) == 6
    assert "SR001, advised to stop. Report it." in machine.kb.active.blocker


@sandboxed
def test_idle_turns_add_up_across_runs_and_a_reviewer_that_repeats_itself_is_cut_short(machine):
    machine.start()
    with ScriptedModel(
        [Say("Hm."), Call("checkpoint", then="sleep", minutes=0.001)], reviewer=repeats_a_command
    ) as model:
        machine.run(model)
        assert not model.reviews
        model.requests.clear()
        eventually(lambda: machine.kb.state.wake_at <= utc_now())
        model.play([Say("Hm."), ASK])
        machine.run(model)

    assert "added no evidence" in model.requests[1].prompt and len(model.reviews) < 30
    assert "gave no answer" in machine.kb.note("CR001", ChallengeReview).text("Summary")
    assert machine.kb.note("SR001", StrategicReview).decision is None


@pytest.mark.parametrize(
    ("actions", "used", "stuck"),
    [
        ([("command", "make test")] * 13, Usage(), True),
        ([("command", "ls"), ("command", "pwd")] * 7, Usage(), True),
        ([("command", "sleep 30; tail log")] * 50, Usage(), False),
        ([("tool", "read", f'{{"id": "E{n:03d}"}}') for n in range(50)], Usage(), False),
        ([("tool", "observe", f'{{"experiment": "E{n:03d}"}}') for n in range(13)], Usage(), True),
        (
            [a for n in range(50) for a in (("edit", "a.py", f"{n}"), ("command", "make test"))],
            Usage(),
            False,
        ),
        ([], Usage(requests=200), True),
        ([], Usage(requests=30, usd=4.5), True),
        ([], Usage(requests=3, usd=4.5), False),
    ],
)
def test_what_counts_as_stuck_inside_a_turn(actions, used, stuck):
    momentum = Momentum()
    for action in actions:
        momentum.note(Activity(*action))

    assert momentum.stuck(used, Budget()) == stuck
