"""Keeping watch while a run works: for guidance to deliver, and for reasons to end."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum

from limina.action.engines.protocol import Engine
from limina.action.lab.experiments import Experiments
from limina.action.lab.lab import Lab
from limina.action.options import RunOptions
from limina.action.supervisor.inbox import Inbox, render_guidance
from limina.core.store.command import LeaseLost
from limina.kb.errors import LiminaError
from limina.kb.notes import GuidanceKind
from limina.kb.state import Status

TICK_SECONDS = 0.1
# After the agent has asked, slept or finished, it gets this long to end its turn.
GRACE_SECONDS = 20


class Ending(StrEnum):
    AT_REST = "the mission is at rest"
    INTERRUPTED = "interrupted"
    TIME_UP = "its time was up"
    RESTART = "a fresh run takes over"


@contextmanager
def repeating(step: Callable[[], None], on_error: Callable[[Exception], None]) -> Iterator[None]:
    """Call `step` again and again in a thread, until the block ends."""
    done = threading.Event()

    def loop() -> None:
        while not done.wait(TICK_SECONDS):
            try:
                step()
            except Exception as error:
                on_error(error)
                done.wait(2)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(timeout=2)


class Watch:
    """`engine` and `experiments` are set once the run has them."""

    def __init__(self, lab: Lab, options: RunOptions) -> None:
        self.inbox = Inbox(lab.scribe)
        self.engine: Engine | None = None
        self.experiments: Experiments | None = None
        self.ending: Ending | None = None
        self.error: Exception | None = None
        self._lab, self._options, self._mission = lab, options, lab.scribe.kb.mission
        self._at_rest_since: float | None = None

    def tick(self) -> None:
        self._lab.scribe.relay()
        if ending := self.reason_to_end():
            self.halt(ending)
        elif self.engine and self._lab.scribe.kb.state.status == Status.RUNNING:
            self._deliver(self.engine)

    def fail(self, error: Exception) -> None:
        self.error = self.error or error
        self.halt(Ending.INTERRUPTED)

    def halt(self, ending: Ending) -> None:
        self.ending = self.ending or ending
        self._lab.halted.set()
        with self._lab.quiet.agent_awake():
            if self.engine:
                self.engine.interrupt()

    def reason_to_end(self) -> Ending | None:
        scribe, options = self._lab.scribe, self._options
        kb = scribe.kb
        if kb.state.lease is None or kb.state.lease.epoch != scribe.epoch:
            raise LeaseLost("Another run has taken this mission over.")
        if self.ending:
            return self.ending
        if options.stop.is_set():
            return Ending.INTERRUPTED
        if options.deadline and scribe.store.clock() >= options.deadline:
            return Ending.TIME_UP
        if kb.state.lease.restart or kb.mission != self._mission:
            return Ending.RESTART
        if kb.state.status in (Status.WAITING, Status.COMPLETE):
            self._at_rest_since = self._at_rest_since or time.monotonic()
            return Ending.AT_REST if time.monotonic() - self._at_rest_since > GRACE_SECONDS else None
        self._at_rest_since = None
        return Ending.AT_REST if kb.state.status != Status.RUNNING or self._lab.out_of_time() else None

    def _deliver(self, engine: Engine) -> None:
        if not (notes := self.inbox.take()):
            return
        taken = False
        try:
            with self._lab.quiet.agent_awake():
                if interrupt := next((note for note in notes if note.kind == GuidanceKind.INTERRUPT), None):
                    if self.experiments:
                        self.experiments.abandon(f"{interrupt.author} interrupted it")
                    engine.interrupt()
                else:
                    taken = engine.steer(render_guidance(notes))
        except LiminaError as error:
            self._lab.scribe.say("warning", f"The guidance waits for the next turn. {error}")
        (self.inbox.delivered if taken else self.inbox.put_back)(notes)
