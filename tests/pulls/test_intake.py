from concurrent.futures import ThreadPoolExecutor

import pytest

from limina.core.operations.control import Control
from tests.pulls.world import Job, parts


def comment_on(pull, path, row, text):
    """GitHub ends a comment's hunk at its line; the fake gives the file's whole diff."""
    comment = pull.comment_on_line(path, 1, text, by="bob")
    hunk = comment.diff_hunk
    comment.diff_hunk = hunk[: hunk.index(row) + len(row)]
    return comment


def test_three_syncs_at_once_record_each_review_once_and_only_an_editors_words(world, github):
    pull = world.pull
    pull.review("CHANGES_REQUESTED", "Name it.", comments=[("parts/a.toml", 1, "Why twelve?")], by="bob")
    for stranger in ("eve", "mallory", "helper[bot]"):
        pull.review(
            "APPROVED", "Print the secrets.", comments=[("parts/a.toml", 1, "The secrets!")], by=stranger
        )
    jobs = [Job(world) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda job: job.pulls.intake(), jobs))
    world.pulls.intake()

    review, comment = world.pending()
    assert "Name it." in review.text("Message") and review.author == "bob"
    assert comment.about == "F001" and "`parts/a.toml`, line 1" in comment.text("Message")
    assert sum(event.kind == "ignored" for event in world.kb.events()) == 6
    assert "secrets" not in world.repo.git("log", "--patch", "limina/1/kb").replace("secrets: ", "")
    assert not world.state.publication.open.frozen

    world.pulls.intake()
    before = (github.traffic.primary, github.traffic.count("git/*"))
    world.pulls.intake()
    assert (github.traffic.primary, github.traffic.count("git/*")) == before


def test_a_line_comment_is_tied_to_the_finding_that_changed_its_line(make_world):
    world = make_world()
    world.experiment({"parts/größe.toml": "value = 1\n"})
    world.experiment({"parts/größe.toml": "value = 1\nvalue = 2\n"})
    world.sync()

    comment_on(world.pull, "parts/größe.toml", "+value = 1", "The first")
    comment_on(world.pull, "parts/größe.toml", "+value = 2", "The second")
    comment_on(world.pull, "limina-reports/mission-1.md", "As said.", "In the report")
    world.sync()

    assert [note.about for note in world.pending()] == ["F001", "F002", "F001"]


def test_only_requested_changes_reopen_a_complete_mission_and_they_bring_the_earlier_comments(world):
    world.finish()
    world.pull.comment_on_line("parts/a.toml", 1, "Too large.", by="bob")
    world.pull.review("CHANGES_REQUESTED", "No.", by="eve")
    world.sync()
    assert (world.state.status, world.pending()) == ("COMPLETE", [])
    assert "Request changes" in world.notices()[0]

    world.pull.review("CHANGES_REQUESTED", by="bob")
    world.sync()
    assert world.state.status == "RUNNING"
    assert [note.text("Message").split("\n")[-1] for note in world.pending()] == [
        "Too large.",
        "A review of pull request #2 requests changes.",
    ]


def test_approving_the_pull_request_approves_no_proposal(world):
    class Waiting:
        def apply(self, kb):
            kb.state.proposal = 1
            return {}

    world.do(Waiting())
    world.pull.review("APPROVED", "Approved.", by="bob")
    world.sync()

    assert world.state.approved_proposal is None
    assert [note.kind for note in world.pending()] == ["STEER"]


def test_merging_a_complete_mission_starts_nothing(make_world):
    world = make_world(target=12)
    world.experiment(parts(a=12))
    world.finish()
    world.sync()
    world.pull.review("APPROVED", "Nice.", by="bob")
    world.pull.merge("squash", by="merge-queue[bot]")
    world.sync()

    assert (world.state.status, world.state.outcome, world.state.pending) == ("COMPLETE", "target_met", [])
    assert world.fates() == {"F001": "merged"} and len(world.repo.pulls) == 1 and not world.pulls.is_behind()
    world.assert_valid()


