"""Keeping watch while a run works, for reasons to end it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum

from limina.action.lab.lab import Lab
from limina.kb.state import Status

TICK_SECONDS = 0.1
SECONDS_AFTER_AN_ERROR = 2
# After the agent has asked, slept or finished, it gets this long to end its turn.
GRACE_SECONDS = 20
# How long a run that was told to stop still waits for a step that is under way.
HURRIED_SECONDS = 0.5


class Ending(StrEnum):
    AT_REST = "the mission is at rest"
    INTERRUPTED = "interrupted"
    TIME_UP = "its time was up"
    RESTART = "a fresh run takes over"


@contextmanager
def repeating(
    step: Callable[[], object], on_error: Callable[[Exception], None], hurry: threading.Event
) -> Iterator[threading.Thread]:
    """Call `step` again and again in a thread. Leaving waits for its last call, unless `hurry` is set."""
    done = threading.Event()

    def loop() -> None:
        while not done.wait(TICK_SECONDS):
            try:
                step()
            except Exception as error:
                on_error(error)
                done.wait(SECONDS_AFTER_AN_ERROR)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        done.set()
        thread.join(HURRIED_SECONDS)
        while thread.is_alive() and not hurry.is_set():
            thread.join(HURRIED_SECONDS)


class Watch:
    """`interrupt` ends whatever the agent is doing. `worked` is set once the agent has done anything."""

    def __init__(self, lab: Lab, stop: threading.Event, deadline: datetime) -> None:
        self.stop = stop
        self.interrupt: Callable[[], None] = lambda: None
        self.ending: Ending | None = None
        self.error: Exception | None = None
        self.worked = False
        self._lab, self._deadline, self._mission = lab, deadline, lab.scribe.kb.mission
        self._at_rest_since: float | None = None

    def tick(self) -> None:
        # Halting is repeated, since a turn may begin just after it.
        if self.over():
            self.halt()
        if not self.error:
            self._lab.scribe.relay()

    def over(self) -> bool:
        """Whether the run must end now. The first reason is the one that stays."""
        if self.ending is None and (reason := self._reason_to_end()):
            self.ending = self.ending or reason
        return self.ending is not None or self._lab.halted.is_set()

    def fail(self, error: Exception) -> None:
        self.error = self.error or error
        self.ending = self.ending or Ending.INTERRUPTED
        self.halt()

    def halt(self) -> None:
        self._lab.halted.set()
        # Before the wake, or a tool that returns early would start another model request.
        self.interrupt()
        with self._lab.quiet.agent_awake():
            pass

    def _reason_to_end(self) -> Ending | None:
        scribe = self._lab.scribe
        lease, kb = scribe.require_lease(), scribe.kb
        if self.stop.is_set():
            return Ending.INTERRUPTED
        if kb.state.status == Status.RUNNING and self._lab.out_of_time():
            return Ending.AT_REST
        if scribe.store.clock() >= self._deadline:
            return Ending.TIME_UP
        if lease.restart or kb.mission != self._mission:
            return Ending.RESTART
        if kb.state.status in (Status.WAITING, Status.COMPLETE):
            since = self._at_rest_since = self._at_rest_since or time.monotonic()
            return Ending.AT_REST if time.monotonic() - since > GRACE_SECONDS else None
        self._at_rest_since = None
        return None if kb.state.status == Status.RUNNING else Ending.AT_REST
