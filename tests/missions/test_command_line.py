"""The command as a new user meets it: the tuner, the lifecycle, and mistakes."""

import shutil
from importlib.resources import files
from pathlib import Path

import pytest

from limina.kb.validate import validate
from tests import tiny
from tests.repositories import commit, make_repository, write
from tests.terminal import eventually

KNOBS = '{"value.toml": {value: {min: 0, max: 20}}}'


def test_a_mission_fails_with_its_commands_output_is_mended_and_goes_on_in_the_background(terminal):
    terminal.create(tiny.files(knobs=KNOBS, editable=None, target="11", setup="cat needed.txt"), "tuner")

    assert "needed.txt: No such file" in terminal.run("run", 1, code=1).stderr
    assert terminal.json("status", 1)["status"] == "FAILED"
    assert validate(terminal.kb()).problems == []

    commit(terminal.directory, {"needed.txt": "here"})
    assert terminal.json("resume", 1) == {"mission": 1, "status": "RUNNING"}
    feed = terminal.run("watch", 1).stdout
    eventually(lambda: terminal.kb().state.lease is None)

    status = terminal.json("status", 1)
    assert (status["status"], status["outcome"], status["baseline"]) == ("COMPLETE", "target_met", 10)
    assert status["best"] > 10 and status["spend"]["usd"] == 0 and "WIN" in feed
    assert [run["engine"] for run in terminal.json("runs", 1)] == ["tuner"] * 2
    assert "F" in {hit["id"][0] for hit in terminal.json("search", "beating champions")}
    assert "frozen" in terminal.run("mission", "edit", 1, "MISSION.md", code=1).stderr
    terminal.assert_valid()


def test_ctrl_c_pauses_and_a_second_run_is_refused_meanwhile(terminal):
    terminal.create(tiny.files(knobs=KNOBS, measure="sleep 60"), "tuner")
    run = terminal.spawn("run", 1)
    terminal.worker()

    assert "is working on it" in terminal.run("run", 1, code=1).stderr
    run.send_signal(2)
    assert run.wait(30) == 0
    state = terminal.kb().state
    assert (state.status, state.lease) == ("PAUSED", None)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "OPENAI_API_KEY"),
        ({"engine": "claude-code"}, "ANTHROPIC_API_KEY"),
        ({"engine": "tuner", "knobs": KNOBS, "secrets": "HF_TOKEN"}, "limina resource secret HF_TOKEN"),
    ],
)
def test_a_missing_key_is_named_and_nothing_starts(terminal, settings, named):
    make_repository(terminal.directory, tiny.files(**settings))
    assert terminal.json("mission", "create", "MISSION.md") == {"mission": 1, "status": "CREATED"}

    assert named in terminal.run("run", 1, code=1).stderr
    assert terminal.kb().state.status == "CREATED"


def test_mistakes_get_a_message_and_the_right_exit_code(terminal):
    assert "git init" in terminal.run("status", 1, code=2).stderr
    terminal.create(tiny.files())
    write(terminal.directory, {"BROKEN.md": tiny.mission_text(gaol="x")})

    for arguments, code, message in [
        (
            ("mission", "create", "BROKEN.md"),
            2,
            "BROKEN.md, line 6: `gaol` is not a known key. Did you mean `goal`?",
        ),
        (("mission", "create", "ABSENT.md"), 2, "Cannot read the mission file ABSENT.md"),
        (("mission", "create", "MISSION.md", "--engine", "tuner"), 2, "needs `knobs`"),
        (("status", 7), 1, "There is no mission 7"),
        (("pause", 1), 1, "is CREATED, so it cannot pause"),
        (("steer", 1, " "), 2, "empty"),
        (("budget", 1, "usd=lots"), 2, "`usd` (lots) must be a number"),
        (("tool", 1, "hypothesise"), 2, "Did you mean `hypothesize`?"),
        (("tool", 1, "hypothesize", "{title}"), 2, "not JSON"),
        (("tool", 1, "observe", '{"experiment": "E001"}'), 2, "`text` is missing"),
        (("example", "code-serch", "x"), 2, "Did you mean `code-search`?"),
        (("example", "faster", "."), 2, "new or empty folder"),
        (("kb", "validate", "nowhere"), 2, "not a folder"),
        (("kb", "validate", "."), 1, "mission/CHALLENGE.md, line 1: every kb needs this file"),
    ]:
        assert message in terminal.run(*arguments, code=code).stderr
    assert [each["mission"] for each in terminal.json("mission", "list")] == [1]


def test_a_secret_is_write_only_and_reaches_only_a_mission_that_lists_it(terminal):
    make_repository(
        terminal.directory, tiny.files(measure='echo "METRIC score=${#TOKEN}${SIZE}"', secrets="TOKEN")
    )
    write(terminal.directory, {"OTHER.md": tiny.mission_text(measure='echo "METRIC score=${#TOKEN}${SIZE}"')})
    terminal.run("resource", "secret", "TOKEN", "--from-stdin", stdin="seven-7\n")
    terminal.run("resource", "variable", "SIZE", "3")

    assert terminal.json("resource", "list") == [
        {"name": "SIZE", "kind": "variable", "value": "3"},
        {"name": "TOKEN", "kind": "secret", "value": None},
    ]
    assert terminal.json("preflight", "MISSION.md")["metrics"]["score"] == 73
    assert terminal.json("preflight", "OTHER.md")["metrics"]["score"] == 3
    assert "seven-7" not in terminal.run("resource", "secret", "TOKEN", "seven-7", code=2).stderr
    assert "reserved" in terminal.run("resource", "variable", "LD_PRELOAD", "x", code=2).stderr
    assert not any(b"seven-7" in file.read_bytes() for file in terminal.folder.rglob("*") if file.is_file())


def test_without_a_sandbox_only_the_tuner_starts_unless_told(terminal):
    (tools := terminal.folder / "bin").mkdir()
    for program in ("git", "sh", "bash", "sed", "cp"):
        (tools / program).symlink_to(shutil.which(program))
    terminal.env |= {"PATH": str(tools), "OPENAI_API_KEY": "dummy", "ANTHROPIC_API_KEY": "dummy"}
    terminal.env |= dict.fromkeys(("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"), "http://127.0.0.1:1")
    terminal.create(tiny.files(knobs=KNOBS, target="11"), "tuner")

    assert terminal.json("run", 1)["outcome"] == "target_met"
    assert terminal.json("review", 1)["experiments"][0]["caveats"] == ["not sandboxed"]
    for number, engine in enumerate(("codex", "claude-code", "external"), start=2):
        terminal.run("mission", "create", "MISSION.md", "--engine", engine)
        refusal = terminal.run("start", number, code=1).stderr
        assert "bubblewrap" in refusal and "--unsandboxed" in refusal
    assert terminal.json("start", 4, "--unsandboxed")["status"] == "RUNNING"
    sandbox = next(check for check in terminal.json("doctor")["checks"] if check["name"] == "sandbox")
    assert not sandbox["ok"] and "bubblewrap" in sandbox["detail"]


def test_the_examples_are_listed_and_no_room_hides_the_others(terminal):
    assert [each["name"] for each in terminal.json("example")] == ["code-search", "faster", "flaky-test"]
    assert not list(Path(__file__).parents[2].glob("*/limina/__init__.py"))
    assert len((files("limina.action") / "instructions.md").read_bytes()) < 6000
