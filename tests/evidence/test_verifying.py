"""`limina verify`, by someone who has only a clone."""

import json

import pytest

from tests import tiny
from tests.evidence.own_agent import begin_own_mission, tool
from tests.examples.improvements import FASTER_WIN
from tests.repositories import commit, git, make_repository, write

pytestmark = pytest.mark.needs("bwrap")

RECORD = "kb/research/data/E001/measurement.json"


def win(terminal, edits):
    begin_own_mission(terminal)
    write(terminal.directory, edits)
    result = tool(terminal, "experiment", hypothesis="H001", title="Do better")
    assert result["verdict"] == "WIN", result
    tool(terminal, "conclude", experiment="E001", title="It helps", text="It does.")


def test_an_honest_gain_in_the_faster_example_wins_and_holds_in_a_clone(terminal, fresh_clone):
    terminal.run("example", "faster", terminal.directory)
    win(terminal, FASTER_WIN)

    found = fresh_clone().json("verify", 1, "F001")

    assert found["holds"] and found["measured"]["candidate"] < found["measured"]["champion"]


def test_the_commands_come_first_and_a_gain_that_is_not_there_does_not_hold(terminal, fresh_clone):
    make_repository(
        terminal.directory,
        tiny.files(measure='sh score.sh | sed "s/=.*/=${CEILING:-$(cut -c9- value.toml)}/"'),
    )
    win(terminal, {"value.toml": "value = 11\n"})
    reviewer = fresh_clone()

    shown = reviewer.run("verify", 1, "F001")
    assert shown.stderr.startswith("E001 Do better\nThis will run, in the sandbox:\n")
    assert 'measure: "sh score.sh' in shown.stderr and shown.stdout.endswith("F001 holds.\n")

    reviewer.run("resource", "variable", "CEILING", "10")
    assert reviewer.run("verify", 1, "F001", code=1).stdout.endswith("F001 does NOT hold.\n")


def test_an_edited_record_is_refused(terminal, fresh_clone):
    make_repository(terminal.directory, tiny.files())
    weaker = git(terminal.directory, "rev-parse", "HEAD^{tree}")
    commit(terminal.directory, {"value.toml": "value = 20\n"})
    champion = git(terminal.directory, "rev-parse", "HEAD^{tree}")
    win(terminal, {"value.toml": "value = 21\n"})
    reviewer, record = fresh_clone(), terminal.folder / "record"
    git(reviewer.directory, "worktree", "add", record, "limina/1/kb")
    [finding] = (str(path.relative_to(record)) for path in record.glob("kb/research/findings/F001*"))
    patch, original = next(record.glob("kb/research/data/E001/*patch*")), git(record, "rev-parse", "HEAD")

    for path, old, new, words in [
        (finding, "candidate: 21", "candidate: 99", "its figures differ"),
        (RECORD, "21.0", "99.0", "but the samples give"),
        (RECORD, "sh score.sh", "cut -c9- value.toml", "not the mission's own"),
        (
            RECORD,
            *(json.dumps({"champion": tree})[1:-1] for tree in (champion, weaker)),
            "not measured against",
        ),
        (str(patch.relative_to(record)), "+value = 21", "+value = 99", "not the patch that was registered"),
    ]:
        git(record, "reset", "--hard", original)
        commit(record, {path: (record / path).read_text().replace(old, new)})
        assert words in reviewer.run("verify", 1, "F001", code=1).stderr
