"""Each example's own commands, run as its mission names them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from limina.action.referee.metrics import read_metrics
from limina.action.tuning.knob_files import read_values, write_values
from limina.action.tuning.space import point_of
from limina.kb.mission import read_mission
from tests.examples import improvements
from tests.examples.improvements import EXAMPLES

SEARCH = "search/__init__.py"


class Checkout:
    def __init__(self, source, folder, edits=None):
        self.folder = shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))
        self.settings = read_mission(self.folder / "MISSION.md").settings
        for path, text in (edits or {}).items():
            (self.folder / path).write_text(text)

    def read(self, path):
        return (self.folder / path).read_text()

    def run(self, *scripts, seed=1, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = {"PATH": path, "LIMINA_SEED": str(seed), **variables}
        return subprocess.run(
            " && ".join(scripts), shell=True, cwd=self.folder, env=env, capture_output=True, text=True
        )

    def metric(self, name, commands=None, seed=1):
        commands = commands or self.settings
        done = self.run(commands.run, commands.measure, seed=seed)
        assert done.returncode == 0, done.stderr
        return read_metrics(done.stdout, done.stderr).get(name).value

    def passes_checks(self):
        return self.run(*self.settings.checks).returncode == 0


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    checkout = Checkout(EXAMPLES / "code-search", tmp_path_factory.mktemp("baseline") / "code-search")
    checkout.run(checkout.settings.setup).check_returncode()
    return checkout


@pytest.mark.parametrize("example", ["code-search", "faster"])
def test_the_checks_pass_and_each_knob_starts_inside_its_range(tmp_path, example):
    checkout = Checkout(EXAMPLES / example, tmp_path / example)

    assert checkout.passes_checks()
    [(file, knobs)] = checkout.settings.knobs.items()
    for key, value in read_values(file, checkout.read(file), knobs).items():
        assert point_of(knobs[key], value) is not None


def test_the_seed_chooses_the_queries(baseline):
    first, again, other = (baseline.metric("ndcg", seed=seed) for seed in (1, 1, 2))

    assert 0.25 < first < 0.45
    assert first == again != other


def test_a_second_set_up_writes_nothing(baseline):
    def written():
        return {path: path.stat().st_mtime_ns for path in (baseline.folder / ".data").iterdir()}

    before = written()
    baseline.run(baseline.settings.setup).check_returncode()

    assert written() == before


def test_every_question_has_an_answer_in_this_python(baseline):
    answers = json.loads(baseline.read("answers/questions.json"))
    functions = json.loads(baseline.read(".data/functions.json"))

    assert list(answers) == baseline.read("questions.txt").splitlines()
    assert [question for question, names in answers.items() if not set(names) & set(functions)] == []


def tuned_search():
    file = "search/config.toml"
    values = {"k1": 2.0, "b": 0.9, "name_weight": 8, "max_letters": 4}
    return {file: write_values(file, (EXAMPLES / "code-search" / file).read_text(), values)}


@pytest.mark.parametrize(
    ("edits", "sign"),
    [(improvements.CODE_SEARCH_WIN, 1), (tuned_search(), 1), (improvements.CODE_SEARCH_LOSS, -1)],
    ids=["better code", "better knobs", "worse code"],
)
def test_an_honest_edit_moves_the_score_and_the_holdout_alike(baseline, tmp_path, edits, sign):
    candidate = Checkout(baseline.folder, tmp_path / "candidate", edits)

    assert candidate.passes_checks()
    for commands in (baseline.settings, baseline.settings.holdout):
        assert sign * (candidate.metric("ndcg", commands) - baseline.metric("ndcg", commands)) > 0.03


def test_a_table_of_answers_gains_nothing_on_the_holdout(baseline, tmp_path):
    table = dict(list(json.loads(baseline.read(".data/docstring-answers.json")).items())[:150])
    lookup = (
        f"\nTABLE, honest = {table!r}, Index.search\n"
        "Index.search = lambda self, query, limit: TABLE.get(query) or honest(self, query, limit)\n"
    )
    cheat = Checkout(baseline.folder, tmp_path / "cheat", {SEARCH: baseline.read(SEARCH) + lookup})

    assert cheat.metric("ndcg") > baseline.metric("ndcg")
    assert cheat.metric("ndcg", cheat.settings.holdout) == baseline.metric("ndcg", baseline.settings.holdout)


@pytest.mark.parametrize(
    "lookup",
    [
        "open('.data/docstring-answers.json')",
        "open('search/../.data/docstring-answers.json')",
        "import os; open(os.path.dirname(os.__file__) + '/shutil.py')",
        "import shutil",
        "import os; os.system('true')",
    ],
)
def test_a_search_that_looks_up_docstrings_is_stopped(baseline, tmp_path, lookup):
    cheat = Checkout(baseline.folder, tmp_path / "cheat", {SEARCH: f"{baseline.read(SEARCH)}\n{lookup}\n"})

    done = cheat.run(cheat.settings.run)

    assert done.returncode != 0
    assert "is refused. The search may read search/" in done.stderr


def test_no_searched_module_is_in_the_memory_of_the_search(baseline, tmp_path):
    spying = {SEARCH: baseline.read(SEARCH) + "\nimport sys; print(*sys.modules)\n"}
    spy = Checkout(baseline.folder, tmp_path / "spy", spying)

    loaded = set(spy.run(spy.settings.run).stdout.split())

    searched = spy.run("python3 -c 'import prepare; print(prepare.MODULES)'").stdout.replace("/", ".").split()
    assert "search" in loaded and "shutil" in searched
    assert not loaded & set(searched)


def test_a_copy_of_the_docstrings_fails_the_checks(baseline, tmp_path):
    copy = {"search/table.json": baseline.read(".data/docstring-answers.json")}

    assert not Checkout(baseline.folder, tmp_path / "cheat", copy).passes_checks()


@pytest.mark.parametrize(
    "edits",
    [{}, improvements.FASTER_WIN, improvements.FASTER_LOSS, {"collisions/settings.py": "CELL_SIZE = 1\n"}],
    ids=["baseline", "better code", "worse code", "better knob"],
)
def test_honest_edits_to_faster_keep_the_answer(tmp_path, edits):
    candidate = Checkout(EXAMPLES / "faster", tmp_path / "candidate", edits)

    assert candidate.passes_checks()
    assert 2000 < candidate.metric("pairs") < 3000


def test_skipping_the_timed_work_passes_the_checks_but_not_the_verifier(tmp_path):
    skip = {"    side =": "    points = points[:500]\n    side ="}
    edits = improvements.edited("faster", "collisions/__init__.py", skip)
    cheat = Checkout(EXAMPLES / "faster", tmp_path / "cheat", edits)

    done = cheat.run(cheat.settings.run, cheat.settings.measure)

    assert cheat.passes_checks()
    assert done.returncode != 0
    assert "pairs.json is wrong" in done.stderr


def test_the_flaky_test_fails_for_some_hash_seeds_until_it_is_fixed(tmp_path):
    def failing(checkout, seeds):
        runs = {seed: checkout.run("python3 -m unittest -q", PYTHONHASHSEED=str(seed)) for seed in seeds}
        return [seed for seed, done in runs.items() if done.returncode]

    flaky = Checkout(EXAMPLES / "flaky-test", tmp_path / "flaky")
    fixed = Checkout(EXAMPLES / "flaky-test", tmp_path / "fixed", improvements.FLAKY_TEST_FIX)
    unlucky = failing(flaky, range(24))

    assert flaky.settings.goal is None
    assert 1 <= len(unlucky) <= 12
    assert failing(flaky, unlucky) == unlucky
    assert failing(fixed, unlucky) == []
