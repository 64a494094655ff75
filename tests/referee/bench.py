"""A real repository with the real referee on it."""

from contextlib import contextmanager

from limina.action.referee import Observer, Referee
from limina.action.sandbox.protocol import Access
from limina.core.code import Code
from limina.core.git import Git
from limina.core.redaction import Redactor
from limina.kb.measurement import Trees
from limina.kb.planning import plan_experiment
from limina.kb.settings import Settings
from limina.kb.verdict import decide
from tests.repositories import commit, git, make_repository

SECRET = "tok-4f9a1c7e2b8d6035"
DEFAULTS = {"goal": "maximize score", "measure": "sh score.sh", "editable": "src/**", "timeout": 20}
FILES = {"src/value": "10\n", "score.sh": 'echo "score: $(cat src/value)"  # LIMINA_SEED\n'}


class Recorder(Observer):
    """`disturbed` is how many of the first pairs the agent wakes up in."""

    def __init__(self, disturbed=0, stop_after=None):
        super().__init__()
        self.lines, self.saved, self.hosts = [], [], []
        self.disturbed, self.stop_after, self.quiet_spells = disturbed, stop_after, 0

    def progress(self, text):
        self.lines.append(text)

    def save(self, measurement):
        self.saved.append(measurement)

    def blocked(self, hosts):
        self.hosts += hosts

    def stop_reason(self):
        return "time is up" if len(self.saved) == self.stop_after else None

    @contextmanager
    def quiet(self):
        self.quiet_spells += 1
        yield lambda: self.quiet_spells > self.disturbed


class Bench:
    def __init__(self, folder, sandbox, files, **settings):
        self.folder, self.scratch = folder, folder / "scratch"
        self.repository = make_repository(folder / "repository", FILES | files)
        self.code = Code(Git(self.repository / ".git"))
        self.settings = Settings.model_validate(DEFAULTS | settings)
        self.sandbox, self.base = sandbox, self.code.tree_of("main")
        self.referee = self.new_referee()

    def new_referee(self, kept=None, token=SECRET):
        access = Access(env={"TOKEN": token}, hosts=[])
        return Referee(self.code, self.sandbox, self.scratch, access, Redactor([SECRET]), kept)

    def tree(self, files):
        git(self.repository, "checkout", "--quiet", "--detach", "main")
        return self.code.tree_of(commit(self.repository, files))

    def trees(self, files, champion=None):
        champion = self.tree(champion) if champion else self.base
        return Trees(baseline=self.base, base=self.base, champion=champion, candidate=self.tree(files))

    def measure(self, planned, observer=None):
        measured = self.referee.measure(planned, observer or Observer())
        self.record, self.logs = measured.measurement, measured.logs
        return decide(self.record)

    def experiment(self, files, champion=None, observer=None, **options):
        trees = self.trees(files, champion)
        return self.measure(plan_experiment(self.settings, trees, candidate_number=1, **options), observer)

    def value(self, files):
        """The goal metric of one quick run."""
        found = self.experiment(files, quick=True)
        assert found.verdict == "RECORDED", found.reason
        return found.candidate

    def preflight(self, reveal=True):
        return self.referee.preflight(self.settings, self.base, Observer(), reveal=reveal)

    @property
    def everything_recorded(self):
        return f"{self.record.model_dump_json()} {self.logs}"
