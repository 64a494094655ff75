import pytest

from limina.core.operations.challenges import MAX_SECTION, decision_in, read_review
from limina.kb.notes import ChallengeReview, Literature, Run
from tests import tiny
from tests.long_missions.machine import ASK, Machine, trial
from tests.scripted_model import Call, Fail, Say, ScriptedModel, Shell, Stall
from tests.terminal import ENGINES, eventually

sandboxed = pytest.mark.needs("bwrap")
FINISH = Call("checkpoint", then="finish", text="Eleven holds.")


@sandboxed
@pytest.mark.parametrize("engine", ENGINES)
def test_a_win_is_challenged_by_a_fresh_conversation_that_changes_nothing(tmp_path, engine):
    machine = Machine(tmp_path, TOKEN="canary-7f3a9c2e51d84b60")
    machine.start(engine, secrets="[TOKEN]", hidden="answers.txt")
    reviewer = [
        Shell(f'cat value.toml; ls; echo "token: $TOKEN."; {tiny.set_value(0)}'),
        Call("hypothesize", **tiny.IDEA),
        Call("read", id="F001"),
        Say("## Summary\n\nIt only edits the score.\n\n## Critical Issues\n\n- It fits the evaluator."),
    ]
    source = Call("note", kind="literature", title="Counting", text="See https://example.org/counting.")
    script = [Shell("echo musing-$((6 * 7))"), source, *trial(1, 11), Shell("cat value.toml"), FINISH]
    with ScriptedModel(script, reviewer=reviewer) as model:
        machine.run(model)

    kb, last = machine.kb, model.reviews[-1]
    assert "+value = 11" in model.reviews[0].prompt and "musing" not in last.text
    assert last.results[0].split() == ["value", "=", "11", "score.sh", "value.toml", "token:", "."]
    assert kb.state.counts["H"] == 1 and last.result_json["title"] == "Tried 11"
    [review] = kb.all(ChallengeReview)
    assert (review.target_id, review.text("Critical Issues")) == ("E001", "- It fits the evaluator.")
    assert "It fits the evaluator." in model.requests[6].result_json["review"]
    assert model.requests[7].result.strip() == "value = 11"
    assert kb.note("R001", Run).usage.requests == len(model.requests) + len(model.reviews)
    assert kb.note("L001", Literature).text("Source") == "- https://example.org/counting"
    report = kb.text("reports/REPORT.md")
    assert all(text in report for text in ("> Eleven holds.", "[E001]", "It fits the evaluator.", "[L001]"))
    machine.assert_valid()


@sandboxed
def test_a_review_that_fails_loses_no_win_and_guidance_overtakes_the_next_try(machine):
    machine.start()
    reviewer = [Fail(400), Stall(600)]
    with ScriptedModel([*trial(1, 11), ASK], reviewer=reviewer) as model:
        machine.run(model)
        assert [win.experiment for win in machine.kb.state.wins] == ["E001"]
        assert "The review of E001 failed" in machine.events("warning")[-1]

        machine.steer("Carry on.")
        model.play([Call("checkpoint"), Call("checkpoint"), FINISH])
        with machine.running(model) as run:
            eventually(lambda: len(model.reviews) == 2)
            machine.steer("Finish now.")
            run.result(60)

    assert machine.kb.state.status == "COMPLETE" and not machine.kb.state.pending
    assert [review.target_id for review in machine.kb.all(ChallengeReview)] == ["E001"]


@pytest.mark.parametrize(
    "answer",
    [
        "## Summary\n\nFine.\n\n## Critical Issues\n\nNone.",
        "Here it is.\r\n### summary\r\nFine.\r\n### Critical issues:\r\nNone.",
        "**Summary**: Fine.\n\n**Critical Issues:** None.",
        "1. Summary: Fine.\n2. **Critical Issues**\nNone.",
        "Fine.\n\n# Critical Issues\nNone.",
    ],
)
def test_a_review_is_read_however_its_headings_are_written(answer):
    assert read_review(answer) == {"Summary": "Fine.", "Critical Issues": "None."}


def test_a_long_review_is_cut_with_a_marker():
    assert read_review("x" * 10**6)["Summary"] == "x" * MAX_SECTION + "\n\n[The rest is cut.]"


@pytest.mark.parametrize(
    ("text", "decision"),
    [("**Pivot** to caching.", "pivot"), ("Decision: stop", "stop"), ("Do not stop.", None)],
)
def test_the_decision_is_the_opening_word(text, decision):
    assert decision_in(text) == decision
