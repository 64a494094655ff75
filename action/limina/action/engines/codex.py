"""Codex, through the `app-server` of the `openai-codex` SDK."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

from codex_cli_bin import bundled_codex_path  # type: ignore[import-untyped]
from openai_codex.client import CodexClient, CodexConfig
from openai_codex.errors import CodexError, JsonRpcError
from openai_codex.models import JsonObject, Notification, UnknownNotification
from pydantic import BaseModel

from limina.action.engines import codex_events
from limina.action.engines.codex_settings import MODEL_TOKEN_VARIABLE, overrides
from limina.action.engines.orders import Orders
from limina.action.engines.protocol import Conversation, Engine, Transcript, TranscriptRejected
from limina.action.engines.session import (
    START_SECONDS,
    TOOL_SERVER,
    Died,
    Ended,
    Event,
    checkout_inside,
    confine,
)
from limina.action.engines.state_folder import StateFolder
from limina.action.engines.turns import ModelEngine

_GONE = (CodexError, OSError, ValueError)


@contextmanager
def open_codex(conversation: Conversation) -> Iterator[Engine]:
    folder = StateFolder.create(conversation)
    env = {"CODEX_HOME": str(folder.inside), MODEL_TOKEN_VARIABLE: conversation.model_proxy.token}
    # The sandbox is left first: that ends Codex at once, even when it is suspended or hung.
    with ExitStack() as afterwards, confine(conversation, bundled_codex_path(), env) as resident:
        config = CodexConfig(codex_bin=str(resident.executable), config_overrides=overrides(conversation))
        session = _CodexSession(CodexClient(config), folder, checkout_inside(conversation))
        afterwards.callback(session.close)
        session.open(conversation)
        with closing(ModelEngine(session, resident, conversation.receipts)) as engine:
            yield engine


class _CodexSession:
    vendor = codex_events.CODEX
    patience = 0.5

    def __init__(self, client: CodexClient, folder: StateFolder, checkout: Path) -> None:
        self.events: SimpleQueue[Event] = SimpleQueue()
        self.model: str | None = None
        self._client, self._folder, self._checkout = client, folder, checkout
        self._orders = Orders()
        self._thread_id = self._turn_id = self._transcript_path = ""

    def open(self, conversation: Conversation) -> None:
        try:
            # Started from this thread, since a sandbox may tie its life to the thread that made it.
            self._client.start()
            self._orders.submit(lambda: self._open_thread(conversation)).result(START_SECONDS)
        except TimeoutError:
            raise self.vendor.hung() from None
        except _GONE as error:
            if conversation.resume and isinstance(error, JsonRpcError) and not _is_about_tools(error):
                raise TranscriptRejected(f"Codex could not resume the conversation: {error}") from error
            raise self.vendor.did_not_start(str(error)) from error
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        with suppress(*_GONE):
            self._client.close()
        self._orders.close()

    def begin(self, prompt: str) -> None:
        self._order(lambda: self._start_turn(prompt))

    def offer(self, guidance: str) -> None:
        self._order(lambda: self._client.turn_steer(self._thread_id, self._turn_id, guidance))

    def interrupt(self) -> None:
        self._order(lambda: self._client.turn_interrupt(self._thread_id, self._turn_id))

    def end_commands(self) -> None:
        method = "thread/backgroundTerminals/clean"
        self._order(lambda: self._client.request(method, {"threadId": self._thread_id}, response_model=_Done))

    def transcript(self) -> Transcript | None:
        return self._folder.transcript(self._thread_id, self._transcript_path)

    def _order(self, order: Callable[[], object]) -> None:
        """Nobody reads the outcome: an order that came too late is harmless, and `_watch` sees a death."""
        self._orders.submit(order)

    def _open_thread(self, conversation: Conversation) -> None:
        self._client.initialize()
        params: JsonObject = {
            "cwd": str(self._checkout),
            "model": conversation.model,
            "developerInstructions": conversation.instructions,
            "approvalPolicy": "never",
            "sandbox": "danger-full-access",  # Ours is around it.
        }
        if resume := conversation.resume:
            resumed = self._client.thread_resume(resume.id, params | {"excludeTurns": True})
            thread, self.model = resumed.thread, resumed.model
            self._transcript_path = resume.path
        else:
            started = self._client.thread_start(params)
            thread, self.model = started.thread, started.model
            self._transcript_path = "/".join(Path(thread.path or "").parts[-5:])  # sessions/Y/M/D/NAME
        self._thread_id = thread.id

    def _start_turn(self, prompt: str) -> None:
        try:
            self._turn_id = self._client.turn_start(self._thread_id, prompt).turn.id
        except JsonRpcError as error:
            self.events.put(Ended(self.vendor.turn_failed(None, error.message, None)))
        except _GONE as error:
            self.events.put(Died(self.vendor.died(str(error))))
        else:
            threading.Thread(target=self._read_turn, args=(self._turn_id,), daemon=True).start()

    def _read_turn(self, turn_id: str) -> None:
        with suppress(*_GONE):
            while True:
                notification = self._client.next_turn_notification(turn_id)
                for event in codex_events.read(notification.method, _params(notification), self._checkout):
                    self.events.put(event)
                if notification.method == "turn/completed":
                    break
        self._client.unregister_turn_notifications(turn_id)

    def _watch(self) -> None:
        try:
            while True:
                self._client.next_notification()
        except _GONE as error:
            self.events.put(Died(self.vendor.died(str(error))))


class _Done(BaseModel):
    """An answer with nothing in it."""


def _params(notification: Notification) -> JsonObject:
    """As on the wire, since the SDK leaves untyped whatever fails its models."""
    if isinstance(notification.payload, UnknownNotification):
        return notification.payload.params
    return notification.payload.model_dump(mode="json", by_alias=True, warnings=False)


def _is_about_tools(error: JsonRpcError) -> bool:
    return "MCP server" in error.message and TOOL_SERVER in error.message
