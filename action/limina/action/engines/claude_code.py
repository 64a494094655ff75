"""Claude Code, through `claude-agent-sdk`, whose asyncio client lives in a thread of its own."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from uuid import uuid4

import claude_agent_sdk as sdk

from limina.action.engines import claude_code_settings as settings
from limina.action.engines.failures import Vendor
from limina.action.engines.protocol import (
    Activity,
    Conversation,
    Engine,
    EngineFailure,
    FailureKind,
    Transcript,
    TranscriptRejected,
)
from limina.action.engines.session import (
    START_SECONDS,
    TOOL_SERVER,
    Died,
    Ended,
    Event,
    Heard,
    Retrying,
    ToolCall,
    checkout_inside,
    confine,
    edited,
    tool_used,
)
from limina.action.engines.state_folder import StateFolder
from limina.action.engines.turns import ModelEngine

CLAUDE_CODE = Vendor(
    engine="Claude Code", provider="Anthropic", credentials="ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN"
)

_OUR_TOOLS = f"mcp__{TOOL_SERVER}__"
_KINDS = {
    "authentication_failed": FailureKind.CREDENTIAL,
    "billing_error": FailureKind.NO_CREDIT,
    "prompt_too_long": FailureKind.OVERFLOW,
    "blocking_limit": FailureKind.OVERFLOW,
    "refusal": FailureKind.DECLINED,
    "rate_limit": FailureKind.TRANSIENT,
    "server_error": FailureKind.TRANSIENT,
}


@contextmanager
def open_claude_code(conversation: Conversation) -> Iterator[Engine]:
    # It would log every close as a fatal error. Real ones reach the caller as failures.
    logging.getLogger(sdk.__name__).setLevel(logging.CRITICAL)
    folder = StateFolder.create(conversation)
    program = Path(sdk.__file__).with_name("_bundled") / "claude"
    env = settings.environment(conversation, folder)
    # The sandbox is left first: that ends Claude Code at once, even when it is suspended or hung.
    with ExitStack() as afterwards, confine(conversation, program, env, settings.SET_BY_SDK) as resident:
        session = _ClaudeSession(conversation, resident.executable, folder)
        afterwards.callback(session.close)
        session.open()
        with closing(ModelEngine(session, resident, conversation.receipts)) as engine:
            yield engine


class _ClaudeSession:
    vendor = CLAUDE_CODE
    patience = 0.0

    def __init__(self, conversation: Conversation, executable: Path, folder: StateFolder) -> None:
        self.events: SimpleQueue[Event] = SimpleQueue()
        self.model = conversation.model
        self._folder, self._resumes = folder, conversation.resume is not None
        self._id = conversation.resume.id if conversation.resume else str(uuid4())
        self._checkout = checkout_inside(conversation)
        self._prompt, self._error = "", ""
        self._stderr: deque[str] = deque(maxlen=10)
        options = settings.options(conversation, self._id)
        self._client = sdk.ClaudeSDKClient(
            sdk.ClaudeAgentOptions(cli_path=executable, stderr=self._stderr.append, **options)
        )
        self._orders: asyncio.Queue[Callable[[], Awaitable[None]]] = asyncio.Queue()
        self._opened: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._live()), daemon=True)

    def open(self) -> None:
        self._thread.start()
        try:
            self._opened.result(START_SECONDS)
        except TimeoutError:
            raise self.vendor.hung() from None

    def close(self) -> None:
        self._thread.join(timeout=1)

    def begin(self, prompt: str) -> None:
        self._prompt, self._error = prompt, ""
        self._order(lambda: self._client.query(prompt))

    def offer(self, guidance: str) -> None:
        """Claude Code would hold it until its command or reply is over, so it gets interrupted instead."""

    def interrupt(self) -> None:
        self._order(self._client.interrupt)

    def end_commands(self) -> None:
        """They end with their loop."""

    def transcript(self) -> Transcript | None:
        return self._folder.transcript(self._id, f"projects/{settings.PROJECT}/{self._id}.jsonl")

    def _order(self, order: Callable[[], Awaitable[None]]) -> None:
        with suppress(RuntimeError):  # Its death has been reported.
            self._opened.result().call_soon_threadsafe(self._orders.put_nowait, order)

    async def _live(self) -> None:
        """From the start of the process to its end. The SDK raises bare exceptions too."""
        try:
            await self._client.connect()
            await self._require_tools()
        except Exception as error:
            self._opened.set_exception(self._start_failure(error))
        else:
            self._opened.set_result(asyncio.get_running_loop())
            obeying = asyncio.create_task(self._obey())
            detail = await self._listen()
            self.events.put(Died(self.vendor.died("\n".join(self._stderr) or detail)))
            obeying.cancel()
        await self._client.disconnect()

    async def _require_tools(self) -> None:
        """Claude Code would go on without them."""
        while (server := (await self._client.get_mcp_status())["mcpServers"][0])["status"] == "pending":
            await asyncio.sleep(0.02)
        if server["status"] != "connected":
            raise ConnectionError(f"MCP server {TOOL_SERVER}: {server.get('error', server['status'])}")

    def _start_failure(self, error: Exception) -> EngineFailure:
        if self._resumes and isinstance(error, sdk.ResultError):
            return TranscriptRejected(f"Claude Code could not resume the conversation: {error}")
        return self.vendor.did_not_start("\n".join([*self._stderr, str(error)]))

    async def _obey(self) -> None:
        while True:
            order = await self._orders.get()
            with suppress(Exception):  # `_listen` sees a death, and the turn notices a hang.
                await order()

    async def _listen(self) -> str:
        try:
            async for message in self._client.receive_messages():
                for event in self._read(message):
                    self.events.put(event)
        except Exception as error:
            return str(error)
        return ""

    def _read(self, message: sdk.Message) -> Iterator[Event]:
        match message:
            case sdk.SystemMessage(subtype="init", data=about):
                self.model = about.get("model") or self.model
                yield Heard(self._prompt)
            case sdk.SystemMessage(subtype="api_retry", data=retry):
                name = str(retry.get("error"))
                yield Retrying(self.vendor.turn_failed(retry.get("error_status"), name, _KINDS.get(name)))
            case sdk.AssistantMessage(error=str(error)):
                self._error = error
            case sdk.AssistantMessage(content=list(blocks)) | sdk.UserMessage(content=list(blocks)):
                for block in blocks:
                    yield from _read_block(
                        block, self._checkout, by_agent=isinstance(message, sdk.AssistantMessage)
                    )
            case sdk.ResultMessage():
                yield Ended(self._turn_failure(message))

    def _turn_failure(self, result: sdk.ResultMessage) -> EngineFailure | None:
        reason = result.terminal_reason or ""
        if not result.is_error or reason.startswith("aborted"):
            return None
        detail = result.result or " ".join(result.errors or [result.subtype])
        kind = _KINDS.get(reason) or _KINDS.get(self._error) or _KINDS.get(result.stop_reason or "")
        return self.vendor.turn_failed(result.api_error_status, detail, kind)


def _read_block(block: sdk.ContentBlock, checkout: Path, by_agent: bool) -> Iterator[Event]:
    match block:
        case sdk.TextBlock() if by_agent:
            yield Activity("text", block.text)
        case sdk.ToolUseBlock(name="Bash", input={"command": str(command)}):
            yield Activity("command", command)
        case sdk.ToolUseBlock(name="Edit" | "Write", input={"file_path": str(path)}):
            yield edited(path, checkout, block.input)
        case sdk.ToolUseBlock():
            if block.name.startswith(_OUR_TOOLS):
                yield ToolCall(block.id, running=True)
            yield tool_used(block.name.removeprefix(_OUR_TOOLS), block.input)
        case sdk.ToolResultBlock():
            yield ToolCall(block.tool_use_id, running=False)
