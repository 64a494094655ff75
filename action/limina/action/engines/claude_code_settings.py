"""How Claude Code is set up for unattended research."""

import json
from typing import Any

from limina.action.engines.protocol import Conversation
from limina.action.engines.session import (
    CONTEXT_TOKENS,
    RETRIES,
    TOOL_CALL_SECONDS,
    TOOL_SERVER,
    TOOLS_TOKEN_VARIABLE,
    model_proxy_url,
    tools_url,
)
from limina.action.engines.state_folder import StateFolder

# Transcripts are filed under this name, and not under one made from the checkout's path.
PROJECT = "mission"
SET_BY_SDK = ("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_AGENT_SDK_VERSION")

# No sub-agents, skills, schedules or questions.
_OWN_TOOLS = ["Bash", "Read", "Edit", "Write", "Glob", "Grep", "NotebookEdit", "WebSearch", "WebFetch"]
_SWITCHED_ON = (
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",  # One that finishes starts a turn of its own.
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",  # Commits and pull requests are the supervisor's.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_EAGER_FLUSH",  # The transcript is on disk by the time that a turn ends.
    "CLAUDE_CODE_NO_MODEL_FALLBACK",  # Else it answers a refused request by trying older models.
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "ENABLE_PROMPT_CACHING_1H",  # After five minutes of measuring, the whole conversation would be paid anew.
)


def environment(conversation: Conversation, folder: StateFolder) -> dict[str, str]:
    return {
        "ANTHROPIC_BASE_URL": model_proxy_url(conversation) + "/anthropic",
        "ANTHROPIC_API_KEY": conversation.model_proxy.token,
        "CLAUDE_CONFIG_DIR": str(folder.inside),
        "CLAUDE_CODE_PROJECT_DIR_NAME": PROJECT,
        "CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(CONTEXT_TOKENS),
        "CLAUDE_CODE_MAX_RETRIES": str(RETRIES),
        **dict.fromkeys(_SWITCHED_ON, "1"),
    }


def options(conversation: Conversation, session_id: str) -> dict[str, Any]:
    """Arguments for `ClaudeAgentOptions`."""
    server = {
        "type": "http",
        "url": tools_url(conversation),
        "headers": {"Authorization": f"Bearer ${{{TOOLS_TOKEN_VARIABLE}}}"},
        "timeout": TOOL_CALL_SECONDS * 1000,
        "alwaysLoad": True,
    }
    return {
        "resume" if conversation.resume else "session_id": session_id,
        "model": conversation.model,
        "system_prompt": {"type": "preset", "preset": "claude_code", "append": conversation.instructions},
        # Else a prompt that starts with a slash is a command, and `@path` reads a file.
        "verbatim_prompts": True,
        "tools": _OWN_TOOLS,
        "allowed_tools": [*_OWN_TOOLS, f"mcp__{TOOL_SERVER}"],
        "permission_mode": "dontAsk",  # `bypassPermissions` refuses to run as root.
        "mcp_servers": {TOOL_SERVER: server},
        "strict_mcp_config": True,
        "setting_sources": [],
        # Before a fetch it would ask Anthropic about the domain, directly, which the sandbox blocks.
        "settings": json.dumps({"disableAllHooks": True, "skipWebFetchPreflight": True}),
        "max_buffer_size": 64 * 2**20,  # One message may hold an image.
    }
