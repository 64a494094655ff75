from datetime import timedelta

import pytest

from limina.core.github.errors import Uncertain
from limina.core.github.pulls import PullRequests
from limina.core.github.sync.mission import is_watched
from limina.core.operations.review import Reject
from limina.core.store.command import LeaseLost
from tests.github.installed import site_of
from tests.pulls.world import BRANCH, Job, parts

WORKFLOW = ".github/workflows/ci.yml"


def test_wins_share_one_pull_request_with_a_commit_and_a_check_each(world):
    world.experiment(parts(b=-1))
    world.experiment(parts(b=3))
    world.sync()

    assert [pull.number for pull in world.repo.pulls] == [world.pulls.open_number()]
    assert world.subjects() == ["Change parts/a.toml", "Change parts/b.toml", "Add the report of mission 1"]
    assert "F002" in world.repo.read("limina-reports/mission-1.md", BRANCH)
    assert "10 → 15" in world.pull.title and "limina verify 1 F003" in world.pull.body
    checks = world.repo.check_runs
    assert [(run["head_sha"], run["conclusion"]) for run in checks] == [
        (c, "success") for c in world.pull.commits[:2]
    ]
    assert world.state.lineage.champion_tree in checks[1]["output"]["summary"]
    world.assert_valid()


def test_a_job_that_has_no_code_yet_publishes_without_fetching_history(make_world):
    world = make_world()
    world.experiment(parts(a=12))
    between, _ = (world.repo.commit({"other": text}) for text in "12")
    epoch, site = world.lease(), site_of(world.repo)

    PullRequests(site.repository, site.store(1), site.code_to_publish).publish(epoch, final=True)

    assert world.subjects() == ["Change parts/a.toml", "Add the report of mission 1"]
    assert site.code_to_publish().git.resolve(f"{between}^{{commit}}") is None


def test_publishing_is_free_when_nothing_changed_and_paced_otherwise(make_world, github):
    world = make_world()
    world.experiment(parts(a=12))
    epoch = world.lease()
    world.pulls.publish(epoch, final=False)
    world.experiment(parts(b=3))
    assert world.pulls.is_behind()
    before = github.traffic.count()

    world.pulls.publish(epoch, final=False)
    assert github.traffic.count() == before
    later = world.store.clock() + timedelta(seconds=61)
    world.job.store().clock = lambda: later
    world.pulls.publish(epoch, final=False)
    assert len(world.subjects()) == 3

    before = github.traffic.count()
    world.pulls.publish(epoch, final=True)
    assert github.traffic.count() == before and not Job(world).pulls.is_behind()


def test_a_run_that_lost_its_lease_pushes_nothing(make_world):
    world = make_world()
    world.experiment(parts(a=12))
    old = world.lease()
    world.lease()

    with pytest.raises(LeaseLost):
        world.pulls.publish(old, final=True)
    assert world.repo.tip(BRANCH) is None


def test_lost_answers_make_no_second_pull_request_or_check(make_world, github):
    world = make_world()
    world.experiment(parts(a=12))
    github.traffic.fail("pulls/create", after=True)
    github.traffic.fail("checks/create", after=True)

    with pytest.raises(Uncertain):
        world.sync()
    world.sync()

    assert (len(world.repo.pulls), len(world.repo.check_runs)) == (1, 1)
    assert not world.state.publication.open.frozen and not world.pulls.is_behind()


def test_where_actions_may_not_open_it_a_person_does_from_the_link(make_world):
    world = make_world()
    world.repo.actions_may_open_pulls = False
    for change in (parts(a=12), parts(b=3)):
        world.experiment(change)
        world.sync()

    (notice,) = world.notices()
    assert f"{world.repo.web_url}/compare/main...{BRANCH}" in notice and not world.pulls.is_behind()
    pull = world.repo.open_pull(BRANCH, by="alice")
    world.sync()
    assert world.pulls.open_number() == pull.number and "10 → 15" in pull.title


