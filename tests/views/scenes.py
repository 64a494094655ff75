"""Missions in every state, written through the real operations with made-up samples."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from limina.core.operations.baseline import Begin
from limina.core.operations.confirmations import RecordConfirmation, unconfirmed_win
from limina.core.operations.control import Checkpoint, Control, Fail
from limina.core.operations.experiments import RecordSamples, Register
from limina.core.operations.guidance import Acknowledge, Reply, ReportBlockedHosts, Steer
from limina.core.operations.missions import CreateMission
from limina.core.operations.proposals import Propose
from limina.core.operations.research import Conclude, Hypothesize
from limina.core.operations.runs import Reserve, TakeLease
from limina.core.store.command import Command
from limina.core.store.transaction import Transaction
from limina.kb.leases import Holder
from limina.kb.measurement import Measurement, Preflight, Probe, Sample
from limina.kb.mission import parse_mission
from limina.kb.notes import ChallengeReview, GuidanceKind
from limina.kb.reader import Kb
from limina.kb.settings import EngineName
from limina.kb.state import Proposal
from limina.kb.text import quote
from limina.kb.usage import Usage
from tests import tiny
from tests.referee.records import play

WEB = "https://github.example/acme/search"
START = datetime(2027, 1, 2, 12, tzinfo=UTC)
PATCH = b"--- a/value.toml\n+++ b/value.toml\n@@ -1 +1 @@\n-value = 10\n+value = 12\n"
PREFLIGHT = {"ok": True, "metrics": {"score": 10}, "lines": {"score": "METRIC score=10"}, "noise": 0.2}
HOLDOUT_VALUES = (7771.0, 7779.0)
INVESTIGATION = dict.fromkeys(tiny.SETTINGS)
GUARDED = {
    "run": "sh run.sh",
    "outputs": "out.json",
    "hidden": "answers/**",
    "checks": "pytest -q",
    "holdout": "sh score.sh test",
    "keep": "score >= 1",
}


class Memory(dict):
    """A kb's files, without git. `reads` counts the files that were read."""

    reads = 0

    def __init__(self):
        self.folders = {}

    def read(self, path):
        self.reads += 1
        return self.get(path)

    def names(self, folder):
        return list(self.folders.get(folder, ()))

    def write(self, changes):
        self.update(changes)
        for folder, _, name in (path.rpartition("/") for path in changes):
            self.folders.setdefault(folder, {})[name] = None


@dataclass
class Change:
    """An operation from a function of the transaction."""

    change: object

    def apply(self, kb):
        self.change(kb)
        return {}


class Scene:
    """In memory, or in `store`. Each tree scores the number in its name."""

    def __init__(self, store=None, title="Raise the score", **settings):
        self.store, self.files, self.dice = store, Memory(), random.Random(1)
        self.mission = parse_mission(tiny.mission_text(**settings), "MISSION.md")
        self.mission = self.mission.model_copy(update={"title": title})
        self.do(CreateMission(1, self.mission))

    @property
    def kb(self):
        return self.store.read() if self.store else Kb(self.files)

    def do(self, operation, actor="alice"):
        if self.store:
            return self.store.execute(Command(operation, actor))
        transaction = Transaction(self.files, actor, START)
        result = operation.apply(transaction)
        transaction.close()
        self.files.write(transaction.draft.changes)
        return result

    def begin(self, **preflight):
        self.do(Control("start"))
        found = PREFLIGHT | preflight if self.mission.settings.goal else {"ok": True}
        self.do(Begin(self.mission, "c" * 40, "tree-10", Preflight(**found)))
        return self

    def take_lease(self):
        holder = Holder(kind="process", place="here", id=1, start=0)
        deadline = (self.store.clock() if self.store else START) + timedelta(hours=9)
        return self.do(TakeLease(holder, deadline, self.kb.state.epoch, EngineName.CODEX))["epoch"]

    def spend(self, usd, *sources):
        used = Usage(requests=9, input=1_200_000, output=34_000, usd=usd, cost_sources=sources)
        self.do(Reserve(used, usd, 0, Usage()))

    def register(self, value, title=None, patch=PATCH, hypothesis=None, **options):
        idea = tiny.IDEA | ({"title": title, "statement": title} if title else {})
        hypothesis = hypothesis or self.do(Hypothesize(**idea))["id"]
        trees = self.kb.state.lineage.champion_tree, f"tree-{value}"
        return self.do(Register((hypothesis,), title or f"Try {value}", *trees, patch, **options))["id"]

    def experiment(self, value, title=None, finding="It went as expected.", confirm=True, **options):
        name = self.register(value, title, **options)
        self.do(RecordSamples(name, self._played(self.kb.measurement(name))))
        if confirm and unconfirmed_win(self.kb) == name:
            plan = self.kb.measurement(name).plan
            trees = plan.trees.model_copy(update={"champion": plan.trees.baseline})
            again = Measurement(
                plan=plan.model_copy(update={"kind": "confirm", "trees": trees, "recent": []})
            )
            self.do(RecordConfirmation(name, self._played(again)))
        if finding:
            self.do(Conclude(name, title or f"{value} was tried", finding))
        return name

    def probe(self, title="Run the flaky test at both tags", finding="It fails only at v2.", revision="v2"):
        probe = Probe(command="pytest -q test_cache.py", at={"v1": "a", revision: "b"}, repeat=2)
        name = self.register(10, title, b"", probe=probe)
        good, bad = Sample(seed=1, metrics={"seconds": 1.5}), Sample(seed=2, error="It exited with 1.")
        runs = {"probe_runs": {"v1": [good, good], revision: [good, bad]}}
        self.do(RecordSamples(name, self.kb.measurement(name).model_copy(update=runs)))
        self.do(Conclude(name, title, finding, supported=True))
        return name

    def review(self, target, summary, issues):
        people = {"target": target, "requested_by": "limina", "reviewer": "codex"}
        sections = {"Summary": quote(summary), "Critical Issues": quote(issues)}
        note = ChallengeReview(
            title="A try", created=START.date(), target_id=target, sections=sections, **people
        )
        self.do(Change(lambda kb: kb.add(note)))

    def propose(self, text="The score is what the objective asks for.", patch=PATCH, **preflight):
        settings = parse_mission(tiny.mission_text(), "MISSION.md").settings
        mission = self.mission.model_copy(update={"settings": settings})
        found = Preflight(**PREFLIGHT | preflight)
        self.do(Propose(mission, patch, Proposal(tree="tree-10", text=text, preflight=found)))

    def _played(self, record):
        if record.invalid:
            return record
        spread = 0 if record.plan.rule.deterministic else 0.1
        old, new = (
            [float(tree.removeprefix("tree-")) + self.dice.uniform(-spread, spread) for _ in range(7)]
            for tree in (record.plan.trees.champion, record.plan.trees.candidate)
        )
        return play(record, old, new, holdout_pairs=HOLDOUT_VALUES)


