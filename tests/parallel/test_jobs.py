"""Real jobs, as processes, that share a mission's measuring through the fake GitHub."""

import pytest

from limina.core.board import board_of
from limina.kb.notes import Experiment, Run
from tests import tiny
from tests.github.installed import (
    TINY_SETTINGS,
    assert_valid,
    install,
    kb_of,
    open_form,
    site_of,
    sync,
    work_runs,
)
from tests.parallel.runners import Runners
from tests.scripted_model import Call, Say, ScriptedModel, Shell
from tests.terminal import KEY, eventually
from tests.trust.test_evaluators import EACH, Provider, judged

pytestmark = pytest.mark.needs("bwrap")

TWO_VALUES = {
    "a": "1\n",
    "b": "1\n",
    "score.sh": 'echo "METRIC score=$(( $(cat a) + $(cat b) ))"; test "$(cat b)" = 1 || sleep 1\n',
}
SETTINGS = "measure: sh score.sh\ngoal: maximize score\neditable: [a, b]\ndeterministic: true\n"
TUNED = "engine: tuner\nknobs: {value.toml: {value: [10, 11]}}\nparallel: 3\ntarget: 11\n"


def started(repo, settings):
    issue = open_form(repo, settings=settings)
    sync(repo, issue.number)
    return issue


def finished(runners):
    def done():
        return all(run.status == "completed" for run in work_runs(runners.repo)[: runners.limit])

    eventually(done, timeout=200)
    assert kb_of(runners.repo).state.status == "COMPLETE", runners.logs
    assert "Traceback" not in runners.logs, runners.logs
    assert_valid(runners.repo)
    return kb_of(runners.repo)


def test_the_agent_goes_on_and_a_win_over_an_outdated_champion_is_measured_again(github, tmp_path):
    repo, told = install(github, TWO_VALUES), {}
    store = site_of(repo).store(1)

    def on_the_branch():
        store.refresh()
        return store.read()

    def researcher(request):
        def submit(edit):
            yield Shell(edit)
            return (yield Call("experiment", hypothesis="H001", title=edit)).result_json

        yield Call("hypothesize", **tiny.IDEA)
        told["first"] = yield from submit("echo 5 > b")
        told["workspace"] = (yield Shell("cat a b | tr '\\n' +")).result
        yield from submit("echo 3 > a")
        runners.limit = 100
        # It does not wait, and is editing the file that is about to win.
        yield Shell("echo 0 > a")
        eventually(lambda: on_the_branch().note("E002", Experiment).finished, timeout=100)
        told["clash"] = (yield Call("experiment", hypothesis="H001", title="Less")).result
        yield Shell("git checkout -q a")
        for name in ("E001", "E003"):
            told[name] = (yield Call("wait", id=name)).result_json
        told["caught up"] = (yield Shell("cat a b | tr '\\n' +")).result
        yield Call("checkpoint", then="finish", text="Both help.")
        yield Say("Done.")

    with ScriptedModel(researcher, key=KEY) as model:
        started(repo, f"{SETTINGS}engine: codex\nparallel: 3")
        env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{model.url}/v1"}
        with Runners(repo, tmp_path, env, limit=1) as runners:
            kb = finished(runners)

    assert told["first"]["verdict"] is None and "1+1+" in told["workspace"]
    assert "A win has changed what you are editing: a." in told["clash"]
    assert (told["E001"]["verdict"], told["E003"]["verdict"]) == ("INCONCLUSIVE", "WIN")
    assert "measured again as E003" in told["E001"]["reason"] and "3+5+" in told["caught up"]
    assert (kb.state.standing.baseline, kb.state.standing.best, kb.state.spend.experiments) == (2, 8, 2)
    assert len(runners.measuring) == 2 and kb.state.crew == board_of(kb).jobs == []


def test_a_lost_jobs_pairs_are_run_again_on_their_seeds_and_its_minutes_count(github, tmp_path):
    slow = {"score.sh": f"grep -q 10 value.toml || sleep 0.5; {tiny.FILES['score.sh']}"}
    repo = install(github, tiny.FILES | slow)
    started(repo, f"measure: sh score.sh\ngoal: maximize score\n{TUNED}")
    store = site_of(repo).store(1)

    def claimed_by_the_first_job():
        store.refresh()
        return [order for _, order in board_of(store.read()).claimed() if order.lane == "job 1"]

    with Runners(repo, tmp_path) as runners:
        eventually(claimed_by_the_first_job, timeout=100)
        runners.measuring[0].process.kill()
        eventually(lambda: runners.measuring[0].run.status == "completed")
        lost = claimed_by_the_first_job()
        kb = finished(runners)

    record = kb.measurement("E001").model_dump_json() + kb.text("research/data/E001/confirmation.json")
    assert all(str(order.seed) in record for order in lost if order.stage != "audit")
    assert kb.state.outcome == "target_met"
    assert any("Measuring job 1 was lost" in event.text for event in kb.events())
    [own] = [event.at for event in kb.events() if event.kind == "run_started"]
    assert kb.state.spend.seconds > 1.3 * (kb.state.updated - own).total_seconds()


def test_with_no_other_runner_free_the_missions_own_job_measures_alone(repo, tmp_path):
    started(repo, f"{TINY_SETTINGS}{TUNED}")

    with Runners(repo, tmp_path, limit=1) as runners:
        assert finished(runners).state.outcome == "target_met"
    with Runners(repo, tmp_path) as late:
        eventually(lambda: all(run.conclusion == "success" for run in work_runs(repo)))

    assert len(late.measuring) == 2 and "progress:" not in late.logs
    assert kb_of(repo).state.crew == board_of(kb_of(repo)).jobs == []


def test_an_evaluators_calls_from_every_job_are_charged_to_the_one_budget(github, tmp_path):
    repo = install(github, judged())
    settings = "measure: sh judge.sh 1; sleep 0.2\ngoal: maximize score\nsecrets: [OPENAI_API_KEY]\n"
    started(repo, f"{settings}price: {{input: 0, output: 10}}\n{TUNED}")

    with Provider([]) as model:
        env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{model.url}/v1"}
        with Runners(repo, tmp_path, env) as runners:
            kb = finished(runners)

    assert kb.note("R001", Run).usage.requests < model.marks - 3
    assert kb.state.spend.usd == pytest.approx(EACH * model.marks, abs=3 * EACH)
    assert runners.measuring[0].run.inputs["withhold"].split() == [
        "LIMINA_STATE_KEY",
        "ANTHROPIC_API_KEY",
        "CLAUDE_CODE_OAUTH_TOKEN",
    ]
