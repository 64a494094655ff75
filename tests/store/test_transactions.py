from dataclasses import dataclass
from datetime import timedelta

import pytest

from limina.core.git import Git, GitError, Remote
from limina.core.operations.guidance import Steer
from limina.core.operations.proposals import Propose
from limina.core.operations.research import Hypothesize
from limina.core.operations.runs import LeaseHeld, ReleaseLease, Reserve
from limina.core.store.branch import RemoteBranch, TryAgain
from limina.core.store.command import Command, LeaseLost
from limina.core.store.objects import write_commit
from limina.core.store.store import BranchRewritten, NoSuchMission, Store
from limina.kb.errors import Refused
from limina.kb.measurement import Preflight
from limina.kb.mission import parse_mission
from limina.kb.notes import Guidance, GuidanceKind, Run
from limina.kb.settings import EngineName
from limina.kb.state import Proposal
from limina.kb.usage import Usage
from limina.kb.validate import validate
from tests import tiny
from tests.store.story import Story, local_story

IDEA = Hypothesize(**tiny.IDEA)


@pytest.fixture
def story(tmp_path):
    return local_story(tmp_path)


@pytest.fixture
def origin(tmp_path):
    return Git.bare(tmp_path / "origin.git")


def clone(origin, name, branch=RemoteBranch):
    return Store(branch(origin.directory.parent / name, Remote(f"file://{origin.directory}"), 1))


def test_a_repeated_key_gives_the_first_answer_and_writes_nothing(story):
    first, tip = story.do(IDEA, key="call-1"), story.store.branch.tip()

    assert story.do(IDEA, key="call-1") == first == {"id": "H001"}
    assert story.store.branch.tip() == tip
    assert story.do(IDEA, key="call-2") == {"id": "H002"}
    with pytest.raises(Refused, match="already used"):
        story.do(Steer("Hello"), key="call-1")


def test_writes_together_share_a_commit_and_a_refused_one_leaves_no_trace(story):
    @dataclass
    class HalfDone:
        def apply(self, kb):
            IDEA.apply(kb)
            raise Refused("No.")

    tip = story.store.branch.tip()
    first, refused, last = story.store.execute_all(
        [Command(each, "tester") for each in (IDEA, HalfDone(), IDEA)]
    )

    assert (first.result(), str(refused.exception()), last.result()) == (
        {"id": "H001"},
        "No.",
        {"id": "H002"},
    )
    assert story.store.branch.git.resolve("limina/1/kb^") == tip
    assert validate(story.kb).problems == []


def test_a_writer_that_is_behind_applies_its_write_again_on_the_new_tip(origin):
    here = Story(clone(origin, "here"))
    there = clone(origin, "there")
    assert there.execute(Command(IDEA, "someone")) == {"id": "H001"}

    assert here.do(IDEA) == {"id": "H002"}
    assert there.execute(Command(Steer("About the second", about="H002"), "someone"))["id"] == "G001"


def test_a_push_that_landed_without_an_answer_is_not_applied_twice(origin):
    class AnswerLost(RemoteBranch):
        def swap(self, old, new):
            super().swap(old, new)
            self.git.run("update-ref", self.ref, old)
            raise TryAgain("The connection dropped.")

    Story(clone(origin, "first"))
    store = clone(origin, "second", AnswerLost)

    assert store.execute(Command(IDEA, "tester")) == {"id": "H001"}
    assert store.read().state.counts == {"H": 1}


@pytest.mark.parametrize(("change", "word"), [(("limina/1/kb^",), "rewound"), (("-d",), "deleted")])
def test_a_rewound_or_deleted_branch_is_reported_and_not_restored(origin, change, word):
    story = Story(clone(origin, "here"))
    origin.run("update-ref", "refs/heads/limina/1/kb", *change)
    left = origin.resolve("limina/1/kb")

    with pytest.raises(BranchRewritten, match=word):
        story.do(IDEA)
    assert origin.resolve("limina/1/kb") == left


def test_a_branch_in_the_way_on_the_remote_is_named_at_once(origin):
    origin.run("update-ref", "refs/heads/limina", write_commit(origin, None, {"a": b""}, "Mine", 0))
    with pytest.raises(GitError, match="Rename the branch `limina`"):
        Story(clone(origin, "here"))


