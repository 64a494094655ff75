"""A mission's issue, on the fake GitHub, over a real branch."""

from contextlib import suppress

import pytest

from limina.core.git import Git
from limina.core.github.errors import GitHubError
from limina.core.github.issue_page import STATUS_LABELS, IssuePage
from limina.core.github.models import ACTIONS_BOT
from limina.core.operations.control import Checkpoint, Control, Fail, WaitFor
from limina.core.operations.guidance import Acknowledge, Reply, ReportBlockedHosts, Steer
from limina.core.operations.runs import ReleaseLease
from limina.core.store.branch import Branch
from limina.core.store.store import Store
from limina.kb.notes import GuidanceKind
from limina.kb.state import Status
from tests.views.rendering import text_of
from tests.views.scenes import INVESTIGATION, Change, Scene

APP = "limina[bot]"


class Thread:
    def __init__(self, github, folder, **settings):
        self.github, self.traffic, self.repo = github, github.traffic, github.create_repository()
        self.issue = self.repo.open_issue("Raise the score", by="alice")
        self.store = Store(Branch(Git.bare(folder / "store.git"), 1), clock=github.now)
        self.scene = Scene(self.store, **settings).begin()
        self.epoch, self.page = self.scene.take_lease(), self.new_process()

    def new_process(self, bots=(ACTIONS_BOT, APP), **client):
        return IssuePage(self.repo.client(**client), self.store, bots)

    def publish(self, *operations, final=False):
        for operation in operations:
            self.scene.do(operation)
        self.page.publish(self.epoch, final=final)

    def count(self, text):
        return sum(text in comment.body for comment in self.issue.comments)

    @property
    def status(self):
        (comment,) = (each for each in self.issue.comments if each.body.startswith("<!-- limina:status"))
        return comment

    @property
    def last(self):
        return text_of(self.issue.comments[-1].body)


def notice(text):
    return Change(lambda kb: kb.emit("notice", text))


@pytest.fixture
def thread(github, tmp_path):
    return Thread(github, tmp_path)


def test_a_mission_from_its_first_question_to_its_end(github, tmp_path):
    thread = Thread(github, tmp_path, **INVESTIGATION)
    thread.publish()
    assert thread.issue.comments[0] is thread.status and thread.issue.labels == ["limina:running"]
    assert thread.repo.labels["limina:running"]["color"] == STATUS_LABELS[Status.RUNNING].color

    thread.publish(Checkpoint(then="ask", text="Which score?"))
    assert "@alice" in thread.last and "Which score?" in thread.last
    assert thread.issue.labels == ["limina:waiting"] and "Waiting for an answer" in thread.status.body

    source = f"{thread.issue.html_url}#issuecomment-7"
    thread.publish(Steer("The first.", source=source), Acknowledge(("G001",)), Reply("G001", "Thank you."))
    assert "Thank you." in thread.last and f"({source})" in thread.issue.comments[-1].body

    thread.github.advance(3600)
    thread.scene.propose()
    thread.publish()
    for part in ("/limina approve", 'goal: "maximize score"', "+value = 12", "METRIC score=10"):
        assert part in thread.last

    thread.publish(Steer("", GuidanceKind.APPROVAL), Acknowledge(("G002",)))
    assert "The preflight passed" in thread.last and "METRIC score=10" in thread.last
    thread.publish(ReportBlockedHosts(("www.example.org",), 'network: ["www.example.org"]'))
    assert 'network: ["www.example.org"]' in thread.last
    thread.publish(WaitFor("budget", "It is used up. To go on, use `/limina budget usd=40`."))
    assert "@alice" in thread.last and "/limina budget usd=40" in thread.last
    thread.publish(Control("resume"), Fail("`setup` failed.\n" + "noise\n" * 9000 + "No such package"))
    assert "No such package" in thread.last and "/limina resume" in thread.last and len(thread.last) < 1000
    thread.publish(Control("resume"), notice("Open [it](https://example.org), @bob."))
    assert thread.issue.comments[-1].body.endswith("\nOpen [it](https://example.org), @bob.")

    thread.scene.experiment(12)
    thread.publish(Checkpoint(then="finish", text="Twelve is best."), final=True)
    assert "score 10 → 12" in thread.last and "Twelve is best." in thread.last
    assert thread.issue.labels == ["limina:complete"] and "score 10 → 12" in thread.status.body
    assert len(thread.issue.comments) == 11


def test_publishing_is_free_while_nothing_changes_and_makes_no_commit(thread):
    tip = thread.store.snapshot().commit
    thread.publish(final=True)
    before = thread.traffic.count()
    for _ in range(200):
        thread.github.advance(1)
        thread.publish()
    assert thread.traffic.count() == before and thread.store.snapshot().commit == tip


def test_a_busy_hour_stays_within_the_limits_and_a_reply_is_still_prompt(thread):
    thread.publish()
    for step in range(180):
        thread.github.advance(20)
        thread.publish(Checkpoint(next_step=f"Step {step}."))
    assert 60 < thread.traffic.content <= 150 and thread.traffic.primary <= 200
    thread.publish(notice("At once."))
    assert thread.count("At once.") == 1
    thread.publish(Checkpoint(next_step="The last step."))
    assert "The last step." not in thread.status.body
    thread.github.advance(90)
    thread.publish()
    assert "The last step." in thread.status.body


