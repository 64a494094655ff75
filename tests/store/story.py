"""A mission written through the real operations, with made-up samples in place of a referee."""

from datetime import timedelta

from limina.core.git import Git
from limina.core.operations.baseline import Begin
from limina.core.operations.control import Control
from limina.core.operations.experiments import RecordSamples, Register
from limina.core.operations.missions import CreateMission
from limina.core.operations.research import Conclude, Hypothesize
from limina.core.operations.runs import TakeLease
from limina.core.store.branch import Branch
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.kb.leases import Holder
from limina.kb.measurement import Preflight
from limina.kb.mission import parse_mission
from tests import tiny
from tests.referee.records import play

HOLDER = Holder(kind="process", place="here", id=1, start=0)


class Story:
    def __init__(self, store, **settings):
        self.store = store
        mission = parse_mission(tiny.mission_text(**settings), "MISSION.md")
        self.do(CreateMission(store.mission, mission))
        self.do(Control("start"))
        self.do(
            Begin(mission, "c" * 40, "tree-10", Preflight(ok=True, metrics={"score": 10}, samples=[10] * 5))
        )

    @property
    def kb(self):
        return self.store.read()

    def do(self, operation, **envelope):
        return self.store.execute(Command(operation, "tester", **envelope))

    def take_lease(self, **changes):
        return self.do(TakeLease(HOLDER, self.store.clock() + timedelta(hours=1), **changes))["epoch"]

    def register(self, value):
        hypothesis = self.do(Hypothesize(**tiny.IDEA))["id"]
        champion = self.kb.state.lineage.champion_tree
        return self.do(Register((hypothesis,), f"Try {value}", champion, f"tree-{value}", b"a patch\n"))["id"]

    def samples(self, experiment):
        """Each tree scores the number in its name."""
        record = self.kb.measurement(experiment)
        trees = (record.plan.trees.champion, record.plan.trees.candidate)
        return play(record, *(float(tree.removeprefix("tree-")) for tree in trees))

    def experiment(self, value):
        name = self.register(value)
        self.do(RecordSamples(name, self.samples(name)))
        return self.do(Conclude(name, f"{value} was tried", "As expected."))["id"]


def local_story(folder, **settings):
    return Story(Store(Branch(Git.bare(folder / "repo.git"), 1)), **settings)