def test_a_wish_to_sign_ones_own_pushes_does_not_stop_ours(origin):
    store = clone(origin, "here")
    store.branch.git.run("config", "push.gpgSign", "true")
    store.patience = 0
    assert Story(store).do(IDEA) == {"id": "H001"}


def test_a_proposal_that_the_team_steered_away_from_cannot_be_approved(tmp_path):
    story = local_story(tmp_path, goal=None, measure=None, editable=None, deterministic=None)
    preflight = Preflight(ok=True, metrics={"score": 10})
    proposal = Propose(
        parse_mission(tiny.mission_text(), "m"),
        b"",
        Proposal(tree="tree-10", text="So.", preflight=preflight),
    )
    story.do(proposal)
    story.do(Steer("Measure memory too."))

    assert "Proposal 1 was withdrawn" in story.do(Steer("", GuidanceKind.APPROVAL))["text"]
    assert story.kb.mission.settings.goal is None
    assert story.do(proposal)["proposal"] == 2
    story.do(Steer("Just between us: it looks fine.", GuidanceKind.COMMENT))
    story.do(Steer("", GuidanceKind.APPROVAL))
    assert story.kb.state.approved_proposal == 2


def test_a_missing_mission_is_named(origin):
    with pytest.raises(NoSuchMission, match="no mission 1"):
        clone(origin, "here").read()


def test_one_run_holds_the_lease_and_the_one_it_replaced_writes_nothing(story):
    old = story.take_lease(engine=EngineName.CODEX)
    with pytest.raises(LeaseHeld):
        story.take_lease()
    new = story.take_lease(dead_epoch=old)

    with pytest.raises(LeaseLost):
        story.do(IDEA, epoch=old)
    assert story.do(IDEA, epoch=new) == {"id": "H001"}
    assert story.kb.note("R001", Run).ending == "lost"


def test_a_measuring_job_that_outlives_the_run_uses_no_more_time(story):
    story.take_lease()
    state = story.kb.state
    left = state.model_copy(update={"lease": None, "crew": [state.lease]})
    later = state.lease.taken + timedelta(minutes=30)

    assert (state.spent(later).seconds, left.spent(later).seconds) == (1800, 0)


def test_a_lease_ends_at_its_deadline(story):
    story.take_lease()
    later = story.store.clock() + timedelta(hours=2)
    story.store.clock = lambda: later

    assert story.take_lease() == 2
    assert story.kb.state.spend.seconds == pytest.approx(600, abs=5)


@pytest.mark.parametrize(("lost", "usd"), [(False, 0.25), (True, 2)])
def test_a_run_pays_for_what_it_used_and_a_lost_one_for_all_it_reserved(story, lost, usd):
    epoch = story.take_lease()
    story.do(Reserve(Usage(usd=0.25), 2, 0, Usage()), epoch=epoch)
    story.take_lease(dead_epoch=epoch) if lost else story.do(ReleaseLease(), epoch=epoch)

    assert story.kb.state.spend.usd == usd


def test_the_log_runs_on_across_chunks(story):
    @dataclass
    class Chatter:
        def apply(self, kb):
            for number in range(1100):
                kb.emit("test", f"line\u2028{number}")
            return {}

    story.do(Chatter())

    assert sorted(story.kb.files.names("log")) == ["0001.jsonl", "0002.jsonl", "0003.jsonl"]
    for since in (0, 499, 500, 501, 1102, 1103, 5000):
        assert [event.seq for event in story.kb.events(since)] == list(range(since + 1, 1104))


def test_no_secret_is_written_and_a_later_secret_does_not_block_the_log(story):
    story.do(Steer("The word is marmalade."))
    for secret in ("marmalade", "hunter2-hunter2"):
        story.store.redactor.add(secret)
    story.do(Steer("Use hunter2-hunter2 to log in."))

    assert "to log in" in story.kb.note("G002", Guidance).text("Message")
    history = story.store.branch.git.text("log", "--patch", "--stat=200", "limina/1/kb")
    assert "hunter2" not in history
