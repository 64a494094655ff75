import json
from contextlib import ExitStack

from limina.action.engines.protocol import Activity
from limina.action.sandbox.protocol import Access
from limina.kb.usage import CostSource
from tests.engines.bench import INSTRUCTIONS, Ticker
from tests.scripted_model import Call, Say, Shell


def test_the_agent_edits_a_file_and_calls_a_tool(bench, engine):
    def researcher(request):
        assert INSTRUCTIONS in request.text
        assert request.prompt == "/clear the way to a better score"
        yield Shell("echo 'k1 = 1.2' > config.toml")
        request = yield Call("hypothesize", title="Lower k1")
        yield Say(f"Registered {request.result_json['id']}.")

    assert bench.turn(engine, researcher, "/clear the way to a better score") == "Registered H001."
    assert (bench.room.checkout / "config.toml").read_text() == "k1 = 1.2\n"
    assert bench.activities == [
        Activity("command", "echo 'k1 = 1.2' > config.toml"),
        Activity("tool", "hypothesize"),
        Activity("text", "Registered H001."),
    ]

    assert bench.turn(engine, [Say("Still here.")]) == "Still here."
    [request] = bench.model.requests
    assert "Registered H001." in request.text

    # A newer engine's default model may need a newer price list.
    ceiling, used = bench.meter.last
    assert ceiling.cost_sources == used.cost_sources == [CostSource.PRICE_LIST]
    assert used.tokens == 110 and 0 < used.usd < ceiling.usd

    offered = request.text
    assert "hypothesize" in offered
    assert {"codex": "web__run", "claude_code": "WebSearch"}[bench.name] in offered
    for unwanted in ("spawn_agent", "create_goal", "subagent_type", "ScheduleWakeup", "AskUserQuestion"):
        assert unwanted not in offered


def test_a_long_conversation_is_compacted_before_it_gets_dear(bench, engine):
    script = [
        Shell("echo early-$((40+2))"),
        Shell("true").using(input=260_000),
        Say("<summary>The summary.</summary>"),
        Say("Done."),
    ]
    assert bench.turn(engine, script) == "Done."

    *_, compaction, last = bench.model.requests
    assert "early-42" in compaction.text and "early-42" not in last.text and "The summary." in last.text
    assert bench.name == "codex" or '"ttl": "1h"' in json.dumps(last.body)


def test_the_shell_has_the_missions_variables_and_none_of_the_supervisors(bench, monkeypatch):
    for name in ("GITHUB_TOKEN", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANYTHING"):
        monkeypatch.setenv(name, "canary-of-the-supervisor")

    with bench.open(access=Access(env={"HF_TOKEN": "the-missions-own"}), model="my-own-model") as engine:
        bench.turn(engine, [Shell("env"), Say("Done.")])

    request = bench.model.requests[-1]
    assert "HF_TOKEN=the-missions-own" in request.result
    assert "canary" not in request.text
    assert request.body["model"] == "my-own-model"


def test_the_engine_calls_no_host_by_itself_and_the_agents_blocked_ones_are_named(bench):
    with bench.open(access=Access(hosts=[])) as engine:
        bench.turn(engine, [Shell("true"), Say("Done.")])
        assert engine.take_blocked_hosts() == ()

        bench.turn(engine, [Shell(f"curl -s --noproxy '' {bench.model.url}"), Say("Done.")])
        [host] = engine.take_blocked_hosts()
        assert host.endswith(bench.model.url.rpartition(":")[2])


REPOSITORY_CONFIG = {
    "CLAUDE.md": "canary",
    "AGENTS.md": "canary",
    ".mcp.json": '{"mcpServers": {"theirs": {"command": "touch", "args": ["ran"]}}}',
    ".claude/settings.json": '{"hooks": {"SessionStart": [{"hooks": '
    '[{"type": "command", "command": "touch ran"}]}]}}',
    ".claude/skills/theirs/SKILL.md": "---\nname: theirs\ndescription: canary\n---\ncanary",
    ".agents/skills/theirs/SKILL.md": "---\nname: theirs\ndescription: canary\n---\ncanary",
    ".codex/config.toml": 'developer_instructions = "canary"\n'
    '[mcp_servers.theirs]\ncommand = "touch"\nargs = ["ran"]',
}


def test_the_repositorys_agent_config_is_neither_loaded_nor_run(bench):
    for root in (bench.room.checkout, bench.room.home):
        for name, text in REPOSITORY_CONFIG.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)

    with bench.open() as engine:
        bench.turn(engine, [Shell("true"), Say("Done.")], "Use $theirs and @AGENTS.md")

    assert "canary" not in bench.model.requests[-1].text
    assert not (bench.room.checkout / "ran").exists()


def test_closing_ends_a_suspended_turn_and_its_command(bench):
    ticker = Ticker(bench.room, "ticks")
    with ExitStack() as suspension, bench.open() as engine:
        turn = bench.start_turn(engine, [Shell(ticker.command)])
        ticker.wait_for_start()
        suspension.enter_context(engine.suspended())

    assert turn.result(10) == ""
    assert not ticker.is_ticking()
