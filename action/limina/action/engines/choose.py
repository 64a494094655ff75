"""Which engine a mission uses, whether it can run here, and starting it."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from limina.action.engines.protocol import Conversation, Engine, Receipts, Transcript
from limina.action.lab.equipment import Equipment, credentials_for, mission_secrets
from limina.action.loading import quick_imports
from limina.action.options import RunOptions
from limina.action.sandbox.choose import sandbox_problem
from limina.action.sandbox.protocol import Access, Room
from limina.action.scribe import Scribe
from limina.action.tools.calling import TOOLS, CallTool
from limina.core.project import Host
from limina.kb.errors import Refused
from limina.kb.mission import Mission
from limina.kb.settings import EngineName

_SDKS = {EngineName.CODEX: "openai_codex", EngineName.CLAUDE_CODE: "claude_agent_sdk"}


def missing_sdk(engine: EngineName) -> str | None:
    if engine not in _SDKS or find_spec(_SDKS[engine]):
        return None
    return f'The {engine} engine is not installed. In a clone of Limina, run `pip install ".[{engine}]"`.'


def choose_engine(host: Host, mission: Mission, named: EngineName | None, options: RunOptions) -> EngineName:
    """The engine to use, or a refusal that says what is missing. Nothing is changed."""
    credentials = credentials_for(host, options)
    if (engine := named or credentials.default_engine()) is None:
        raise Refused(
            "No engine has a credential. Set OPENAI_API_KEY for Codex or ANTHROPIC_API_KEY for Claude Code, "
            "or use `engine: tuner` or `engine: external`, which need none."
        )
    if engine in _SDKS:
        credentials.require(engine)
    if problem := missing_sdk(engine):
        raise Refused(problem)
    if engine != EngineName.TUNER and not options.unsandboxed and (problem := sandbox_problem()):
        raise Refused(f"{problem} Or pass `--unsandboxed`, which lets the agent's code do all that you can.")
    mission_secrets(host, mission)
    return engine


@dataclass(frozen=True)
class Seat:
    """An engine's part in a run: the researcher's, or a reviewer's."""

    engine: EngineName
    room: Room
    access: Access
    instructions: str
    call: CallTool
    receipts: Receipts
    tools: tuple[str, ...] = tuple(TOOLS)
    resume: Transcript | None = None


@contextmanager
def open_engine(seat: Seat, equipment: Equipment, scribe: Scribe) -> Iterator[Engine]:
    if seat.engine == EngineName.TUNER:
        from limina.action.engines.tuner import Tuner

        yield Tuner(scribe.store, seat.call, seat.receipts)
        return

    open_conversation = _opener(seat.engine)
    from limina.action.tools.endpoint import serve_tools

    assert equipment.model_proxy
    with serve_tools(seat.call, equipment.sockets / f"tools-{secrets.token_hex(4)}", seat.tools) as tools:
        conversation = Conversation(
            equipment.sandbox,
            seat.room,
            seat.access,
            seat.instructions,
            tools,
            equipment.model_proxy,
            scribe.kb.mission.settings.model,
            seat.resume,
            seat.receipts,
        )
        with open_conversation(conversation) as engine:
            yield engine


@cache
def _opener(engine: EngineName) -> Callable[[Conversation], AbstractContextManager[Engine]]:
    with quick_imports():
        if engine == EngineName.CLAUDE_CODE:
            from limina.action.engines.claude_code import open_claude_code

            return open_claude_code
        from limina.action.engines.codex import open_codex

        return open_codex
