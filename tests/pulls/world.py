"""A mission on the fake GitHub whose score is the sum of the numbers in `parts/`.

An agent's experiments get made-up samples that are true of their trees. What a review leaves for a run is
really measured.
"""

import re
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from itertools import count

from limina.action.lab.experiments import Experiments
from limina.action.options import RunOptions
from limina.action.supervisor.run import leased_lab, run_mission
from limina.action.workspace import ManagedWorkspace
from limina.core.champion import restore_champion
from limina.core.code import Code, Entry
from limina.core.git import Git
from limina.core.github.pulls import PullRequests
from limina.core.operations.baseline import Begin
from limina.core.operations.confirmations import RecordConfirmation, unconfirmed_win
from limina.core.operations.control import Checkpoint, Control
from limina.core.operations.experiments import RecordSamples, Register
from limina.core.operations.guidance import Acknowledge
from limina.core.operations.missions import CreateMission
from limina.core.operations.research import Conclude, Hypothesize
from limina.core.operations.runs import TakeLease
from limina.core.redaction import Redactor
from limina.core.store.branch import Branch, RemoteBranch
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.kb.leases import Holder
from limina.kb.measurement import Preflight, Trees
from limina.kb.mission import parse_mission
from limina.kb.notes import Guidance
from limina.kb.planning import plan_confirmation
from limina.kb.validate import validate
from tests import tiny
from tests.referee.records import play

BRANCH = "limina/1/findings"
HOLDER = Holder(kind="process", place="here", id=1, start=0)
SCORE = "awk '{ sum += $3 } END { print \"METRIC score=\" sum }' parts/*\n"
FILES = {"parts/a.toml": "value = 10\n", "parts/b.toml": "value = 0\n", "score.sh": SCORE}
SETTINGS = {"engine": "tuner", "editable": "parts", "knobs": "{parts/a.toml: {value: {min: 1, max: 30}}}"}


def parts(**values):
    return {f"parts/{name}.toml": f"value = {value}\n" for name, value in values.items()}


def mission(**settings):
    return parse_mission(tiny.mission_text(**SETTINGS | settings), "MISSION.md")


class Job:
    """One process, with its own caches. It is also the Host of a run."""

    def __init__(self, world):
        self.folder = world.folder / f"job-{next(world.jobs)}"
        self.client, self.redactor, self.private_paths = world.repo.client(), Redactor(), []
        self._store = Store(RemoteBranch(self.folder / "kb.git", self.client.remote, 1), self.redactor)
        self.pulls = PullRequests(self.client, self._store, lambda: self.code)
        self.options = RunOptions({"HOME": str(self.folder)})

    @cached_property
    def code(self):
        git, remote = Git.bare(self.folder / "code.git"), self.client.remote
        git.run("fetch", "--quiet", remote.url, "main:main", env=remote.env)
        return Code(git)

    def store(self, mission=1):
        return self._store

    def resources(self):
        return {}, {}

    def holder(self):
        return HOLDER

    def is_alive(self, holder):
        return False

    def intake(self, mission):
        """The stories say when."""

    def publish(self, mission, epoch, *, final):
        """The stories say when."""