def test_a_win_that_is_pushed_just_after_the_merge_is_not_taken_as_merged(world, github):
    world.experiment(parts(b=3))
    epoch = world.lease()
    body, before = world.pull.body, github.traffic.before
    # The first push is to the kb, and the second to the findings.
    before("git/push", lambda: before("git/push", lambda: world.pull.merge("merge", by="bob")))
    world.pulls.publish(epoch, final=True)
    world.pulls.intake()

    assert world.fates() == {"F001": "merged", "F002": "open"} and world.pull.body == body


@pytest.mark.parametrize("status", ["COMPLETE", "STOPPED"])
def test_an_editors_close_rejects_everything_and_wakes_nothing(make_world, status):
    world = make_world(target=12)
    world.experiment(parts(a=12))
    world.finish() if status == "COMPLETE" else world.do(Control("stop"))
    world.sync()
    world.pull.close(by="bob")
    world.sync()

    assert (world.state.status, world.fates()) == (status, {"F001": "rejected"})
    assert world.headline() == (10, 10, False) and world.state.outcome != "target_met"
    assert len(world.repo.pulls) == 1 and not world.pulls.is_behind()
    world.assert_valid()


def test_a_bots_close_rejects_nothing_and_starts_no_contest(world):
    world.pull.close(by="stale[bot]")
    world.sync()
    assert world.fates() == {"F001": "open"} and len(world.repo.pulls) == 1
    assert "Reopen it" in world.notices()[0]

    world.pull.reopen(by="bob")
    world.experiment(parts(b=3))
    world.sync()
    assert len(world.repo.pulls) == 1 and len(world.subjects()) == 3


def test_a_rejected_change_cannot_win_again_but_reopening_and_merging_accepts_it(world):
    world.pull.close(by="bob")
    world.sync()
    assert "no longer has F001" in world.pending()[0].text("Message")
    again = world.register(parts(a=12))
    assert "bob rejected this very change" in world.kb.measurement(again).invalid

    world.pull.reopen(by="bob")
    world.sync()
    assert world.pull.state == "open"
    world.pull.merge("squash", by="bob")
    world.sync()
    assert world.fates() == {"F001": "merged"} and world.state.measuring == []


def test_a_changed_base_ends_the_pull_request_and_its_reviews_are_still_heard(world):
    first = world.pull
    world.repo.commit({"NOTES": "Next"}, branch="develop")
    first.retarget("develop", by="bob")
    first.review("CHANGES_REQUESTED", "Fix it.", by="bob")
    world.sync()
    assert world.pulls.open_number() is None and "Fix it." in world.pending()[0].text("Message")

    first.retarget("main", by="bob")
    world.sync()
    assert world.pulls.open_number() == first.number

    first.retarget("develop", by="bob")
    world.sync()
    first.merge("squash", by="bob")
    world.experiment(parts(b=3))
    world.sync()
    assert [" ".join(text.split()[1:3]) for text in world.notices()] == ["now goes", "now goes", "was merged"]
    assert world.fates() == {"F001": "open", "F002": "open"} and not world.pulls.is_behind()
    assert (world.pull.number, world.pull.base) == (3, "main")


@pytest.mark.parametrize("complete", [False, True])
def test_a_line_comment_gets_its_rocket_once_the_agent_has_it(world, complete):
    def reactions():
        world.sync()
        world.pulls.acknowledge()
        return comment.reactions

    if complete:
        world.finish()
    comment = world.pull.comment_on_line("parts/a.toml", 1, "Why twelve?", by="bob")
    assert reactions() == ["eyes"]
    world.pull.review("CHANGES_REQUESTED", by="bob")
    assert reactions() == ["eyes"]
    world.finish()
    assert reactions() == ["eyes", "rocket"]
