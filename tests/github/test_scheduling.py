"""Jobs are asked for once, replaced when they are lost, and not paid for when nothing is due."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from limina.core.github.location import WATCHDOG
from limina.core.github.sync.live import LiveSync
from limina.core.github.sync.mission import MissionSync
from limina.core.github.sync.schedule import EndAttempt
from limina.core.github.sync.watchdog import candidates, sweep
from limina.core.lease import lease_for
from limina.core.operations.control import Checkpoint
from limina.core.operations.guidance import Steer
from limina.core.operations.runs import TakeLease
from limina.core.store.command import Command
from limina.core.store.pace import BURST, Pace
from limina.kb.leases import Holder
from tests.github.installed import bot_says, in_a_job, kb_of, open_form, site_of, sync, watchdog, work_runs

APP = Holder(kind="process", place="app", id=1, start=0)


def rest(repo, **checkpoint):
    """What the newest job leaves when its agent asks or sleeps."""
    run, store = work_runs(repo)[-1], site_of(repo).store(1)
    for operation in (Checkpoint(**checkpoint), EndAttempt(run.inputs["job"])):
        store.execute(Command(operation, "limina"))
    run.finish()
    sync(repo)


def test_the_watchdog_replaces_lost_jobs_then_gives_up_and_switches_itself_off(repo):
    watchdog(repo)
    assert repo.workflows.disabled == {WATCHDOG}
    issue = open_form(repo)
    sync(repo)
    watchdog(repo)
    assert (len(work_runs(repo)), repo.workflows.disabled) == (1, set())

    for _ in range(4):
        work_runs(repo)[-1].finish("failure")
        assert watchdog(repo) == []

    assert [run.title for run in work_runs(repo)] == [f"Mission 1, job {n}" for n in (1, 2, 3, 4)]
    assert f"run {work_runs(repo)[-1].id} ended early" in bot_says(issue)[-1]
    assert (kb_of(repo).state.status, repo.workflows.disabled) == ("FAILED", {WATCHDOG})


def test_a_sleeping_mission_is_woken_and_a_forgotten_question_stops_costing_minutes(github, repo):
    issue = open_form(repo)
    sync(repo)
    rest(repo, then="sleep", minutes=60)
    watchdog(repo)
    assert len(work_runs(repo)) == 1
    github.advance(3601)
    watchdog(repo)
    assert len(work_runs(repo)) == 2

    rest(repo, then="ask", text="Which one?")
    github.advance(8 * 86400)
    watchdog(repo)
    assert repo.workflows.disabled == {WATCHDOG}
    issue.comment("The first.")
    sync(repo)
    assert (len(work_runs(repo)), repo.workflows.disabled) == (3, set())


def test_a_mission_that_was_resumed_on_a_closed_issue_wakes_from_the_longest_sleep(github, repo):
    (issue := open_form(repo)).close()
    github.advance(5)
    issue.comment("/limina resume")
    sync(repo)
    rest(repo, then="sleep", minutes=7 * 24 * 60)
    github.advance(7 * 86400 + 60)
    watchdog(repo)
    assert (len(work_runs(repo)), repo.workflows.disabled) == (2, set())


def test_the_watchdog_fetches_no_mission_that_has_long_rested_until_its_pull_request_changes(github, repo):
    open_form(repo).comment("/limina pause")
    sync(repo)
    github.advance(8 * 86400)
    before = github.traffic.count("git/fetch")
    in_a_job(repo, sweep)
    assert github.traffic.count("git/fetch") == before

    repo.commit({"a": "1"}, branch="limina/1/findings")
    repo.open_pull("limina/1/findings")
    assert candidates(repo.client(), github.now()) == {1: True}


def test_a_dispatch_whose_answer_is_lost_is_not_repeated_and_a_refused_one_says_why(github, repo):
    open_form(repo)
    github.traffic.fail("actions/create-workflow-dispatch", after=True)
    sync(repo)
    assert len(work_runs(repo)) == 1

    issue = open_form(repo)
    repo.workflows.disabled.add("limina.yml")
    sync(repo, 2)
    assert kb_of(repo, 2).state.status == "FAILED" and "disabled workflow" in bot_says(issue)[-1]


def test_a_job_at_work_is_not_looked_for_in_the_list_of_runs_and_outwaits_a_lagging_comment(github, repo):
    issue = open_form(repo)
    sync(repo)
    site, [run] = site_of(repo), work_runs(repo)
    holder, seconds = Holder(kind="actions", place=repo.name, id=run.id, start=1), iter(range(100))
    lease_for(site.store(1), TakeLease(holder, github.now() + timedelta(hours=6)), site.is_alive)
    lists = github.traffic.count("actions/list-workflow-runs")
    sync(repo)
    assert github.traffic.count("actions/list-workflow-runs") == lists

    live = LiveSync(MissionSync(site, 1, holder), Pace(threading.Event()), lambda: next(seconds))
    live.intake()
    comment = issue.comment("Try B")
    github.traffic.before("issues/list-comments", issue.comments.pop)
    live.intake()
    issue.comments.append(comment)
    live.intake()
    assert site.store(1).read().state.pending == ["G001"]


def test_an_app_syncs_with_its_own_token_and_fetches_no_code(github, repo):
    issue = open_form(repo)
    rights = dict.fromkeys(("actions", "contents", "issues", "pull-requests"), "write")
    site = site_of(repo, github.token("limina[bot]", permissions=rights, repository=repo))

    for _ in range(2):
        MissionSync(site, 1, APP, app="limina[bot]").sync()

    assert [comment.author for comment in issue.comments] == ["limina[bot]"]
    assert len(work_runs(repo)) == 1 and not (site.cache / "code.git").exists()


def test_a_busy_run_waits_its_turn_to_push_and_guidance_never_does(github, repo):
    open_form(repo)
    sync(repo)
    store, seconds = site_of(repo).store(1), [0]
    epoch = lease_for(store, TakeLease(APP, store.clock() + timedelta(hours=1)), lambda holder: False)
    store.pace = Pace(hurry := threading.Event(), lambda: seconds[0])
    for _ in range(BURST):
        store.pace.spend()
    before = github.traffic.pushes

    with ThreadPoolExecutor() as pool:
        try:
            first = pool.submit(store.execute, Command(Checkpoint(next_step="One"), "agent", epoch=epoch))
            assert not threading.Event().wait(0.3) and not first.done()
            seconds[0] += 13
            first.result(30)
            second = pool.submit(store.execute, Command(Checkpoint(next_step="Two"), "agent", epoch=epoch))
            assert not threading.Event().wait(0.3) and not second.done()
            store.execute(Command(Steer("Try B"), "bob"))
            second.result(30)
        finally:
            hurry.set()

    assert github.traffic.pushes - before == 2