class World:
    def __init__(self, github, folder, files=None, **settings):
        self.github, self.folder, self.jobs = github, folder, count()
        self.repo = github.create_repository("acme/search", FILES | (files or {}))
        self.repo.collaborators |= {"bob": "write", "eve": "triage"}
        self.repo.open_issue("Raise the score", by="alice")
        self.job = Job(self)
        # The stories write the kb and the agent's trees straight into the repository, which is quicker.
        self.code = Code(Git(self.repo.git.directory))
        self.store = Store(Branch(self.code.git, 1))
        given = mission(**settings)
        preflight = Preflight(ok=True, metrics={"score": 10}, samples=[10] * 5)
        begin = Begin(given, self.repo.tip(), self.code.tree_of("main"), preflight)
        self.do(CreateMission(1, given), Control("start"), begin)

    @property
    def kb(self):
        return self.store.read()

    @property
    def state(self):
        return self.kb.state

    @property
    def pulls(self):
        """Those of one long job, which has seen the kb as it is now."""
        if self.job.store().snapshot().commit != self.store.snapshot().commit:
            self.job.store().refresh()
        return self.job.pulls

    @property
    def pull(self):
        return self.repo.pulls[-1]

    def do(self, *operations, by="alice"):
        outcomes = self.store.execute_all([Command(operation, by) for operation in operations])
        return [outcome.result() for outcome in outcomes][-1]

    def register(self, files):
        restore_champion(self.code, self.kb)
        champion, git = self.state.lineage.champion_tree, self.code.git
        blobs = {
            path: git.text("hash-object", "-w", "--stdin", stdin=text.encode())
            for path, text in files.items()
        }
        candidate = self.code.with_files(
            champion, {path: Entry("100644", blob) for path, blob in blobs.items()}
        )
        hypothesis = f"H{self.state.counts.get('H', 0) + 1:03d}"
        patch, title = self.code.diff(champion, candidate), f"Change {', '.join(files)}"
        return self.do(Hypothesize(**tiny.IDEA), Register((hypothesis,), title, champion, candidate, patch))[
            "id"
        ]

    def samples(self, record):
        def score(tree):
            text = self.code.git.text("grep", "-h", "value", tree, "--", "parts")
            return float(sum(map(int, re.findall(r"= (-?\d+)", text))))

        return play(record, score(record.plan.trees.champion), score(record.plan.trees.candidate))

    def experiment(self, files):
        name = self.register(files)
        self.do(
            RecordSamples(name, self.samples(self.kb.measurement(name))), Conclude(name, "Tried", "As said.")
        )
        if win := unconfirmed_win(self.kb):
            lineage = self.state.lineage
            start = lineage.baseline_tree
            trees = Trees(
                baseline=start, base=lineage.base_tree, champion=start, candidate=lineage.champion_tree
            )
            self.do(RecordConfirmation(win, self.samples(plan_confirmation(self.kb.mission.settings, trees))))

    def finish(self):
        self.do(Acknowledge(tuple(self.state.pending)), Checkpoint(then="finish", text="That is all."))

    def lease(self):
        held = self.state.lease
        return self.do(TakeLease(HOLDER, self.store.clock() + timedelta(hours=1), held and held.epoch))[
            "epoch"
        ]

    def sync(self):
        self.pulls.intake()
        if self.pulls.is_behind():
            held = self.state.lease
            self.pulls.publish(held.epoch if held else self.lease(), final=True)

    def run(self, report=lambda kind, text: None):
        """A whole run, in a new job. Returns how many turns the engine took."""
        job = Job(self)
        run_mission(job, 1, replace(job.options, report=report))
        return self.kb.find(f"R{self.state.counts['R']:03d}").turns

    def run_until_the_first_turn(self):
        """Returns the files that the agent would find, and whether a fresh run is to take over."""
        job = Job(self)
        with leased_lab(job, 1, job.options) as lab:
            lineage, folder = lab.scribe.kb.state.lineage, job.folder / "workspace"
            workspace = ManagedWorkspace.create(
                job.code,
                folder,
                base_commit=lineage.base,
                champion_tree=lineage.champion_tree,
                hidden=[],
                redactor=job.redactor,
            )
            with closing(Experiments(lab, workspace)):
                restart = lab.scribe.kb.state.lease.restart
        return {f"parts/{path.name}": path.read_text() for path in (folder / "parts").iterdir()}, restart

    def fates(self):
        return {win.name: win.fate for win in self.state.wins}

    def notices(self):
        return [event.text for event in self.kb.events() if event.kind == "notice"]

    def pending(self):
        return [self.kb.note(name, Guidance) for name in self.state.pending]

    def headline(self):
        standing = self.state.standing
        return standing and (standing.baseline, standing.best, standing.target_met)

    def subjects(self):
        return self.repo.git("log", "--reverse", "--format=%s", f"main..{BRANCH}").splitlines()

    def assert_valid(self):
        assert validate(self.kb).problems == []
