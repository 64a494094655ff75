"""GitHub's outages, refusals and signals delay a mission or are explained, and never end it."""

import math
import signal
import sys
from datetime import timedelta

import pytest

from limina.action.engines.protocol import EngineFailure
from limina.action.job import work as work_module
from limina.action.job.engines import install_engine
from limina.action.job.listed import usable_time
from limina.action.options import RunOptions
from limina.action.supervisor.run import Run, is_transient
from limina.core.git import GitError
from limina.core.github.errors import Forbidden, Unavailable, Uncertain
from limina.core.github.location import WATCHDOG
from limina.core.github.sync import notices
from tests import tiny
from tests.github.installed import (
    bot_says,
    kb_of,
    on_comment,
    open_form,
    sync,
    watchdog,
    work_here,
    work_runs,
)
from tests.github.test_job import TUNED, started
from tests.github.test_scheduling import rest


def test_a_job_sits_out_an_outage_of_minutes(github, repo):
    open_form(repo)
    github.traffic.fail("issues/get", times=12)
    on_comment(repo)
    assert len(work_runs(repo)) == 1


def test_the_watchdog_makes_up_for_an_editors_lost_start_and_no_stranger_switches_it_on(github, repo):
    watchdog(repo)
    issue = repo.open_issue("Raise the score", tiny.mission_text())
    issue.comment("/limina start", by="mallory")
    on_comment(repo, by="mallory")
    assert repo.workflows.disabled == {WATCHDOG}

    issue.comment("/limina start")
    github.traffic.fail("issues/get", times=math.inf)
    with pytest.raises(Unavailable):
        on_comment(repo)
    github.traffic.heal()
    assert (watchdog(repo), len(work_runs(repo)), bot_says(issue)) == ([], 1, [])

    rest(repo, then="ask", text="Which one?")
    github.advance(8 * 86400)
    issue.comment("Hello", by="mallory")
    watchdog(repo)
    assert repo.workflows.disabled == {WATCHDOG}


def test_a_refused_first_push_is_explained_once_and_a_throttled_one_is_not(github, repo):
    throttled, issue = open_form(repo), open_form(repo)
    github.traffic.throttle("git/push", times=2)
    sync(repo)
    assert (bot_says(throttled), len(work_runs(repo))) == ([], 1)

    github.traffic.fail("git/push", status=403, times=math.inf)
    for _ in range(2):
        with pytest.raises(GitError):
            sync(repo, 2)
    [said] = bot_says(issue)
    assert "no ruleset may protect limina/2/kb" in said


def test_a_locked_issue_keeps_its_label_and_status_and_gets_its_comments_later(repo):
    issue = started(repo, TUNED)
    issue.locked = True
    rest(repo, then="ask", text="Which one?")
    [status] = issue.comments
    assert "limina:waiting" in issue.labels and "Which one?" in status.body

    issue.locked = False
    sync(repo)
    assert ["Which one?" in text for text in bot_says(issue)] == [True]


@pytest.mark.parametrize(
    "error", [Unavailable("502"), Uncertain("No answer"), GitError("A secondary rate limit: 403")]
)
def test_a_passing_fault_in_a_run_is_tried_again(repo, monkeypatch, error):
    def fail(*_):
        raise error

    started(repo, TUNED)
    monkeypatch.setattr("limina.action.supervisor.run.open_equipment", fail)
    monkeypatch.setattr(work_module, "SHORT_WAIT", timedelta())
    with pytest.raises(work_module.RunFailed):
        work_here(work_runs(repo)[0])
    assert (kb_of(repo).state.status, kb_of(repo).state.waiting_for) == ("WAITING", "retry")


def test_a_failed_download_of_the_engine_is_passing(tmp_path, monkeypatch):
    (tmp_path / "work.installed").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr("limina.action.locks.INSTALLER", tmp_path / "missing.sh")
    with pytest.raises(EngineFailure, match="Could not install") as raised:
        install_engine("codex", RunOptions({}))
    assert is_transient(raised.value)


def test_an_error_from_the_final_publish_leaves_the_mission_to_the_next_job(github, repo, monkeypatch):
    def run_mission(host, mission, options):
        with Run(host, mission, options).leased():
            github.traffic.fail("issues/list-labels-for-repo", status=403, times=math.inf)
            issue.labels.remove("limina:running")

    issue = started(repo, TUNED)
    monkeypatch.setattr(work_module, "run_mission", run_mission)
    with pytest.raises(Forbidden):
        work_here(work_runs(repo)[0])
    assert (kb_of(repo).state.status, len(work_runs(repo))) == ("RUNNING", 2)


@pytest.mark.parametrize(
    ("minutes_of_set_up", "conclusion", "status", "jobs"),
    [(0, "cancelled", "PAUSED", 1), (0, "failure", "RUNNING", 2), (359, "cancelled", "RUNNING", 2)],
    ids=["a person's cancel", "a runner's shutdown", "a time-out"],
)
def test_only_a_persons_cancel_pauses(github, repo, monkeypatch, minutes_of_set_up, conclusion, status, jobs):
    def run_mission(host, mission, options):
        assert options.deadline == run.started_at + timedelta(minutes=330)
        signal.raise_signal(signal.SIGINT)

    issue = started(repo, TUNED)
    [run] = work_runs(repo)
    github.advance(3600)  # in the queue
    run.start()
    github.advance(minutes_of_set_up * 60)
    monkeypatch.setattr(work_module, "run_mission", run_mission)
    work_here(run, hand_over_minutes=1000)
    run.finish(conclusion)
    watchdog(repo)

    assert (kb_of(repo).state.status, len(work_runs(repo))) == (status, jobs)
    assert bot_says(issue) == [notices.CANCELLED] * (status == "PAUSED")


@pytest.mark.parametrize(
    ("job", "usable"),
    [
        ("{timeout-minutes: 60}", timedelta(minutes=55)),
        ("{}", timedelta(minutes=330)),
        ("{timeout-minutes: '${{ vars.MINUTES }}'}", timedelta.max),
    ],
)
def test_a_job_hands_over_before_its_own_time_out(job, usable):
    assert usable_time(f"jobs: {{work: {job}}}", "work") == usable
