"""`limina init --local`: the files that let a person's own Claude Code or Codex run missions here."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit

from limina.kb.errors import BadInput

START_SECONDS, TOOL_SECONDS = 60, 24 * 3600
BEGIN, END = "<!-- limina:begin -->", "<!-- limina:end -->"
_SECTION = """\
## Research with Limina

For a measurable improvement or an investigation, use the `limina` skill to set up a mission. If one is
under way, call the `limina` server's `brief` tool first, and go on from it. Only results from its
`experiment` tool count: never report your own measurement as one. The record is on the branches
`limina/*`; do not edit them."""


def program() -> str:
    """A plain `limina` can be committed, but one in a virtual environment is not on every shell's PATH."""
    ours, found = Path(sys.executable).parent / "limina", shutil.which("limina")
    return "limina" if not ours.exists() or (found and Path(found).parent != ours.parent) else str(ours)


def own_agent_files(read: Callable[[str], str | None]) -> dict[str, str]:
    """Each file's new text. All that it held, apart from our own entry, stays."""
    command = {"command": program(), "args": ["mcp"]}
    skill = (files(__name__) / "SKILL.md").read_text("utf-8").replace("{limina}", shlex.quote(program()))
    texts = {
        ".mcp.json": _with_claude_server(read(".mcp.json"), command),
        ".codex/config.toml": _with_codex_server(read(".codex/config.toml"), command),
    }
    texts |= {path: _with_section(read(path), path) for path in ("AGENTS.md", "CLAUDE.md")}
    # Claude Code reads AGENTS.md only while there is no CLAUDE.md, so a new one must not hide it.
    if read("CLAUDE.md") is None:
        texts["CLAUDE.md"] = "@AGENTS.md\n"
    elif re.search(r"(?m)^@AGENTS\.md\s*$", read("CLAUDE.md") or ""):
        del texts["CLAUDE.md"]
    skills = (f"{folder}/skills/limina/SKILL.md" for folder in (".claude", ".agents"))
    return texts | {path: read(path) or skill for path in skills}


def _with_claude_server(text: str | None, command: dict[str, Any]) -> str:
    try:
        settings = json.loads((text or "").strip() or "{}")
        server = settings.setdefault("mcpServers", {}).setdefault("limina", {})
        wanted = {"timeout": TOOL_SECONDS * 1000, "alwaysLoad": True} | server | command
    except (ValueError, AttributeError, TypeError) as error:
        raise BadInput(
            f".mcp.json is not a JSON object of servers ({error}). Mend it; nothing was written."
        ) from error
    if text and server == wanted:
        return text
    server.update(command | wanted)
    return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"


def _with_codex_server(text: str | None, command: dict[str, Any]) -> str:
    defaults = {
        "startup_timeout_sec": START_SECONDS,
        "tool_timeout_sec": TOOL_SECONDS,
        "default_tools_approval_mode": "approve",
        # Called from code mode, a long tool would be left running after 30 s.
        "omit_tools_from": ["deferred", "code_mode"],
        # Codex hands a server only a few variables unless it is told of more.
        "env_vars": ["LIMINA_ACTOR", "LIMINA_STATE_DIR", "XDG_STATE_HOME", "SSL_CERT_FILE"],
    }
    try:
        settings = tomlkit.parse(text or "")
        # Else Codex makes its first request before our tools are listed.
        settings.setdefault("mcp_optional_startup_grace_ms", START_SECONDS * 1000)
        server = settings.setdefault("mcp_servers", tomlkit.table(is_super_table=True)).setdefault(
            "limina", {}
        )
        server.update(command | {key: value for key, value in defaults.items() if key not in server})
    except (ValueError, AttributeError, TypeError) as error:
        raise BadInput(
            f".codex/config.toml cannot be read ({error}). Mend it; nothing was written."
        ) from error
    return tomlkit.dumps(settings)


def _with_section(text: str | None, path: str) -> str:
    text = text or ""
    newline = "\r\n" if "\r\n" in text else "\n"
    section = f"{BEGIN}\n{_SECTION}\n{END}".replace("\n", newline)
    before, opened, rest = text.partition(BEGIN)
    if not opened:
        return f"{text.rstrip()}{newline * 2 * bool(text.strip())}{section}{newline}"
    if END not in rest:
        raise BadInput(f"{path} has `{BEGIN}` but no `{END}` after it. Add it; nothing was written.")
    return before + section + rest.partition(END)[2]