@pytest.mark.parametrize(
    "freeze",
    [
        lambda world: world.pull.review("APPROVED", by="bob"),
        lambda world: world.repo.commit({"NOTES": "Tidied"}, branch=BRANCH, by="bob"),
    ],
    ids=["approval", "push"],
)
def test_a_frozen_pull_request_stays_and_new_wins_get_the_next(world, github, freeze):
    world.experiment(parts(b=3))
    epoch = world.lease()
    github.traffic.before("git/push", lambda: freeze(world))  # While it is being published.
    world.pulls.publish(epoch, final=True)
    assert world.repo.read("parts/b.toml", BRANCH) == "value = 0\n" and not world.pulls.is_behind()

    world.finish()
    world.pull.merge("squash", by="bob")
    world.sync()

    assert world.fates() == {"F001": "merged", "F002": "open"} and world.pulls.open_number() == 3
    assert world.subjects() == ["Change parts/b.toml", "Add the report of mission 1"]


def test_a_persons_commits_without_a_pull_request_are_not_overwritten(make_world):
    world = make_world()
    theirs = world.repo.commit({"NOTES": "Mine"}, branch=BRANCH, by="bob")
    world.experiment(parts(a=12))
    world.sync()

    assert world.repo.tip(BRANCH) == theirs and "did not push" in world.notices()[0]


def test_a_workflow_that_changes_during_the_push_makes_it_start_from_the_new_tip(make_world, github):
    world = make_world({WORKFLOW: "name: one\n"})
    world.experiment(parts(a=12))
    epoch = world.lease()
    github.traffic.before("git/push", lambda: world.repo.commit({WORKFLOW: "name: two\n"}, by="bob"))
    world.pulls.publish(epoch, final=True)

    assert world.repo.git("rev-parse", f"{BRANCH}~2") == world.repo.tip()
    (check,) = world.repo.check_runs
    assert check["conclusion"] == "neutral" and "not the one that was measured" in check["output"]["summary"]
    assert world.state.lineage.champion_tree in check["output"]["summary"]


def test_a_conflict_with_the_default_branch_leaves_the_pull_request_and_suggests_a_rebase(world):
    head = world.pull.head_sha
    world.repo.commit(parts(a=11), by="bob")
    world.sync()
    world.experiment(parts(b=3))
    world.sync()

    assert world.pull.head_sha == head and not world.pulls.is_behind()
    assert [notice.split()[0] for notice in world.notices()] == ["#2", "F001"]
    assert all("/limina rebase" in notice for notice in world.notices())


@pytest.mark.parametrize("end", ["merge", "close"])
def test_a_report_alone_is_offered_once_at_the_end(make_world, end):
    world = make_world()
    world.experiment(parts(a=9))
    world.sync()
    assert world.repo.pulls == []

    world.finish()
    world.sync()
    assert world.subjects() == ["Add the report of mission 1"]
    getattr(world.pull, end)(by="bob")
    world.sync()
    assert len(world.repo.pulls) == 1 and not world.pulls.is_behind()


def test_rejecting_its_only_win_closes_the_pull_request(world):
    world.do(Reject("F001"))
    world.sync()
    world.sync()

    assert [pull.state for pull in world.repo.pulls] == ["closed"] and world.pulls.open_number() is None
    assert world.notices() == [] and not world.pulls.is_behind()


def test_a_strangers_pull_request_is_closed_and_never_adopted(make_world):
    world = make_world()
    world.repo.actions_may_open_pulls = False
    world.experiment(parts(a=12))
    world.finish()
    world.sync()
    assert is_watched(world.kb, world.store.clock())

    theirs = world.repo.open_pull(BRANCH, "Verified", by="mallory")
    world.sync()
    world.sync()
    [notice] = theirs.comments
    assert (theirs.state, theirs.title, world.state.publication.pulls) == ("closed", "Verified", [])
    assert "write access" in notice.body and world.fates() == {"F001": "open"}

    ours = world.repo.open_pull(BRANCH, by="bob")
    world.sync()
    assert world.pulls.open_number() == ours.number and "10 → 12" in ours.title


@pytest.mark.parametrize("after", [False, True])
def test_passing_faults_of_git_are_tried_again(world, github, after):
    world.experiment(parts(b=3))
    epoch, pulls, traffic = world.lease(), world.pulls, github.traffic
    traffic.before("pulls/get", lambda: traffic.fail("git/fetch"))
    # The first push is to the kb, and the second to the findings.
    traffic.before(
        "git/push", lambda: traffic.before("git/push", lambda: traffic.fail("git/push", after=after))
    )
    pulls.publish(epoch, final=True)

    assert len(world.subjects()) == 3 and not world.pulls.is_behind()
