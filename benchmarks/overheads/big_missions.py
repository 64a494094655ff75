"""Missions of any size, written by the product's own operations from made-up words and samples.

Each round is a hypothesis, a refereed duel with its patch and log, an observation and a finding. Lessons,
literature and guidance come between rounds. One duel in a hundred wins, with a patch that really applies.
A commit holds about a hundred notes, where a real mission has one commit for each operation.
"""

import atexit
import functools
import hashlib
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from limina.core.local import LocalProject
from limina.core.operations.baseline import Begin
from limina.core.operations.confirmations import RecordConfirmation, unconfirmed_win
from limina.core.operations.control import Control
from limina.core.operations.experiments import RecordSamples, Register
from limina.core.operations.guidance import Acknowledge, Steer
from limina.core.operations.missions import CreateMission
from limina.core.operations.research import Conclude, Hypothesize, Observe, WriteNote
from limina.core.store.command import Command, key_path
from limina.core.store.objects import write_commit
from limina.core.store.transaction import Transaction, Under
from limina.kb.measurement import Preflight
from limina.kb.mission import parse_mission
from limina.kb.note_files import identify_path
from limina.kb.planning import plan_confirmation
from limina.kb.sealing import sealed
from overheads.prose import Prose
from tests import tiny
from tests.referee.records import play
from tests.repositories import make_repository
from tests.terminal import Terminal

SIZES = (100, 10_000)
NOTES_PER_COMMIT = 100
_FILES = tiny.files(
    engine="external", deterministic=None, budget="{usd: 1000, hours: 100, experiments: 10000}"
)


def big_mission(notes, folder):
    """A terminal in a repository under `folder`, whose mission 1 has `notes` notes and is open to tools."""
    folder.mkdir(parents=True, exist_ok=True)
    terminal = Terminal(folder)
    shutil.copytree(_original(notes), terminal.directory)
    return terminal


@functools.cache
def _original(notes):
    folder = Path(tempfile.mkdtemp(prefix="limina-bench-"))
    atexit.register(shutil.rmtree, folder)
    project = LocalProject(make_repository(folder, _FILES), {})
    _Author(project).write(notes)
    project.git.run("gc", "--quiet")
    return folder


class _Author:
    def __init__(self, project):
        self.code, self.store, self.head = project.code, project.store(1), project.head()
        self.prose, self.value, self.rounds = Prose(seed=1), 10, 0
        self.now = datetime.now(UTC).replace(microsecond=0) - timedelta(days=30)
        self.store.clock = lambda: self.now

    def write(self, notes):
        mission = parse_mission(_FILES["MISSION.md"], "MISSION.md")
        preflight = Preflight(ok=True, metrics={"score": 10}, samples=self._scores(10), noise=0.1)
        begin = Begin(mission, self.head, self.code.tree_of(self.head), preflight)
        for operation in (CreateMission(1, mission), Control("start"), begin):
            self.store.execute(Command(operation, "tester"))
        for size in range(NOTES_PER_COMMIT, notes + NOTES_PER_COMMIT, NOTES_PER_COMMIT):
            self._commit(min(size, notes))

    def _commit(self, notes):
        before = self.store.snapshot()
        self.kb, self.keys = Transaction(Under(before, "kb"), "agent", self.now), {}
        while (left := notes - sum(self.kb.state.counts.values())) > 0:
            self._round() if left >= 4 else self._aside()
        self.kb.close()
        files = {
            f"kb/{path}": sealed(data, path) if identify_path(path) else data
            for path, data in self.kb.draft.changes.items()
        }
        commit = write_commit(
            self.code.git, before.commit, files | self.keys, "Work", int(self.now.timestamp())
        )
        self.store.branch.swap(before.commit, commit)

    def _do(self, operation):
        self.kb.now = self.now = self.now + timedelta(minutes=2)
        self.keys[key_path(str(self.now))] = (
            b'{"operation": "%s", "result": {}}' % type(operation).__name__.encode()
        )
        return operation.apply(self.kb).get("id")

    def _round(self):
        prose, self.rounds = self.prose, self.rounds + 1
        hypothesis = self._do(Hypothesize(prose.title(), prose.text(5), prose.text(1)))
        champion, wins = self.kb.state.lineage.champion_tree, self.rounds % 100 == 10
        value = self.value + (1 if wins else prose.dice.choice((-1, -0.1, 0)))
        patch = self._patch(value, comments=0 if wins else 20)
        tree = self.code.apply(champion, patch) if wins else hashlib.sha1(patch).hexdigest()
        name = self._do(Register((hypothesis,), prose.title(), champion, tree, patch))
        samples = play(self.kb.measurement(name), self._scores(self.value), self._scores(value))
        self._do(RecordSamples(name, samples, {"candidate.log": prose.text(6)}))
        self._do(Observe(name, prose.text(3)))
        self._do(Conclude(name, prose.title(), prose.text(6)))
        self.value += wins
        if champion := unconfirmed_win(self.kb):
            self._confirm(champion)
        if self.rounds % 4 == 0:
            self._aside()

    def _confirm(self, champion):
        lineage, settings = self.kb.state.lineage, self.kb.mission.settings
        trees = self.kb.measurement(champion).plan.trees.model_copy(
            update={"champion": lineage.baseline_tree}
        )
        samples = play(plan_confirmation(settings, trees), self._scores(10), self._scores(self.value))
        self._do(RecordConfirmation(champion, samples))

    def _aside(self):
        kind = self.prose.dice.choice(("lesson", "literature", "strategy", "guidance"))
        if kind == "guidance":
            self._do(Acknowledge((self._do(Steer(self.prose.text(2))),)))
        else:
            self._do(WriteNote(kind, self.prose.title(), self.prose.text(8)))

    def _scores(self, value):
        return [round(self.prose.dice.gauss(value, 0.1), 4) for _ in range(41)]

    def _patch(self, value, comments):
        added = "".join(f"+# {self.prose.words(8)}\n" for _ in range(comments))
        header = "diff --git a/value.toml b/value.toml\n--- a/value.toml\n+++ b/value.toml\n"
        return (
            f"{header}@@ -1 +1,{comments + 1} @@\n-value = {self.value}\n{added}+value = {value}\n".encode()
        )