def researched(**settings):
    """Five experiments: a win, a loss, an invalid one, a second win and a quick run."""
    scene = Scene(**{"deterministic": "false", "target": "+40%"} | settings).begin()
    scene.take_lease()
    scene.spend(3.25, "price list")
    scene.experiment(12, "Cache `tokenize` between queries", "Most of the time went to **tokenizing**.")
    scene.experiment(11, "Drop the stop words")
    scene.experiment(50, "Read the answers", None, invalid="score.sh is outside `editable`.")
    scene.experiment(14.5, "Weigh names above bodies")
    scene.experiment(14.4, "Try a smaller `k1`", None, quick=True)
    return scene


def complete(**settings):
    scene = researched(**settings)
    account = "## Established\n- Caching `tokenize` helps.\n- So do names.\n\n**Uncertain:** larger corpora."
    scene.do(Checkpoint(then="finish", text=account))
    return scene


def waiting():
    scene = researched()
    scene.do(Checkpoint(next_step="Add a stemmer.", then="ask", text="May I add `snowballstemmer`?"))
    return scene


def failed():
    scene = Scene()
    scene.do(Control("start"))
    lines = "\n".join(f"Collecting package-{number}" for number in range(60))
    scene.do(
        Fail(f"The preflight failed, so no work began.\n`setup` exited with 1:\n{lines}\nNo such package")
    )
    return scene


def investigation():
    scene = Scene(title="Why is the cache test flaky?", **INVESTIGATION).begin()
    scene.probe()
    return scene


def crowded(count):
    scene = Scene(budget="{experiments: 2000}").begin()
    best = 10
    for number in range(count):
        best += (won := number % 40 == 3) * 3 / (1 + number // 40)
        value = round(best - (not won) * scene.dice.uniform(0.1, 2), 3)
        hypothesis = f"H{number // 3 + 1:03d}" if number % 3 else None
        scene.experiment(value, hypothesis=hypothesis, finding="As expected." * (number % 2))
    return scene


def saying(text):
    """A mission in which everything that an agent, a program or a person can write is `text`."""
    title = " ".join(text.split())
    titles = [title[start : start + 150] or "Plain" for start in range(0, 750, 150)]
    scene = Scene(title=titles[0], **INVESTIGATION).begin()
    scene.probe(titles[1], text, revision=titles[2])
    scene.propose(text, warnings=[text], lines={"score": text}, metrics={"score": 10, titles[3]: 1})
    scene.do(Steer(text, GuidanceKind.APPROVAL, source=text))
    scene.do(Reply("G001", text))
    scene.do(Acknowledge(("G001",)))
    for number, name in enumerate(titles):
        scene.experiment(11 + number, name, text, patch=text.encode(), invalid=text if number % 2 else None)
    scene.review("E002", text, text)
    scene.do(ReportBlockedHosts((text,), text))
    scene.do(Fail(f"{title}\n{text}"))
    yield scene
    scene.do(Control("resume"))
    scene.do(Checkpoint(next_step=text[:900], then="ask", text=text))
    yield scene
    scene.do(Control("resume"))
    scene.do(Checkpoint(then="finish", text=text))
    yield scene
