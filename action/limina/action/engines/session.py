"""What Codex and Claude Code have in common: a confined process that takes orders and reports events."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Protocol

from limina.action.engines.failures import Vendor
from limina.action.engines.protocol import Activity, Conversation, EngineFailure, Transcript
from limina.action.sandbox.protocol import Resident

TOOL_SERVER = "limina"
TOOLS_TOKEN_VARIABLE = "LIMINA_TOOLS_TOKEN"
TOOL_CALL_SECONDS = 7 * 24 * 3600
START_SECONDS = 120
# Enough for a blip. Longer outages are the supervisor's, which frees the runner while it waits.
RETRIES = 2
# A longer conversation is compacted. Every request pays for all of it, and OpenAI's rates rise at 272,000.
CONTEXT_TOKENS = 250_000


@dataclass(frozen=True)
class Heard:
    """The engine has put this prompt or guidance into the conversation."""

    text: str


@dataclass(frozen=True)
class ToolCall:
    """A call to one of our tools began or ended."""

    id: str
    running: bool


@dataclass(frozen=True)
class Retrying:
    failure: EngineFailure


@dataclass(frozen=True)
class Ended:
    """The response loop is over: finished, interrupted or failed."""

    failure: EngineFailure | None = None


@dataclass(frozen=True)
class Died:
    failure: EngineFailure


Event = Activity | Heard | ToolCall | Retrying | Ended | Died


class Session(Protocol):
    """Orders are carried out in sequence and never block, for the engine may be suspended or hung."""

    vendor: Vendor
    events: SimpleQueue[Event]
    # How long guidance that was offered may take to be heard, before the loop is interrupted for it.
    patience: float
    model: str | None

    def begin(self, prompt: str) -> None:
        """Start a response loop, which reports `Heard` first and `Ended` last."""

    def offer(self, guidance: str) -> None:
        """Add guidance to the running loop, if this engine can."""

    def interrupt(self) -> None:
        """End the running loop."""

    def end_commands(self) -> None:
        """End the commands that outlive an interrupted loop."""

    def transcript(self) -> Transcript | None: ...


def edited(path: str, checkout: Path, change: object) -> Activity:
    return Activity("edit", path.removeprefix(f"{checkout}/"), _detail(change))


def tool_used(name: str, arguments: object) -> Activity:
    return Activity("tool", name, _detail(arguments))


def _detail(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def checkout_inside(conversation: Conversation) -> Path:
    return conversation.sandbox.inside(conversation.room).checkout


def tools_url(conversation: Conversation) -> str:
    return conversation.sandbox.service_url("tools", conversation.tools.socket) + "/mcp"


def model_proxy_url(conversation: Conversation) -> str:
    return conversation.sandbox.service_url("model", conversation.model_proxy.socket)


def confine(
    conversation: Conversation, program: Path, env: Mapping[str, str], inherit: Sequence[str] = ()
) -> AbstractContextManager[Resident]:
    """The tokens travel in the environment, since anyone on the machine can read a command line."""
    access = conversation.access
    services = {"tools": conversation.tools.socket, "model": conversation.model_proxy.socket}
    access = replace(
        access,
        env={**access.env, **env, TOOLS_TOKEN_VARIABLE: conversation.tools.token},
        services={**access.services, **services},
    )
    return conversation.sandbox.resident(program, conversation.room, access, inherit=inherit)
