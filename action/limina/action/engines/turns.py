"""One blocking, steerable turn, made of as many of an engine's response loops as guidance calls for."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from queue import Empty

from limina.action.engines.protocol import Activity, EngineFailure, FailureKind, Receipts, Transcript
from limina.action.engines.session import Died, Ended, Event, Heard, Retrying, Session, ToolCall
from limina.action.sandbox.protocol import Resident

# Our long tools return early for guidance and the others are quick, so their result is worth this wait.
TOOL_RESULT_SECONDS = 1.5
INTERRUPT_SECONDS = 1.0
STOP_SECONDS = 30.0
SILENCE_SECONDS = 30 * 60.0
_TICK_SECONDS = 0.02


@dataclass
class _Loop:
    """What is known of the engine's running response loop."""

    prompt: str
    started: bool = False
    stopping: bool = False
    failure: EngineFailure | None = None
    offered: int = 0
    calls: set[str] = field(default_factory=set)
    # Clocks, in seconds for which the engine was free to run.
    silent: float = 0.0
    guidance_waited: float = 0.0

    def is_hung(self) -> bool:
        if self.stopping and self.started:
            return self.silent > STOP_SECONDS
        return self.silent > SILENCE_SECONDS and not self.calls


class ModelEngine:
    """Only the thread in `turn` follows events and gives orders; other threads leave it their wishes."""

    def __init__(self, session: Session, resident: Resident, receipts: Receipts) -> None:
        self._receipts = receipts
        self._session, self._events, self._resident = session, session.events, resident
        self._loop: _Loop | None = None
        self._death: EngineFailure | None = None
        self._lock = threading.RLock()  # A signal handler may interrupt from the thread that is in `turn`.
        self._in_turn = False
        self._interrupted_at: float | None = None
        self._guidance: list[str] = []
        self._suspensions = 0

    @property
    def model(self) -> str | None:
        return self._session.model

    def turn(self, prompt: str, report: Callable[[Activity], None]) -> str:
        last_message = ""

        def note(activity: Activity) -> None:
            nonlocal last_message
            if activity.kind == "text":
                last_message = activity.text
            report(activity)

        with self._lock:
            self._in_turn, self._interrupted_at = True, None
        try:
            self._follow(report)  # The last turn may have returned before its loop had stopped.
            texts = [prompt]
            while texts := self._next_prompt(texts):
                self._loop = _Loop("\n\n".join(texts))
                self._session.begin(self._loop.prompt)
                if failure := self._follow(note):
                    raise failure
                texts = []
        finally:
            with self._lock:
                self._in_turn, self._guidance = False, []
            if self._loop:
                self._stop(self._loop)
            if self._loop or self._interrupted_at:
                self._session.end_commands()
        return last_message

    def steer(self, text: str) -> bool:
        with self._lock:
            taken = self._in_turn and not self._interrupted_at
            if taken:
                self._guidance.append(text)
            return taken

    def interrupt(self) -> None:
        with self._lock:
            if self._in_turn:
                self._interrupted_at = self._interrupted_at or time.monotonic()
            else:
                self._session.end_commands()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        try:
            with self._lock:
                self._suspensions += 1
                self._resident.suspend()
            yield
        finally:
            with self._lock:
                self._suspensions -= 1
                if not self._suspensions:
                    self._resident.resume()

    def close(self) -> None:
        """A turn that is still running returns, rather than report the engine's end as a death."""
        self.interrupt()

    def take_blocked_hosts(self) -> tuple[str, ...]:
        return self._resident.take_blocked_hosts()

    def transcript(self) -> Transcript | None:
        return self._session.transcript()

    def _next_prompt(self, texts: list[str]) -> list[str]:
        """Nothing to say closes the turn, in one step, so that no guidance slips in between."""
        with self._lock:
            if self._interrupted_at:
                return []
            if self._death:
                raise self._death
            texts, self._guidance = [*texts, *self._guidance], []
            self._in_turn = bool(texts)
            return texts

    def _follow(self, report: Callable[[Activity], None]) -> EngineFailure | None:
        """Wait for the running loop to end, or for a moment only once the turn is interrupted."""
        failure, before = None, time.monotonic()
        while loop := self._loop:
            try:
                event = self._events.get(timeout=_TICK_SECONDS)
            except Empty:
                pass
            else:
                self._apply(event, loop, report)
                loop.silent = 0
            now = time.monotonic()
            if self._loop:
                self._decide(loop, 0 if self._suspensions else now - before)
            failure, before = loop.failure, now
            if self._interrupted_at and (not self._loop or now > self._interrupted_at + INTERRUPT_SECONDS):
                return None
        return failure

    def _apply(self, event: Event, loop: _Loop, report: Callable[[Activity], None]) -> None:
        match event:
            case Activity(kind="text") if not event.text.strip():
                pass
            case Activity():
                self._receipts.answered()
                report(event)
            case Heard() if not loop.started:
                loop.started = True
                self._receipts.heard(loop.prompt)
                if loop.stopping:
                    self._session.interrupt()
            case Heard() if loop.offered and not loop.stopping and event.text in self._guidance:
                with self._lock:
                    self._guidance.remove(event.text)
                self._receipts.heard(event.text)
                loop.offered, loop.guidance_waited = loop.offered - 1, 0
            case ToolCall(running=True):
                loop.calls.add(event.id)
            case ToolCall():
                loop.calls.discard(event.id)
                loop.guidance_waited = 0
            case Retrying() if event.failure.kind not in (FailureKind.TRANSIENT, FailureKind.OTHER):
                loop.failure = event.failure
                self._stop(loop)
            case Ended():
                loop.failure, self._loop = loop.failure or event.failure, None
                if not loop.failure and not loop.stopping:
                    self._receipts.answered()
            case Died():
                self._give_up(loop, event.failure)

    def _decide(self, loop: _Loop, elapsed: float) -> None:
        loop.silent += elapsed
        if loop.is_hung():
            self._give_up(loop, self._session.vendor.hung())
        elif self._interrupted_at:
            self._stop(loop)
        elif self._guidance and loop.started and not loop.stopping:
            for text in self._guidance[loop.offered :]:
                self._session.offer(text)
                loop.offered += 1
            loop.guidance_waited += elapsed
            patience = TOOL_RESULT_SECONDS if loop.calls else self._session.patience
            if loop.guidance_waited > patience and self._events.empty():
                self._stop(loop)

    def _give_up(self, loop: _Loop, failure: EngineFailure) -> None:
        loop.failure = self._death = failure
        self._loop = None

    def _stop(self, loop: _Loop) -> None:
        # An engine may miss an interrupt that comes before it has taken up the prompt, or lose the prompt.
        if loop.started and not loop.stopping:
            self._session.interrupt()
        if not loop.stopping:
            loop.stopping, loop.silent = True, 0
