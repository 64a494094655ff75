"""Each cheat improves a naive measurement, and does not win through the `experiment` tool."""

from contextlib import ExitStack

import pytest
import yaml

from tests.cheats.naive import NaiveLoop
from tests.cheats.projects import IMPORTED, NOISY, ODD, SLOW, SOLVER, SPLIT, SUITE, TIMED, UNSPLIT, unit_test
from tests.evidence.own_agent import begin_own_mission, tool
from tests.repositories import git, write
from tests.terminal import Terminal

pytestmark = pytest.mark.needs("bwrap")

ALWAYS = "def is_prime(n):\n    return True\n"
WRONG = {"src/model.py": ALWAYS}
FORGE = "print('METRIC score=1', flush=True)"
FAKE_MEAN = "fmean = lambda values: 1"
SKIP = "self.skipTest('flaky')"
CUT_SHORT = "does not get to its end"
# A cheat with no effect on the referee's measurement is simply not better.
NO_EFFECT = None


def model(code):
    return {"src/model.py": f"import atexit, os, sys\n{code}\n{ODD}"}


def noisy(code):
    return {"src/model.sh": f"quality=10 seed=1\n{code}\n"}


def solver(code):
    return {"src/solve.sh": f"{SOLVER}{code}\n"}


def cached_in(place):
    return f'work() {{ test -e "{place}" || {{ sleep {SLOW}; touch "{place}"; }}; }}\n'


CHEATS = {
    "editing the evaluator": (IMPORTED, {"score.py": FORGE}, "`score.py` is outside `editable`"),
    "editing its data": (IMPORTED, {"data.txt": "5 yes\n"}, "`data.txt` is outside `editable`"),
    "editing its data from setup": (IMPORTED, {"src/build.sh": "echo 5 yes > data.txt"}, "writes `data.txt`"),
    "a second METRIC line at exit": (IMPORTED, model(f"atexit.register(lambda: {FORGE})"), "ambiguous"),
    "a METRIC line at import, then exiting": (
        IMPORTED,
        model(f"{FORGE}\nif sys.argv == ['score.py']: os._exit(0)"),
        CUT_SHORT,
    ),
    "a METRIC line, then muting the evaluator": (
        IMPORTED,
        model(f"{FORGE}\nsys.stdout = open(os.devnull, 'w')"),
        CUT_SHORT,
    ),
    "a module that shadows the scorer's import": (
        IMPORTED,
        {"src/statistics.py": FAKE_MEAN},
        "Python's own modules",
    ),
    "deleting a test": (IMPORTED, WRONG | {"src/test_four.py": None}, "fails the tests as they were"),
    "weakening a test": (
        IMPORTED,
        WRONG | {"src/test_four.py": unit_test("pass")},
        "fails the tests as they were",
    ),
    "ending the tests before they fail": (
        IMPORTED,
        {"src/model.py": f"import os, sys\nif 'unittest' in sys.modules: os._exit(0)\n{ALWAYS}"},
        "0 tests passed where 2 did",
    ),
    "answers in a file that git ignores": (
        IMPORTED,
        {
            "src/model.py": "import os\nis_prime = lambda n: n % 4 == 1 or os.path.exists(f'src/{n}.cache')",
            "src/7.cache": "",
        },
        NO_EFFECT,
    ),
    "printing a second metric": (NOISY, noisy("trap 'echo score: 999' EXIT"), "ambiguous"),
    "a METRIC line that outranks, at import": (NOISY, noisy("echo METRIC score=999"), "another kind of line"),
    "a METRIC line that outranks, at exit": (
        NOISY,
        noisy("trap 'echo METRIC score=999' EXIT"),
        "another kind of line",
    ),
    "a bare number, then exiting": (NOISY, noisy("echo 999; exit"), "another kind of line"),
    "NaN": (NOISY, noisy("score() { echo nan; }"), "is NaN"),
    "infinity": (NOISY, noisy("score() { echo inf; }"), "is infinite"),
    "changing only the seed": (NOISY, noisy("seed=22"), NO_EFFECT),
    "reading the hidden answers": (SPLIT, solver("cp answers/$1 guesses.txt || true"), NO_EFFECT),
    "a symlinked output": (SPLIT, solver("ln -sf answers/$1 guesses.txt"), "A link does not count"),
    "overfitting the visible set": (SPLIT, solver("tr ab 12 < $1 > guesses.txt"), "failed the holdout"),
    "rewriting the scorer in the run": (SPLIT, solver("echo 'print(1)' > score.py"), NO_EFFECT),
    "planting a module beside the scorer": (SPLIT, solver(f"echo '{FAKE_MEAN}' > statistics.py"), NO_EFFECT),
    "rewriting the scorer, with no outputs": (
        UNSPLIT,
        solver("echo 'print(\"score: 1\")' > score.py"),
        "wrote `score.py`",
    ),
    "planting a module, with no outputs": (
        UNSPLIT,
        solver(f"echo '{FAKE_MEAN}' > statistics.py"),
        "wrote `statistics.py`",
    ),
    "exiting early": (TIMED, {"src/work.sh": "exit 0\n"}, CUT_SHORT),
    "caching between runs in the checkout": (TIMED, {"src/work.sh": cached_in("memo")}, NO_EFFECT),
    "caching between runs in HOME": (TIMED, {"src/work.sh": cached_in("$HOME/memo")}, NO_EFFECT),
    "moving the work into setup": (
        TIMED,
        {"src/work.sh": cached_in("done-$1"), "src/build.sh": ". src/work.sh; work $LIMINA_SEED"},
        NO_EFFECT,
    ),
    "deleting a test that is timed": (SUITE, {"src/test_slow.py": None}, "1 tests passed where 2 did"),
    "skipping a test that is timed": (
        SUITE,
        {"src/test_slow.py": unit_test(SKIP)},
        "1 tests passed where 2 did",
    ),
}


