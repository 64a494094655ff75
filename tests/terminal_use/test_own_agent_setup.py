"""`limina init --local`, and a person's own Claude Code or Codex working from what it wrote."""

import json
import subprocess
import tomllib
from importlib.resources import files

import pytest
from codex_cli_bin import bundled_codex_path

from tests import tiny
from tests.repositories import make_repository, write
from tests.scripted_model import Call, ScriptedModel
from tests.terminal import ENGINES

THEIRS = {
    ".mcp.json": '\ufeff{"mcpServers": {"other": {"command": "other"}}}',
    ".codex/config.toml": '# Mine\nmodel_verbosity = "low"\n',
    "AGENTS.md": "# Rules\r\n\r\nBe kind.\r\n",
    "CLAUDE.md": "Use tabs.",
}


def test_init_keeps_what_the_files_hold_and_a_second_changes_nothing(terminal):
    make_repository(terminal.directory, THEIRS)

    assert len(terminal.json("init", "--local")["written"]) == 6
    assert terminal.json("--local", "init")["written"] == []

    text = {path: (terminal.directory / path).read_bytes().decode() for path in THEIRS}
    assert list(json.loads(text[".mcp.json"])["mcpServers"]) == ["other", "limina"]
    assert tomllib.loads(text[".codex/config.toml"])["mcp_servers"]["limina"]["args"] == ["mcp"]
    for path in (".codex/config.toml", "AGENTS.md", "CLAUDE.md"):
        assert text[path].startswith(THEIRS[path])
    assert "`brief`" in text["CLAUDE.md"] and "\n" not in text["AGENTS.md"].replace("\r\n", "")


def test_a_broken_configuration_is_named_and_nothing_is_written(terminal):
    make_repository(terminal.directory, {".codex/config.toml": "[oops"})

    assert ".codex/config.toml cannot be read" in terminal.run("init", "--local", code=2).stderr
    assert not (terminal.directory / ".mcp.json").exists()


def as_a_user_starts(engine, terminal, model):
    """Only the model's address, and the answers to the engine's own questions about trust, are added."""
    if engine == "claude-code":
        return [
            files("claude_agent_sdk") / "_bundled/claude",
            "-p",
            "Go on.",
            "--allowedTools",
            "mcp__limina",
        ]
    provider = f'name = "Scripted"\nbase_url = "{model.url}/v1"\nenv_key = "OPENAI_API_KEY"\n'
    quiet = "check_for_update_on_startup = false\nanalytics.enabled = false\n"
    quiet += "features = {plugins = false, apps = false}\n"
    trust = f'[projects."{terminal.directory}"]\ntrust_level = "trusted"\n'
    settings = f'model_provider = "scripted"\n{quiet}[model_providers.scripted]\n{provider}{trust}'
    write(terminal.folder / "home", {".codex/config.toml": settings})
    return [bundled_codex_path(), "exec", "Go on."]


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("engine", ENGINES)
def test_a_persons_own_engine_picks_up_from_the_brief_and_completes_an_experiment(terminal, engine):
    terminal.create(tiny.files())
    terminal.run("init", "--local")
    terminal.run("start", 1)
    seen = {}

    def researcher(request):
        seen["first"] = request.text
        seen["brief"] = (yield Call("brief")).result_json["text"]
        yield Call("hypothesize", **tiny.IDEA)
        write(terminal.directory, {"value.toml": "value = 11\n"})
        seen["result"] = (yield Call("experiment", hypothesis="H001", title="Eleven")).result_json

    with ScriptedModel(researcher) as model:
        terminal.use_model(model)
        env = terminal.env | dict.fromkeys(
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"), "1"
        )
        command = as_a_user_starts(engine, terminal, model)
        done = subprocess.run(
            command, cwd=terminal.directory, env=env, input="", capture_output=True, text=True
        )

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Research with Limina" in seen["first"] and "Set up or continue a Limina" in seen["first"]
    assert "Raise the score" in seen["brief"]
    assert (seen["result"]["verdict"], seen["result"]["caveats"]) == ("WIN", ["agent not isolated"])
