import pytest

from limina.action import standalone
from limina.core.lifecycle import is_due
from limina.core.operations.control import Checkpoint, Control
from limina.core.operations.experiments import RecordSamples
from limina.core.operations.guidance import Steer
from limina.core.operations.proposals import Propose
from limina.core.operations.review import Rebase, Reject, RequestVerification
from limina.core.operations.runs import Configure
from limina.kb.errors import BadInput, Refused
from limina.kb.notes import GuidanceKind
from limina.kb.settings import EngineName
from limina.kb.state import Proposal
from tests.pulls.world import SCORE, Job, mission, parts

pytestmark = pytest.mark.needs("bwrap")


def verifies(world, name):
    """As `limina verify` does it, in a fresh clone."""
    job = Job(world)
    return standalone.verify(
        job, world.kb, standalone.experiment_to_verify(world.kb, name), job.options
    ).holds


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_after_a_merge_the_work_goes_on_from_the_new_base(world, method):
    baseline = world.state.lineage.baseline
    world.pull.review("APPROVED", by="bob")
    world.experiment(parts(b=3))
    merged = world.pull.merge(method, by="bob")
    world.sync()
    with pytest.raises(Refused, match="being rebuilt"):
        world.register(parts(b=4))

    assert world.run_until_the_first_turn() == (parts(a=12, b=3), True)
    world.experiment(parts(a=13))
    world.sync()

    assert (world.state.lineage.baseline, world.state.lineage.base) == (baseline, merged)
    assert world.fates() == {"F001": "merged", "F002": "open", "F003": "open"}
    assert world.headline() == (10, 16, False) and world.pull.number == 3 and world.pull.mergeable
    assert world.subjects() == ["Change parts/b.toml", "Change parts/a.toml", "Add the report of mission 1"]
    world.assert_valid()


def test_after_a_rejection_later_wins_duel_again_or_go_back_to_the_agent(make_world):
    world = make_world(target=20)
    for change in (parts(a=12), parts(b=3), parts(a=20)):
        world.experiment(change)
    world.sync()
    assert world.headline() == (10, 23, True)

    assert "F002, F003 came later" in world.do(Reject("f1"))["text"]
    assert world.headline() == (10, 10, False) and not world.pulls.is_behind()
    assert world.run_until_the_first_turn() == (parts(a=10, b=3), False)
    world.sync()

    assert world.fates() == {"F001": "rejected", "F002": "open", "F003": "rejected"}
    assert world.headline() == (10, 13, False) and world.state.spend.experiments == 3
    assert "no longer applies" in world.pending()[-1].text("Message") and world.pending()[-1].about == "F003"
    assert len(world.repo.pulls) == 1 and world.subjects()[:-1] == ["Change parts/b.toml"]
    assert verifies(world, "F003")
    world.do(Reject("F002"))
    assert world.state.lineage.patches == []
    world.assert_valid()


def test_a_win_that_needed_the_rejected_one_goes_back_to_the_agent(make_world):
    world = make_world(checks="'grep -q 12 parts/a.toml'")
    world.experiment(parts(a=12))
    world.experiment(parts(b=3))
    world.do(Reject("F001"))

    assert world.run_until_the_first_turn()[0] == parts(a=10, b=0)
    assert "Measured again as E003, it is INVALID" in world.pending()[-1].text("Message")


def test_an_experiment_in_flight_never_beats_the_outdated_champion_and_is_measured_again(world):
    name = world.register(parts(b=3))
    winning = world.samples(world.kb.measurement(name))
    world.do(Reject("F001"))
    with pytest.raises(Refused, match="stale"):
        world.do(RecordSamples(name, winning))

    assert world.run_until_the_first_turn()[0] == parts(a=10, b=3)
    assert [world.kb.find(name).verdict for name in ("E002", "E003")] == ["INCONCLUSIVE", "WIN"]
    world.assert_valid()


@pytest.mark.parametrize(("target", "goes_on"), [(13, False), (15, True)])
def test_a_complete_mission_needs_the_agent_only_if_a_rejection_loses_the_target(make_world, target, goes_on):
    world = make_world(target=target)
    world.experiment(parts(a=12))
    world.experiment(parts(b=3))
    world.finish()
    world.do(Reject("F001"))
    assert is_due(world.state, world.store.clock())

    if goes_on:
        world.run_until_the_first_turn()
        assert world.state.status == "RUNNING" and "rejected F001" in world.pending()[0].text("Message")
    else:
        assert world.run() == 0
        assert (world.state.status, world.state.outcome) == ("COMPLETE", "target_met")
    assert world.headline() == (10, 13, not goes_on)


