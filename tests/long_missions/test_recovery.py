import signal
from datetime import UTC, datetime

import pytest

from limina.action.supervisor.watch import Ending
from limina.core.operations.control import Control
from limina.core.operations.runs import TakeLease
from limina.core.store.command import LeaseLost
from limina.core.store.store import BranchRewritten
from limina.kb.notes import Experiment, Guidance, Run
from tests import tiny
from tests.github import installed
from tests.long_missions.machine import ASK, Machine, provider, trial
from tests.repositories import git
from tests.scripted_model import Call, ScriptedModel, Shell, Stall
from tests.terminal import eventually

pytestmark = pytest.mark.needs("bwrap")
SLOW = {"measure": "if grep -q 11 value.toml; then sleep 1; fi; sh score.sh"}
STALLING = [Shell("echo musing-$((6 * 7))"), Stall(600)]


def test_after_a_kill_the_next_run_delivers_the_guidance_and_finishes_the_experiment(terminal):
    terminal.create(tiny.files(**SLOW), "codex")
    with ScriptedModel(trial(1, 11)) as model:
        terminal.use_model(model)
        killed = terminal.spawn("run", 1)
        eventually(lambda: terminal.kb().state.measuring)
        killed.kill()
        killed.wait()
        machine = Machine(terminal.folder)
        machine.steer("Mind the tests.")
        model.play([Call("wait", id="E001"), Shell("git status --short; cat value.toml"), ASK])
        machine.run(model)

    assert model.wait_for("Mind the tests.") and machine.kb.note("G001", Guidance).status == "acknowledged"
    assert [note.verdict for note in machine.kb.all(Experiment)] == ["WIN"]
    assert model.wait_for(lambda request: request.result.strip() == "value = 11", timeout=0)
    assert machine.kb.note("R001", Run).ending.startswith("lost")
    machine.assert_valid()


def test_pause_interrupts_and_resume_goes_on_with_the_same_conversation(machine):
    machine.start()
    with ScriptedModel(STALLING, then=Stall(600)) as model:
        with machine.running(model) as run:
            model.wait_for("musing-42")
            machine.steer("Mind the tests.")
            model.wait_for("Mind the tests.")
            machine.do(Control("pause"))
            assert run.result(60) == Ending.AT_REST
        # The request went out, but the model never answered it.
        assert machine.kb.state.pending == ["G001"]
        machine.do(Control("resume"))
        model.requests.clear()
        model.play([ASK])
        machine.run(model)

    assert "musing-42" in model.requests[0].text and "Mind the tests." in model.requests[0].prompt
    assert machine.kb.active.blocker == "What next?" and not machine.kb.state.pending


def take_over(machine):
    machine.do(TakeLease(machine.project.holder(), datetime(2100, 1, 1, tzinfo=UTC), dead_epoch=1))


@pytest.mark.parametrize(
    ("meddle", "error", "words"),
    [
        (take_over, LeaseLost, "writes nothing more"),
        (lambda machine: git(machine.directory, "branch", "-D", "limina/1/kb"), BranchRewritten, "deleted"),
        (
            lambda machine: git(machine.directory, "branch", "-f", "limina/1/kb", "limina/1/kb~2"),
            BranchRewritten,
            "rewound",
        ),
    ],
    ids=["taken over", "deleted", "rewound"],
)
def test_a_run_whose_branch_is_no_longer_its_own_says_so_and_leaves_it(machine, meddle, error, words):
    machine.start("tuner", knobs='{"value.toml": {value: [10, 11]}}', measure="sleep 0.3; sh score.sh")
    with machine.running() as run:
        eventually(lambda: machine.events("checkpoint"))
        meddle(machine)
        refs = git(machine.directory, "for-each-ref")
        with pytest.raises(error, match=words):
            run.result(60)

    assert git(machine.directory, "for-each-ref") == refs


@pytest.fixture
def repo(github):
    repo = installed.install(github)
    installed.open_form(repo, Engine="codex")
    installed.sync(repo)
    return repo


def job(repo, tmp_path, model):
    return installed.Worker(installed.work_runs(repo)[-1], tmp_path, provider(model))


def test_a_cancelled_job_saves_through_a_failed_push_and_the_next_one_resumes(repo, tmp_path):
    with ScriptedModel(STALLING) as model:
        with job(repo, tmp_path, model) as first:
            model.wait_for("musing-42")
            repo.github.traffic.fail("git/push", after=True, times=3)
            first.process.send_signal(signal.SIGINT)
            first.wait()
        repo.issues[0].comment("/limina resume", by="alice")
        installed.sync(repo)
        model.requests.clear()
        model.play([Stall(600)])
        with job(repo, tmp_path, model):
            assert "musing-42" in model.wait_for("Go on with the mission").text

    assert installed.kb_of(repo).note("R001", Run).ending == "interrupted"
    assert git(repo.git.directory, "rev-list", "--count", "refs/limina/1/state") == "1"


@pytest.mark.parametrize("how", ["deleted", "rewound"])
def test_a_job_whose_branch_is_deleted_or_rewound_on_github_fails_and_leaves_it(repo, tmp_path, how):
    def researcher(request):
        change = ["-d", ref] if how == "deleted" else [ref, f"{ref}~2"]
        with repo.github.lock:
            git(repo.git.directory, "update-ref", *change)
            left.append(repo.git.refs())
        yield Call("hypothesize", **tiny.IDEA)

    ref, left = "refs/heads/limina/1/kb", []
    with ScriptedModel(researcher) as model, job(repo, tmp_path, model) as worker:
        assert worker.wait() == "failure"

    assert f"limina/1/kb was {how}" in worker.log
    assert [repo.git.refs()] == left