def test_a_flood_is_paced_and_final_flushes_it(thread):
    thread.publish(Change(lambda kb: [kb.emit("notice", f"Notice {number}.") for number in range(45)]))
    thread.publish()
    assert 20 < thread.count("Notice") <= 30
    thread.publish(final=True)
    assert [text_of(each.body).strip() for each in thread.issue.comments[2:]] == [
        f"Notice {n}." for n in range(45)
    ]


def test_a_new_process_knows_whether_there_is_work(thread):
    assert thread.new_process().is_behind()
    thread.publish(final=True)
    thread.github.advance(300)
    thread.scene.do(ReleaseLease("done"))
    before = thread.traffic.count(), thread.traffic.content
    assert not thread.new_process().is_behind()
    assert (thread.traffic.count(), thread.traffic.content) == (before[0] + 2, before[1])


@pytest.mark.parametrize(
    "disturb",
    [
        lambda thread: thread.scene.do(notice("News.")),
        lambda thread: thread.scene.do(Checkpoint(next_step="Another step.")),
        lambda thread: thread.status.delete(by="alice"),
        lambda thread: thread.issue.remove_label("limina:running", by="alice"),
        lambda thread: thread.issue.add_label("limina:failed", by="alice"),
        lambda thread: thread.issue.comment(thread.issue.comments[1].body, by=ACTIONS_BOT),
    ],
)
def test_what_falls_behind_is_noticed_and_repaired(thread, disturb):
    thread.issue.add_label("bug", by="alice")
    thread.publish(final=True)
    disturb(thread)
    page = thread.new_process()
    assert page.is_behind()
    page.publish(thread.epoch, final=True)
    assert not thread.new_process().is_behind()
    assert thread.status and thread.count("preflight passed") == 1
    assert sorted(thread.issue.labels) == ["bug", "limina:running"]


@pytest.mark.parametrize(("seconds", "operations"), [(10, [Checkpoint(next_step="More.")]), (400, [])])
def test_a_running_job_makes_a_deleted_status_comment_again(thread, seconds, operations):
    thread.publish(final=True)
    thread.status.delete(by="alice")
    thread.github.advance(seconds)
    thread.publish(*operations)
    assert "Running" in thread.status.body


def test_another_comment_that_someone_deleted_stays_deleted(thread):
    thread.publish(notice("Unwanted."), final=True)
    thread.issue.comments[-1].delete(by="alice")
    thread.new_process().publish(thread.epoch, final=True)
    assert thread.count("Unwanted.") == 0


@pytest.mark.parametrize(("author", "copies"), [("mallory", 2), ("other[bot]", 2), (APP, 1)])
def test_a_marker_is_believed_only_from_our_own_bots(thread, author, copies):
    thread.publish(notice("News."), final=True)
    for comment in list(thread.issue.comments):
        comment.delete(by="alice")
        thread.issue.comment(comment.body, by=author)
    thread.new_process().publish(thread.epoch, final=True)
    assert thread.count("News.") == thread.count("limina:status") == copies


def test_markers_from_an_earlier_branch_hide_nothing(thread):
    thread.issue.comment("<!-- limina:event 3@1 -->\nOld.", by=ACTIONS_BOT)
    thread.issue.comment("<!-- limina:event 900@1 -->\nOld.", by=ACTIONS_BOT)
    thread.publish()
    assert thread.count("preflight passed") == 1


def test_a_run_that_lost_its_lease_publishes_nothing(thread):
    thread.scene.take_lease()
    thread.publish(final=True)
    assert thread.traffic.count() == 0


@pytest.mark.parametrize("after", [False, True])
def test_a_lost_answer_neither_repeats_nor_loses_a_comment(thread, after):
    thread.publish()
    thread.traffic.fail("issues/create-comment", after=after)
    thread.publish(notice("Once."))
    assert thread.count("Once.") == 1 and thread.traffic.count("issues/delete-comment") == 0


def test_a_refusal_is_not_retried_in_a_tight_loop(thread):
    thread.traffic.fail("issues/create-comment", status=422)
    with pytest.raises(GitHubError):
        thread.publish()
    thread.publish()
    assert thread.issue.comments == []
    thread.github.advance(30)
    thread.publish()
    assert len(thread.issue.comments) == 2


@pytest.mark.parametrize("seed", range(3))
def test_faults_and_crashes_end_in_the_same_thread(thread, seed):
    thread.traffic.fail_randomly(seed, 0.3)
    for number in range(12):
        thread.page = thread.new_process(patience=0) if number % 2 == 0 else thread.page
        thread.github.advance(30)
        with suppress(GitHubError):
            thread.publish(notice(f"Notice {number}."))
    thread.traffic.heal()
    thread.publish(final=True)
    assert [text_of(each.body).strip() for each in thread.issue.comments[2:]] == [
        f"Notice {n}." for n in range(12)
    ]
    assert thread.status and thread.traffic.count("issues/delete-comment") == 0
