"""The `external` engine: the tools from a terminal and over MCP, on a person's own working tree."""

import json

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests import tiny
from tests.repositories import git, make_repository, write
from tests.terminal import LIMINA, eventually

pytestmark = pytest.mark.needs("bwrap")


def start(terminal, **settings):
    terminal.create(tiny.files(**settings))
    terminal.run("start", 1)
    terminal.tool("hypothesize", **tiny.IDEA)


def attempt(terminal, value, **arguments):
    write(terminal.directory, {"value.toml": f"value = {value}\n"})
    return terminal.tool("experiment", hypothesis="H001", title=f"Try {value}", **arguments)


def test_a_mission_from_start_to_its_target(terminal):
    start(terminal, target="+50%", checks='"! grep -w 13 value.toml"')
    assert terminal.json("status", 1)["baseline"] == 10

    assert attempt(terminal, 9)["verdict"] == "NO_GAIN"
    assert (terminal.directory / "value.toml").read_text() == "value = 9\n"
    failed = attempt(terminal, 13)
    assert failed["verdict"] == "INVALID" and "value = 13" in failed["reason"]
    assert attempt(terminal, 12, quick=True)["verdict"] == "RECORDED"
    won = attempt(terminal, 12)
    assert (won["verdict"], won["champion"], won["candidate"], won["target_met"]) == ("WIN", 10, 12, False)
    assert won["caveats"] == ["agent not isolated"]
    assert attempt(terminal, 15)["target_met"]
    terminal.tool("conclude", experiment="E005", title="Fifteen is enough", text="It is.")

    terminal.run("steer", 1, "Mention the limits.")
    assert "guidance has arrived" in terminal.refusal("checkpoint", then="finish", text="Done.")
    assert "Mention the limits." in terminal.tool("brief")["guidance"]
    terminal.tool("checkpoint", then="finish", text="Done, within limits.")

    status = terminal.json("status", 1)
    assert (status["status"], status["outcome"], status["baseline"], status["best"]) == (
        "COMPLETE",
        "target_met",
        10,
        15,
    )
    subjects = git(terminal.directory, "log", "--format=%s", "main..limina/1/findings").splitlines()
    assert subjects == ["Add the report of mission 1", "Try 15", "Try 12"]
    assert "Fifteen is enough" in git(
        terminal.directory, "show", "limina/1/findings:limina-reports/mission-1.md"
    )
    assert "COMPLETE" in terminal.refusal("hypothesize", **tiny.IDEA)
    terminal.assert_valid()


def test_the_plan_is_on_the_branch_before_anything_runs_and_a_killed_duel_is_finished(terminal):
    start(terminal, measure='"grep -q 10 value.toml || sleep 0.5; sh score.sh"')
    write(terminal.directory, {"value.toml": "value = 11\n"})
    call = terminal.spawn("tool", 1, "experiment", json.dumps({"hypothesis": "H001", "title": "Eleven"}))
    eventually(lambda: terminal.kb().state.measuring)
    call.kill()
    call.wait()
    write(terminal.directory, {"value.toml": "value = 0\n"})

    assert b"+value = 11" in terminal.kb().patch("E001") and not terminal.kb().measurement("E001").pairs
    result = terminal.tool("wait", id="E001")
    assert (result["verdict"], result["candidate"]) == ("WIN", 11)


def test_in_a_linked_worktree_the_limit_of_experiments_is_raised_and_work_goes_on_over_mcp(terminal):
    make_repository(terminal.folder / "main", tiny.files(budget="{experiments: 1}"))
    git(terminal.folder / "main", "worktree", "add", "--quiet", str(terminal.directory))
    terminal.run("mission", "create", "MISSION.md", "--engine", "external")
    terminal.run("start", 1)
    assert terminal.tool("brief")["tools"]["hypothesize"]["arguments"].keys() == tiny.IDEA.keys()
    terminal.tool("hypothesize", **tiny.IDEA)

    assert attempt(terminal, 10)["verdict"] == "INVALID"
    refusal = terminal.refusal("experiment", hypothesis="H001", title="More")
    assert "`limina budget 1 experiments=2`" in refusal
    terminal.run("budget", 1, "experiments=2")

    write(terminal.directory, {"value.toml": "value = 11\n"})
    server = StdioServerParameters(
        command=LIMINA, args=["mcp", "1"], cwd=terminal.directory, env=terminal.env
    )

    async def session():
        async with Client(server) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            refused = await client.call_tool("conclude", {"experiment": "E002", "title": "t", "text": "t"})
            return (
                names,
                refused,
                await client.call_tool("experiment", {"hypothesis": "H001", "title": "Eleven"}),
            )

    names, refused, won = anyio.run(session)
    assert {"brief", "propose", "experiment", "wait", "tune", "checkpoint"} <= set(names)
    assert refused.is_error and "no experiment `E002`" in refused.content[0].text
    assert json.loads(won.content[0].text)["verdict"] == "WIN"


@pytest.mark.parametrize(("ending", "code"), [("cat answers; false", 1), ("echo score=1 $(cat answers)", 0)])
def test_what_a_scorer_prints_of_hidden_files_is_never_recorded(terminal, ending, code):
    terminal.create(tiny.files(measure=ending, hidden="answers") | {"answers": "the-answer"})
    terminal.run("start", 1, code=code)

    assert "the-answer" not in git(terminal.directory, "log", "--patch", "limina/1/kb")
    shown = terminal.run("preflight", "MISSION.md", code=code)
    assert "the-answer" in shown.stdout + shown.stderr
