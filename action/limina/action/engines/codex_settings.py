"""How Codex is set up for unattended research."""

import tomlkit

from limina.action.engines.protocol import Conversation
from limina.action.engines.session import (
    CONTEXT_TOKENS,
    RETRIES,
    START_SECONDS,
    TOOL_CALL_SECONDS,
    TOOL_SERVER,
    TOOLS_TOKEN_VARIABLE,
    checkout_inside,
    model_proxy_url,
    tools_url,
)

MODEL_TOKEN_VARIABLE = "LIMINA_MODEL_TOKEN"

_FEATURES_OFF = (
    "apps",
    "goals",  # A goal starts turns of its own.
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "shell_snapshot",  # It writes the mission's secrets to disk.
    "sleep_tool",  # Waiting is the supervisor's, which frees the runner.
    "unbounded_connection_retries",
)


def overrides(conversation: Conversation) -> tuple[str, ...]:
    """The values of `--config`, which outrank every file."""
    settings = {
        "model_provider": "limina",
        "model_providers.limina": {
            "name": "Limina",
            "base_url": model_proxy_url(conversation) + "/openai/v1",
            "env_key": MODEL_TOKEN_VARIABLE,
            "wire_api": "responses",
            "request_max_retries": 0,  # These would multiply with the next.
            "stream_max_retries": RETRIES,
            "supports_standalone_web_search": True,
        },
        f"mcp_servers.{TOOL_SERVER}": {
            "url": tools_url(conversation),
            "bearer_token_env_var": TOOLS_TOKEN_VARIABLE,
            "required": True,
            "startup_timeout_sec": START_SECONDS // 2,
            "tool_timeout_sec": TOOL_CALL_SECONDS,
            # Called from code mode, a long tool would be left running after 30 s.
            "omit_tools_from": ["deferred", "code_mode"],
        },
        "model_auto_compact_token_limit": CONTEXT_TOKENS,
        "web_search": "live",
        "projects": {str(checkout_inside(conversation)): {"trust_level": "untrusted"}},
        "project_doc_max_bytes": 0,
        "skills.include_instructions": False,
        "skills.bundled.enabled": False,
        "agents.enabled": False,
        "analytics.enabled": False,
        "feedback.enabled": False,
        "check_for_update_on_startup": False,
        "tools.experimental_request_user_input.enabled": False,
        # The sandbox chose the environment: keep its PATH, and the mission's secrets.
        "allow_login_shell": False,
        "shell_environment_policy": {"inherit": "all", "ignore_default_excludes": True},
        **{f"features.{feature}": False for feature in _FEATURES_OFF},
    }
    return tuple(f"{key}={_toml(value)}" for key, value in settings.items())


def _toml(value: object) -> str:
    # Within an array, tomlkit writes tables inline.
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]
