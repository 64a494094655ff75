"""Whole missions with the real engines against the scripted model."""

import base64

import pytest

from tests import tiny
from tests.examples.improvements import CODE_SEARCH_LOSS, CODE_SEARCH_WIN
from tests.repositories import git
from tests.scripted_model import Call, Say, ScriptedModel, Shell
from tests.terminal import ENGINES, KEY, eventually

pytestmark = [pytest.mark.needs("bwrap"), pytest.mark.parametrize("engine", ENGINES)]


def edit(files):
    encoded = {path: base64.b64encode(text.encode()).decode() for path, text in files.items()}
    return Shell("; ".join(f"echo {data} | base64 -d > {path}" for path, data in encoded.items()))


def test_an_engine_loses_one_experiment_wins_one_and_concludes_both(terminal, engine):
    """One engine works on the shipped example, and the other on a mission that is quicker to measure."""
    seen, on_example = {}, engine == "codex"
    loss, win = ({"value.toml": f"value = {value}\n"} for value in (9, 11))
    if on_example:
        loss, win = CODE_SEARCH_LOSS, CODE_SEARCH_WIN

    def researcher(request):
        seen["prompt"] = request.text
        yield Call("hypothesize", title="Split names", statement="Names hold words.", refuted_if="no gain")
        yield edit(loss)
        seen["loss"] = (yield Call("experiment", hypothesis="H001", title="A bad idea")).result_json
        yield Call("conclude", experiment="E001", title="It does not help", text="It loses words.")
        seen["after the loss"] = (yield Shell("echo changed: $(git status --porcelain | wc -l)")).result
        yield edit(win)
        seen["win"] = (yield Call("experiment", hypothesis="H001", title="A good idea")).result_json
        yield Call("conclude", experiment="E002", title="It helps", text="More words match.")
        yield Call("checkpoint", then="finish", text="One idea of two held.")
        yield Say("Done.")

    with ScriptedModel(researcher, key=KEY) as model:
        terminal.use_model(model)
        if on_example:
            status = terminal.json("example", "code-search", terminal.directory, "--run", "--engine", engine)
        else:
            terminal.create(tiny.files(), engine)
            status = terminal.json("run", 1)

    assert "Giving up honestly" in seen["prompt"] and status["title"] in seen["prompt"]
    assert (seen["loss"]["verdict"], seen["win"]["verdict"]) == ("NO_GAIN", "WIN")
    assert "changed: 0" in seen["after the loss"]
    assert status["status"] == "COMPLETE" and status["best"] > status["baseline"]
    assert status["spend"]["usd"] > 0 and status["spend"]["cost_sources"] == ["price list"]
    review = terminal.json("review", 1)
    assert [(f["id"], f["verdict"]) for f in review["findings"]] == [("F001", "NO_GAIN"), ("F002", "WIN")]
    for path, text in win.items():
        assert git(terminal.directory, "show", f"limina/1/findings:{path}") == text.strip()
    assert git(terminal.directory, "status", "--porcelain") == ""
    terminal.assert_valid()


def test_guidance_cuts_a_wait_short_and_the_experiment_goes_on_afterwards(terminal, engine):
    terminal.create(tiny.files(measure="sleep 0.2; sh score.sh", deterministic=None), engine)
    seen = {}

    def researcher(request):
        yield Call("hypothesize", **tiny.IDEA)
        yield Shell(tiny.set_value(11))
        request = yield Call("experiment", hypothesis="H001", title="Eleven")
        while "Why eleven?" not in request.text:
            request = yield Shell("sleep 0.2")
        seen["measuring"] = terminal.kb().state.measuring
        yield Call("reply", guidance="G001", text="It is more than ten.")
        seen["result"] = (yield Call("wait", id="E001")).result_json
        yield Call("checkpoint", then="ask", text="Shall I try twelve?")

    with ScriptedModel(researcher) as model:
        terminal.use_model(model)
        run = terminal.spawn("run", 1)
        model.wait_for("Raise the score")
        eventually(lambda: terminal.kb().state.measuring)
        terminal.run("steer", 1, "Why eleven?")
        assert run.wait(120) == 0

    assert seen["measuring"] == ["E001"] and seen["result"]["verdict"] == "WIN"
    status = terminal.json("status", 1)
    assert (status["status"], status["blocker"]) == ("WAITING", "Shall I try twelve?")
    guidance = terminal.json("review", 1, "--artifact", "G001")
    assert guidance["status"] == "acknowledged" and "It is more than ten." in guidance["text"]
