"""The job that works on a mission: its secrets, its log, and each way that it can end."""

import re
import signal

import pytest

from limina.action.job.listed import listed_secrets
from limina.core.github.location import WORKFLOW_PATH
from limina.core.resources import add_to_workflow
from tests.github.installed import (
    TINY_SETTINGS,
    Worker,
    assert_valid,
    bot_says,
    kb_of,
    open_form,
    sync,
    watchdog,
    work_runs,
)
from tests.terminal import eventually

TUNED = "engine: tuner\nknobs: {value.toml: {value: [10, 11]}}\n" + TINY_SETTINGS


def started(repo, settings):
    issue = open_form(repo, settings=settings)
    sync(repo, issue.number)
    return issue


def test_a_mission_cannot_pick_a_variable_that_the_workflow_does_not_list(repo, tmp_path):
    issue = started(repo, f"{TUNED}secrets: [DEPLOY_KEY]")

    with Worker(work_runs(repo)[0], tmp_path, {"DEPLOY_KEY": "the runner's own"}) as worker:
        assert worker.wait() == "failure"

    assert "needs the secret DEPLOY" in bot_says(issue)[-1] and "limina:failed" in issue.labels
    assert "::error title=Limina::The mission needs the secret" in worker.log and len(work_runs(repo)) == 1


def test_the_jobs_token_is_never_a_listed_secret():
    lines = ["A: ${{ secrets.A }}", "B: ${{ secrets.github_token }}", "C: ${{ github.token }}", "D: plain"]
    lines += ["F: ${{ secrets.F || secrets.GITHUB_TOKEN }}", "G: ${{ secrets.G || github.token }}"]
    lines += ["H: ${{ github['token'] || secrets.H }}", "I: ${{ secrets.I }}:${{ github.token }}"]
    lines += ["J: ${{ secrets.MY_GITHUB_TOKEN }} # not github.token"]
    workflow = "\n".join(["E: ${{ secrets.E }}", "# limina:resources", *lines, "# limina:end"])
    assert listed_secrets(workflow) == ["A", "J"]


def test_a_failing_command_makes_the_job_red_and_its_output_is_only_text(repo, tmp_path):
    repo.commit({WORKFLOW_PATH: add_to_workflow(repo.read(WORKFLOW_PATH), "HF_TOKEN", "secret")})
    repo.commit({"bad.sh": "echo '::add-mask::x'; echo '##[error]x'; echo got $HF_TOKEN; env; exit 3"})
    issue = started(repo, f"{TUNED}setup: sh bad.sh | grep -v ^[A-KM-Z]\nsecrets: [HF_TOKEN]")

    with Worker(work_runs(repo)[0], tmp_path, {"HF_TOKEN": "hush-hush-hush"}) as worker:
        assert worker.wait() == "failure"

    assert "got [redacted]" in bot_says(issue)[-1]
    assert "hush-hush" not in worker.log and "LIMINA_TOKEN" not in worker.log and "##[" not in worker.log
    stop, resume, error = re.findall(r"(?m)^\s*::([\w-]+)", worker.log)
    assert (stop, error) == ("stop-commands", "error") and f"::stop-commands::{resume}" in worker.log


@pytest.mark.timeout(600)
def test_a_job_hands_over_a_lost_one_is_replaced_and_a_cancelled_one_pauses(repo, tmp_path):
    issue = started(
        repo, TUNED.replace("sh score.sh", "if grep -q 11 value.toml; then sleep 600; fi; sh score.sh")
    )

    def holds_the_lease(worker):
        return (lease := kb_of(repo).state.lease) and lease.holder.id == worker.run.id

    with Worker(work_runs(repo)[0], tmp_path, hand_over_minutes=0.12) as worker:
        assert worker.wait() == "success" and "its time was up" in worker.log, worker.log
    with Worker(work_runs(repo)[1], tmp_path) as worker:
        eventually(lambda: holds_the_lease(worker))
    watchdog(repo)
    with Worker(work_runs(repo)[2], tmp_path) as worker:
        eventually(lambda: holds_the_lease(worker))
        worker.process.send_signal(signal.SIGINT)
        assert worker.wait() == "success", worker.log
    worker.run.finish("cancelled")
    watchdog(repo)

    state = kb_of(repo).state
    assert (state.status, state.lease, len(work_runs(repo))) == ("PAUSED", None, 3)
    assert "The job was cancelled" in bot_says(issue)[-1]
    assert_valid(repo)
