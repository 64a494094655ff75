"""From one sentence to a measured win."""

import pytest

from tests import tiny
from tests.evidence.own_agent import tool
from tests.repositories import git, write
from tests.scripted_model import Call, Say, ScriptedModel, Shell

pytestmark = pytest.mark.needs("bwrap")

FILES = {"MISSION.md": "# Make the page smaller\nIt loads slowly.\n", "page.html": "<p>    Hello    </p>\n"}
SETTINGS = {
    "goal": "minimize size",
    "measure": "sh size.sh",
    "editable": ["page.html"],
    "deterministic": True,
}
GUARDED = SETTINGS | {"checks": ["grep -q Hello page.html"]}
BROKEN, EVALUATOR = "echo size: $(wc -c < index.html)", "echo size: $(wc -c < page.html)"
SMALLER = "<p>Hello</p>"
STEERING = "Check that the greeting stays."


def assert_frozen_won_and_verified(terminal, reviewer):
    kb = terminal.kb()
    assert (kb.mission.settings.checks, kb.state.approved_proposal) == (GUARDED["checks"], 2)
    assert (kb.state.standing.baseline, kb.state.standing.best) == (21, 13)
    subjects = git(terminal.directory, "log", "--format=%s", "main..limina/1/findings").splitlines()
    assert subjects[1:] == ["Drop the spaces", "Add the evaluator of mission 1"]
    assert git(terminal.directory, "show", "limina/1/findings:size.sh") == EVALUATOR
    assert reviewer.json("verify", 1, "F001")["holds"]
    terminal.assert_valid()


def test_with_your_own_agent(terminal, fresh_clone):
    def propose(settings):
        return tool(terminal, "propose", settings=settings, text="Bytes stand for the time to load.")

    def experiment(edits):
        write(terminal.directory, edits)
        return tool(terminal, "experiment", hypothesis="H001", title="Drop the spaces")

    terminal.create(FILES)
    terminal.run("start", 1)
    assert "Only the team sets `network`" in terminal.refusal(
        "propose", settings={"network": "open"}, text="t"
    )
    write(terminal.directory, {"size.sh": BROKEN})
    assert "no metric `size`" in propose(SETTINGS)["problems"][0]
    assert terminal.json("status", 1)["status"] == "RUNNING"

    write(terminal.directory, {"size.sh": EVALUATOR, "page.html": FILES["page.html"] * 2})
    assert propose(SETTINGS)["status"] == "WAITING"
    shown = terminal.run("status", 1).stdout
    for part in ("Bytes stand for", "minimize size", f"+{EVALUATOR}", "size 42", "--kind approval"):
        assert part in shown
    assert "Warning: The proposal itself changes `page.html`" in shown
    assert "WAITING" in terminal.refusal("propose", settings=GUARDED, text="Again.")

    terminal.run("steer", 1, STEERING)
    assert STEERING in tool(terminal, "brief")["guidance"]
    assert terminal.kb().mission.settings.goal is None
    write(terminal.directory, {"page.html": FILES["page.html"]})
    assert propose(GUARDED)["proposal"] == 2
    write(terminal.directory, {"size.sh": "echo size: 1"})
    terminal.run("steer", 1, "--kind", "approval")

    tool(terminal, "hypothesize", **tiny.IDEA)
    assert "`size.sh` is outside `editable`" in experiment({})["reason"]
    assert "frozen" in terminal.refusal("propose", settings=SETTINGS, text="Easier.")
    assert experiment({"size.sh": EVALUATOR, "page.html": f"{SMALLER}\n"})["verdict"] == "WIN"
    tool(terminal, "conclude", experiment="E002", title="Spaces cost bytes", text="They do.")
    tool(terminal, "checkpoint", then="finish", text="Done.")
    assert_frozen_won_and_verified(terminal, fresh_clone())


def test_with_a_real_engine(terminal, fresh_clone):
    seen = {}

    def researcher(request):
        yield Shell(f"printf %s '{BROKEN}' > size.sh")
        seen["broken"] = (yield Call("propose", settings=SETTINGS, text="Bytes.")).result_json
        yield Shell(f"printf %s '{EVALUATOR}' > size.sh")
        request = yield Call("propose", settings=SETTINGS, text="Bytes.")
        while STEERING not in request.text:
            request = yield Say("Waiting.")
        request = yield Call("propose", settings=GUARDED, text="Bytes, and the greeting.")
        while "Go ahead." not in request.text:
            request = yield Say("Waiting.")
        yield Call("hypothesize", **tiny.IDEA)
        yield Shell(f"echo '{SMALLER}' > page.html")
        yield Call("experiment", hypothesis="H001", title="Drop the spaces")
        yield Call("conclude", experiment="E001", title="Spaces cost bytes", text="They do.")
        yield Call("checkpoint", then="finish", text="Done.")

    terminal.create(FILES, "codex")
    with ScriptedModel(researcher) as model:
        terminal.use_model(model)
        assert terminal.json("run", 1)["waiting_for"] == "approval"
        terminal.run("steer", 1, STEERING)
        assert terminal.json("run", 1)["waiting_for"] == "approval"
        assert "Proposal 2: Bytes, and the greeting." in terminal.run("status", 1).stdout
        terminal.run("steer", 1, "Go ahead.", "--kind", "approval")
        assert terminal.json("run", 1)["status"] == "COMPLETE"

    assert not seen["broken"]["ok"]
    assert_frozen_won_and_verified(terminal, fresh_clone())