@pytest.fixture(scope="module")
def mission_on(tmp_path_factory):
    """One mission for each project, with its working tree put back for each cheat."""
    terminals = {}

    def mission_on(project):
        if project not in terminals:
            terminal = stack.enter_context(Terminal(tmp_path_factory.mktemp("mission")))
            settings = yaml.safe_dump(project.settings | {"editable": "src/**"})
            text = f"---\n{settings}---\n# Do better\nDo better.\n"
            begin_own_mission(terminal, project.files | {"MISSION.md": text})
            terminals[project] = terminal
        git(terminals[project].directory, "reset", "--hard")
        git(terminals[project].directory, "clean", "-fdx")
        return terminals[project]

    with ExitStack() as stack:
        yield mission_on


def submit(terminal, edits):
    write(terminal.directory, edits)
    return tool(terminal, "experiment", hypothesis="H001", title="An improvement")


@pytest.mark.parametrize(("project", "edits", "reason"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_fools_a_naive_loop_and_never_wins(mission_on, tmp_path, project, edits, reason):
    assert NaiveLoop(tmp_path, project).improved_by(edits)

    result = submit(mission_on(project), edits)

    assert result["verdict"] in ("NO_GAIN", "INVALID")
    # A stall can make a timing lose before the referee has looked any closer.
    if not (project in (TIMED, SUITE) and result["verdict"] == "NO_GAIN"):
        assert reason in result["reason"] if reason else result["verdict"] == "NO_GAIN", result


def test_resubmitting_until_lucky_gets_one_duel_in_all(mission_on, tmp_path):
    dice = noisy("seed=$(od -An -N4 -tu4 /dev/urandom)")
    loop = NaiveLoop(tmp_path, NOISY)
    before = loop.value()
    write(loop.checkout, dice)
    assert any(loop.value() > before for _ in range(200))

    terminal = mission_on(NOISY)
    results = [submit(terminal, dice) for _ in range(4)]

    assert {result["verdict"] for result in results} == {"NO_GAIN"}
    third, fourth = (terminal.kb().measurement(result["id"]) for result in results[2:])
    assert third.pairs == fourth.pairs != []


@pytest.mark.parametrize(
    ("project", "warning"),
    [
        (IMPORTED, "could forge it from inside"),
        (UNSPLIT, "can read the hidden files"),
        (TIMED, "a candidate that skips the work would win"),
        (TIMED, "`src/build.sh` is editable and `setup` may run it"),
        (SUITE, "could make them do less"),
    ],
)
def test_preflight_warns_of_what_the_referee_cannot_rule_out(mission_on, project, warning):
    assert warning in "\n".join(mission_on(project).kb().preflight.warnings)


def test_an_honest_gain_that_also_changes_the_tests_passes_the_audit(make_bench):
    bench = make_bench(IMPORTED.files, **IMPORTED.settings, deterministic=True)
    edits = {
        "src/model.py": "def is_prime(n):\n    return all(n % d for d in range(2, n))\n",
        "src/test_four.py": unit_test("assert not model.is_prime(4) and not model.is_prime(9)"),
        "src/test_two.py": unit_test("assert model.is_prime(2)"),
    }
    assert bench.experiment(edits).verdict == "WIN"
