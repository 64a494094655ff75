"""Codex's notifications as our events."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from limina.action.engines.failures import Vendor
from limina.action.engines.protocol import Activity, EngineFailure, FailureKind
from limina.action.engines.session import Ended, Event, Heard, Retrying, ToolCall, edited, tool_used

CODEX = Vendor(engine="Codex", provider="OpenAI", credentials="OPENAI_API_KEY, CODEX_API_KEY or the login")

_KINDS = {
    "contextWindowExceeded": FailureKind.OVERFLOW,
    "usageLimitExceeded": FailureKind.NO_CREDIT,
    "apiKeySpendLimitExceeded": FailureKind.NO_CREDIT,
    "projectSpendLimitExceeded": FailureKind.NO_CREDIT,
    "organizationSpendLimitExceeded": FailureKind.NO_CREDIT,
    "unauthorized": FailureKind.CREDENTIAL,
    "cyberPolicy": FailureKind.DECLINED,
    "bioPolicy": FailureKind.DECLINED,
    "misalignmentPolicyViolation": FailureKind.DECLINED,
    "flexUnavailable": FailureKind.TRANSIENT,
    "policyCapacityUnavailable": FailureKind.TRANSIENT,
    "rateLimitExceeded": FailureKind.TRANSIENT,
    "serverOverloaded": FailureKind.TRANSIENT,
    "internalServerError": FailureKind.TRANSIENT,
    "httpConnectionFailed": FailureKind.TRANSIENT,
    "responseStreamConnectionFailed": FailureKind.TRANSIENT,
    "responseStreamDisconnected": FailureKind.TRANSIENT,
    "responseTooManyFailedAttempts": FailureKind.TRANSIENT,
}


def read(method: str, params: Mapping[str, Any], checkout: Path) -> Iterator[Event]:
    match method, params.get("item"):
        case "item/started", {"type": "commandExecution", "command": command}:
            yield Activity("command", _as_typed(command))
        case "item/started", {"type": "mcpToolCall", "id": id, "tool": tool}:
            yield ToolCall(id, running=True)
            yield tool_used(tool, params["item"].get("arguments"))
        case "item/completed", {"type": "mcpToolCall", "id": id}:
            yield ToolCall(id, running=False)
        case "item/completed", {"type": "userMessage", "content": content}:
            yield Heard("".join(part.get("text", "") for part in content))
        case "item/completed", {"type": "agentMessage", "text": text}:
            yield Activity("text", text)
        case "item/completed", {"type": "fileChange", "changes": changes}:
            yield from (edited(change["path"], checkout, change) for change in changes)
        case "item/completed", {"type": "webSearch", "query": query}:
            yield Activity("tool", f"web search: {query}")
        case "error", _ if params["willRetry"]:
            yield Retrying(_failure(params["error"]))
        case "turn/completed", _:
            turn = params["turn"]
            yield Ended(_failure(turn.get("error") or {}) if turn["status"] == "failed" else None)


def _as_typed(command: str) -> str:
    """Without the `/bin/bash -c '...'` around it."""
    try:
        _shell, _flag, script = shlex.split(command)
    except ValueError:
        return command
    return script


def _failure(error: Mapping[str, Any]) -> EngineFailure:
    # Either a name, or {name: {"httpStatusCode": 401}}.
    name, status = error.get("codexErrorInfo"), None
    if isinstance(name, dict):
        name, fields = next(iter(name.items()))
        status = fields.get("httpStatusCode")
    detail = error.get("additionalDetails") or error.get("message") or ""
    # Codex has no name for a connection that breaks off for good.
    broke_off = FailureKind.TRANSIENT if detail.startswith("stream disconnected") else None
    return CODEX.turn_failed(status, detail, _KINDS.get(name or "", broke_off))
