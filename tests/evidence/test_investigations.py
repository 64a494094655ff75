"""Questions, answered with a `command` at some revisions."""

import pytest

from tests import tiny
from tests.evidence.own_agent import tool
from tests.examples.improvements import FLAKY_TEST_FIX
from tests.repositories import commit, git, write

pytestmark = pytest.mark.needs("bwrap")

TESTS = "python3 -m unittest -q"


def probe(terminal, command, **arguments):
    result = tool(terminal, "experiment", hypothesis="H001", title="Look", command=command, **arguments)
    assert result["verdict"] == "RECORDED", result
    return result


def failures(result):
    return {name: revision["failures"] for name, revision in result["revisions"].items()}


def test_recorded_runs_tell_why_the_flaky_test_fails(terminal, fresh_clone):
    terminal.run("example", "flaky-test", terminal.directory)
    terminal.run("mission", "create", "MISSION.md", "--engine", "external")
    terminal.run("start", 1)
    tool(terminal, "hypothesize", title="Set order", statement="It follows the hash seed.", refuted_if="not")
    search = f"for n in $(seq 60); do PYTHONHASHSEED=$n {TESTS} 2> /dev/null && good=$n || bad=$n; "
    search += 'test "$good" -a "$bad" && break; done; echo good=$good bad=$bad'
    seeds = probe(terminal, search)["revisions"]["workspace"]["metrics"]

    assert failures(probe(terminal, f"PYTHONHASHSEED={seeds['good']:.0f} {TESTS}", repeat=5)) == {
        "workspace": 0
    }
    write(terminal.directory, FLAKY_TEST_FIX)
    fixed = probe(
        terminal, f"PYTHONHASHSEED={seeds['bad']:.0f} {TESTS}", at=["baseline", "workspace"], repeat=5
    )
    assert failures(fixed) == {"baseline": 5, "workspace": 0}
    assert "ran too early" in fixed["logs"]["revision-1-baseline-failed.log"]
    tool(terminal, "conclude", experiment="E003", title="Set order", text="It is.", supported=True)

    assert fresh_clone().json("verify", 1, "F001")["holds"]


def test_a_regression_between_two_tags_is_measured_with_the_set_up_of_each(terminal, fresh_clone):
    mission = "---\nsetup: sh build.sh\n---\n# Why did p95 regress between v1.4 and v1.5?\nFind out.\n"
    terminal.create({"MISSION.md": mission, "build.sh": "echo 'echo p95_ms: 12' > ~/server"})
    git(terminal.directory, "tag", "v1.4")
    commit(terminal.directory, {"build.sh": "echo 'echo p95_ms: 30' > ~/server"})
    git(terminal.directory, "tag", "--annotate", "v1.5", "-m", "Release")
    commit(terminal.directory, {"build.sh": "echo 'echo p95_ms: 31' > ~/server"})
    terminal.run("start", 1)
    tool(terminal, "hypothesize", **tiny.IDEA)

    result = probe(terminal, "sh ~/server", at=["v1.4", "v1.5"], repeat=5)

    assert {name: at["metrics"]["p95_ms"] for name, at in result["revisions"].items()} == {
        "v1.4": 12,
        "v1.5": 30,
    }
    mistyped = '{"hypothesis": "H001", "title": "Look", "command": "true", "at": "1.4"}'
    assert "`1.4` is not a commit" in terminal.run("tool", 1, "experiment", mistyped, code=2).stderr
    assert fresh_clone().json("verify", 1, "E001")["holds"]
