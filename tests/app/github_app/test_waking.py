"""Missions go on, whether the App hears of everything, of nothing, or is down."""

from datetime import timedelta

import pytest

from limina.app.github_app.cover import VARIABLE
from limina.core.github.sync.record import ledger_of
from limina.core.github.sync.schedule import EndAttempt, ensure_job
from limina.core.lease import HARNESS
from limina.core.lifecycle import move
from limina.core.operations.runs import TakeLease
from limina.core.store.command import Command
from limina.kb.leases import Holder
from tests.app.github_app.served import running, settle, syncs
from tests.fake_github.act import Act
from tests.github.installed import (
    ACTION,
    assert_valid,
    bot_says,
    form,
    kb_of,
    open_form,
    site_of,
    sync,
    watchdog,
    work_runs,
)
from tests.terminal import eventually


def status_comments(issue):
    return [comment for comment in issue.comments if comment.body.startswith("<!-- limina:status")]


def test_a_burst_is_a_few_syncs_and_other_talk_is_none(github, app, repo):
    with running(app):
        issue, other = open_form(repo), repo.open_issue("A bug")
        settle(app)
        before = syncs()
        other.comment("See src/limina and /usr/local.")
        issue.comment("/limina stop", by="dependabot[bot]")
        settle(app)
        assert syncs() == before

        comments = [issue.comment(f"Idea {number}") for number in range(12)]
        settle(app)

    assert syncs() - before <= 4 and all(comment.reactions == ["eyes"] for comment in comments)
    assert len(kb_of(repo).state.pending) == 12 and len(work_runs(repo)) == 1


def test_a_sweep_finds_what_happened_in_days_of_downtime(github, app, repo):
    with running(app):
        resting = open_form(repo)
        resting.comment("/limina pause")
        settle(app)
    missed = resting.comment("/limina resume")
    plain = repo.open_issue("Raise the score", form(), by="mallory")
    plain.comment("/limina start")
    github.advance(9 * 86400)

    with running(app):
        assert missed.reactions == ["eyes"] and "limina:running" in resting.labels
        assert any("/limina approve" in comment.body for comment in plain.comments)


def test_a_dead_job_is_replaced_at_once_and_a_sleeper_is_woken_on_time(github, app, repo):
    class Sleep:
        def apply(self, kb):
            move(kb, "wait", "Asleep.")
            kb.state.wake_at = kb.now + timedelta(seconds=2)
            return EndAttempt(ledger_of(kb).attempt.title).apply(kb)

    with running(app):
        open_form(repo)
        settle(app)
        work_runs(repo)[0].finish("failure")
        eventually(lambda: len(work_runs(repo)) == 2)
        settle(app)

        (store := site_of(repo).store(1)).execute(Command(Sleep(), HARNESS))
        work_runs(repo)[1].finish()
        eventually(lambda: len(work_runs(repo)) == 3)

    assert work_runs(repo)[2].created_at >= store.read().state.wake_at
    assert_valid(repo)


def test_the_lease_of_a_replica_that_died_is_taken_when_it_runs_out(github, app, repo):
    issue = open_form(repo)
    sync(repo)
    dead = TakeLease(
        Holder(kind="process", place=app.login, id=1, start=0), github.now() + timedelta(seconds=2)
    )
    site_of(repo).store(1).execute(Command(dead, HARNESS))
    issue.comment("/limina pause")

    with running(app):
        eventually(lambda: "limina:paused" in issue.labels)


def test_with_the_app_down_the_watchdog_goes_on_and_keeps_the_apps_comments(github, app, repo):
    with running(app):
        issue = open_form(repo)
        issue.comment("/limina status")
        settle(app)
    [status], said = status_comments(issue), list(issue.comments)
    assert status.author == app.login and "limina-watchdog.yml" not in repo.workflows.disabled
    work_runs(repo)[0].finish("failure")
    comment = issue.comment("Try a larger value.")

    assert watchdog(repo) == []

    assert comment.reactions == ["eyes"] and len(work_runs(repo)) == 2
    assert status_comments(issue) == [status]
    assert not {each.body for each in said} & {each.body for each in issue.comments[len(said) :]}


def test_a_job_that_cannot_publish_is_not_started_for_ever(repo):
    (issue := open_form(repo)).comment("/limina pause")
    sync(repo)
    site = site_of(repo)

    for _ in range(5):
        ensure_job(site.repository, site.store(1), even_at_rest=True)
        work_runs(repo)[-1].finish("failure")
    sync(repo)

    assert len(work_runs(repo)) == 3 and "could not publish the findings" in bot_says(issue)[-1]


def test_an_outage_at_github_delays_a_comment_and_does_not_lose_it(github, app, repo):
    with running(app):
        github.traffic.fail("issues/get", status=403)
        issue = open_form(repo)
        eventually(lambda: "limina:running" in issue.labels)


@pytest.mark.needs("act")
def test_a_comment_starts_no_job_until_the_apps_cover_runs_out(github, app, repo, tmp_path):
    (action := tmp_path / "action").mkdir()
    (action / "action.yml").write_text("runs: {using: composite, steps: [{run: 'true', shell: bash}]}")
    issue = repo.open_issue("A bug")

    def job_for_a_comment():
        issue.comment("/limina help")
        with Act(repo, tmp_path / "runs", actions={ACTION: action}) as act:
            [job] = act.run(repo.take_events()[-1])
        return job.conclusion

    assert job_for_a_comment() == "success"
    with running(app):
        open_form(repo)
        eventually(lambda: VARIABLE in repo.variables)
    assert job_for_a_comment() == "skipped"
    github.advance(2 * 3600 + 1)
    assert job_for_a_comment() == "success"