def test_a_rebase_carries_what_applies_and_measures_the_headline_afresh(make_world):
    padding = "".join(f"# line{number}\n" for number in range(3))
    world = make_world({"parts/a.toml": f"{padding}value = 10\n"})
    world.experiment({"parts/a.toml": f"{padding}value = 12\n"})
    world.experiment(parts(b=3))
    moved = {"parts/a.toml": f"{padding}value = 10\n".replace("line0", "top"), "tools/lint.py": "pass\n"}
    tip = world.repo.commit(moved | parts(b=1), by="bob")
    world.do(Control("pause"))
    assert "stays PAUSED" in world.do(Rebase(tip))["text"]
    world.do(Control("resume"))

    files, restart = world.run_until_the_first_turn()
    assert restart and files["parts/a.toml"] == moved["parts/a.toml"].replace("10", "12")
    assert world.fates() == {"F001": "open", "F002": "rejected"} and world.headline() == (10, 13, False)
    assert verifies(world, "F002")
    world.sync()
    assert world.pull.mergeable and "not in this figure" not in world.pull.body
    world.assert_valid()


def test_a_rebase_notices_wins_that_were_merged_by_hand(world):
    world.experiment(parts(a=14))
    world.do(Rebase(world.repo.commit(parts(a=14), by="bob")))
    world.run_until_the_first_turn()

    assert world.fates() == {"F001": "merged", "F002": "merged"} and world.headline() == (10, 14, False)


@pytest.mark.parametrize("approved", [True, False])
def test_a_changed_evaluator_asks_a_person(world, approved):
    before = world.state.lineage
    tip = world.repo.commit({"score.sh": SCORE.replace("$3", "2 * $3")}, by="bob")
    world.do(Rebase(tip))
    assert world.run() == 0
    assert world.state.status == "WAITING" and "score.sh" in world.kb.active.blocker
    assert world.state.lineage == before

    world.do(Steer("Yes.", GuidanceKind.APPROVAL) if approved else Steer("Not now."))
    world.run_until_the_first_turn()

    assert world.state.lineage.baseline == before.baseline and world.fates() == {"F001": "open"}
    assert world.state.lineage.base == (tip if approved else before.base)
    assert world.headline() == ((20, 24, False) if approved else (10, 12, False))
    assert verifies(world, "F001")
    world.assert_valid()


def test_a_verification_is_recorded_and_the_mission_waits_as_before(world):
    world.do(Checkpoint(then="ask", text="Shall I go on?"), RequestVerification("F001"))

    assert world.run() == 0
    assert world.notices()[0].startswith("**F001 holds.**")
    assert world.kb.files.read("research/data/E001/verification-1.json")
    assert (world.state.waiting_for, world.kb.active.blocker) == ("answer", "Shall I go on?")


def test_verifying_after_the_merge_leaves_the_mission_complete(world):
    world.finish()
    world.pull.merge("squash", by="bob")
    world.sync()
    world.do(RequestVerification("F001"))

    assert world.run() == 0 and world.state.status == "COMPLETE" and "holds" in world.notices()[0]
    for operation, error, words in [
        (Reject("F001"), Refused, "merged already"),
        (Reject("H001"), Refused, "Name a finding"),
        (RequestVerification("F009"), Refused, "no note"),
        (Rebase("--upload-pack=x"), BadInput, "not the full id"),
    ]:
        with pytest.raises(error, match=words):
            world.do(operation)


def test_a_rejection_that_arrives_while_the_referee_measures_fails_nothing(world):
    world.register(parts(b=3))

    def reject(kind, text):
        if kind == "progress" and text.startswith("E002"):
            world.do(Reject("F001"))

    assert world.run(reject) == 0
    assert world.state.status == "RUNNING" and world.kb.find("E002").verdict == "INCONCLUSIVE"


def test_a_proposed_evaluator_is_merged_with_the_first_win_and_asks_nothing(make_world):
    world = make_world(goal=None, measure=None, engine=None, knobs=None, deterministic=None)
    base = world.state.lineage.base_tree
    tree = world.code.with_files(base, {"judge.sh": world.code.files(base)["score.sh"]})
    proposal = Proposal(tree=tree, text="Like so.", preflight=world.kb.preflight)
    world.do(Propose(mission(measure="sh judge.sh"), world.code.diff(base, tree), proposal))
    world.do(Steer("", GuidanceKind.APPROVAL), Configure(EngineName.TUNER))
    world.experiment(parts(a=12))
    world.sync()
    assert world.subjects()[0] == "Add the evaluator of mission 1"
    merged = world.pull.merge("squash", by="bob")
    world.sync()

    world.run_until_the_first_turn()
    assert (world.state.lineage.base, world.state.lineage.patches) == (merged, [])
    assert world.headline() == (10, 12, False) and verifies(world, "F001")
