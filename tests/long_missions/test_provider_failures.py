from datetime import timedelta

import pytest

from limina.action.options import RunOptions
from limina.action.supervisor.local import work
from limina.action.supervisor.run import RunFailed
from limina.core.operations.control import Control, Fail, Wake
from limina.core.operations.runs import LeaseHeld
from limina.kb.errors import BadInput
from limina.kb.notes import Run
from tests import scripted_model
from tests.long_missions.machine import provider, trial
from tests.scripted_model import Say, ScriptedModel, Stall
from tests.terminal import KEY, eventually

sandboxed = pytest.mark.needs("bwrap")


@sandboxed
def test_an_outage_becomes_separate_attempts_and_evidence_in_between_starts_the_count_again(machine):
    machine.start().do(Fail("An earlier outage.", transient=True, delays=(0,)))
    with ScriptedModel(trial(1, 9), then=scripted_model.Fail(503)) as model:
        work(
            machine.project,
            1,
            RunOptions(machine.environ | provider(model) | {"LIMINA_RETRY_SECONDS": "0.5"}),
        )

    runs = machine.kb.all(Run)
    assert [(run.attempt, run.turns) for run in runs] == [(2, 1), (2, 1)]
    assert all(run.ending.startswith("failed: OpenAI is busy") for run in runs)
    assert machine.events("waiting_for_retry")[-1].endswith("Trying again in 0.5 seconds.")
    assert machine.kb.state.status == "FAILED"


@sandboxed
def test_a_bad_key_fails_at_once_with_the_fix_and_guidance_stays_pending(machine):
    machine.start().steer("Mind the tests.")
    with ScriptedModel(key=KEY) as model, pytest.raises(RunFailed, match="Renew OPENAI_API_KEY"):
        machine.run(model, key="a-key-that-was-revoked-0123456789")

    state = machine.kb.state
    assert (state.status, state.wake_at, state.pending, state.lease) == ("FAILED", None, ["G001"], None)
    assert "Renew OPENAI_API_KEY" in machine.kb.active.blocker


@sandboxed
def test_a_run_whose_time_is_up_before_the_model_ever_answered_is_not_green(machine):
    machine.start()
    store = machine.project.store(1)
    with ScriptedModel(then=Stall(600)) as model:
        with machine.running(model):
            eventually(lambda: model.requests)
        model.requests.clear()
        deadline = store.clock() + timedelta(hours=1)
        with machine.running(model, deadline=deadline) as run:
            eventually(lambda: model.requests)
            # Having no credential, this one must not fail the mission under the other.
            with pytest.raises(LeaseHeld):
                machine.run()
            store.clock = lambda: deadline
            with pytest.raises(RunFailed, match="before the agent or the referee had done anything"):
                run.result(60)

    assert machine.kb.state.waiting_for == "retry"


@sandboxed
def test_a_run_in_which_the_model_answers_with_nothing_is_not_green(machine):
    machine.start()
    with ScriptedModel(then=Say("")) as model, pytest.raises(RunFailed, match="said and did nothing"):
        machine.run(model)


def test_a_key_that_has_gone_when_a_retry_is_due_fails_the_mission(machine):
    machine.start().do(Fail("An outage.", transient=True, delays=(0,)))

    work(machine.project, 1, RunOptions(machine.environ))

    assert machine.kb.state.status == "FAILED" and "OPENAI_API_KEY" in machine.kb.active.blocker


def test_the_usual_retries_wait_30_120_and_600_seconds_and_resume_starts_them_again(machine):
    store = machine.start().project.store(1)
    for seconds in (30, 120, 600):
        machine.do(Fail("Busy.", transient=True))
        wake_at = machine.kb.state.wake_at
        assert (wake_at - machine.kb.state.updated).seconds == seconds
        store.clock = lambda wake_at=wake_at: wake_at
        machine.do(Wake())
    assert machine.do(Fail("Busy.", transient=True))["status"] == "FAILED"
    machine.do(Control("resume"))
    assert machine.do(Fail("Busy.", transient=True))["status"] == "WAITING"


@pytest.mark.parametrize(("text", "delays"), [("", (30, 120, 600)), ("5, 10 0.5", (5, 10, 0.5))])
def test_retry_delays_come_from_the_variable_unless_given(text, delays):
    environ = {"LIMINA_RETRY_SECONDS": text}
    assert RunOptions(environ).retry_delays() == delays
    assert RunOptions(environ, retry_seconds=()).retry_delays() == ()


@pytest.mark.parametrize("text", ["soon", "-1", "nan", "1e99", "1," * 21])
def test_retry_delays_that_are_no_seconds_are_refused(text):
    with pytest.raises(BadInput, match="LIMINA_RETRY_SECONDS"):
        RunOptions({"LIMINA_RETRY_SECONDS": text}).retry_delays()
