"""All that happens while a turn runs: tool calls, guidance, reviews, and ending a turn that goes nowhere."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from limina.action.engines.protocol import Activity, Engine
from limina.action.lab.experiments import Experiments
from limina.action.supervisor.inbox import Inbox
from limina.action.supervisor.momentum import Momentum
from limina.action.supervisor.next_turn import GO_ON, Step, next_turn
from limina.action.supervisor.reviews import Reviews
from limina.action.tools.calling import call_tool
from limina.action.tools.desk import Desk
from limina.core.headway import HEADWAY, Idleness, headway_of
from limina.core.operations.challenges import AskForDirection
from limina.core.operations.runs import Recover
from limina.core.project import Host
from limina.core.store.transaction import Result
from limina.kb.notes import GuidanceKind


class Attendant:
    """Threads share it: the engine's, each tool call's, and one that calls `attend`.

    `steps` counts what the agent has said and done in this run.
    """

    def __init__(self, host: Host, experiments: Experiments, reviews: Reviews | None) -> None:
        lab = self._lab = experiments.lab
        self.inbox, self.steps = Inbox(lab.scribe), 0
        self._experiments, self._reviews, self._scribe = experiments, reviews, lab.scribe
        self._desk = Desk(host, lab.scribe, lambda: nullcontext(experiments))
        self._lock, self._momentum = threading.RLock(), Momentum()
        # What the preflight's evaluator used says nothing about the agent.
        self._momentum.another_chance(lab.purse.used)
        self._headway = headway_of(lab.scribe.kb)
        self._seen: object = None
        self._calls, self._must_ask = 0, False
        self._advice: list[str] = []

    def begin_turn(self, prompt: str) -> str:
        """The prompt, after any advice that the agent has not had."""
        self._observe()
        with self._lock:
            self._momentum.begin_turn()
        return "\n\n".join(filter(None, [self._take_advice(), self._experiments.news(), prompt]))

    def end_turn(self) -> Idleness:
        self._observe()
        with self._lock:
            idleness = self._momentum.idleness(self._lab.purse.used, self._scribe.kb.state.limits)
            if idleness == Idleness.STUCK:
                self._momentum.another_chance(self._lab.purse.used)
        return idleness

    def attend(self, engine: Engine | None) -> None:
        """Call it several times a second."""
        if self._reviews:
            self._reviews.attend()
        if self._lab.halted.is_set():
            return
        self._deliver(engine)
        self._observe()
        with self._lock:
            stuck = self._must_ask or self._momentum.stuck(self._lab.purse.used, self._scribe.kb.state.limits)
            if engine and stuck and not self._calls:
                engine.interrupt()

    def on_activity(self, activity: Activity) -> None:
        self._scribe.say(activity.kind, activity.text)
        with self._lock:
            self.steps += 1
            self._momentum.note(activity)

    def call(self, name: str, arguments: Mapping[str, Any], key: str | None) -> Result:
        with self._others_at_work(), self._lab.quiet.tool_call() as cut_short:
            self.steps += 1
            if self.inbox.tool_called():
                cut_short()
            # Many turns never end, so reviews come when the agent has had its say or is about to move on.
            if name in ("experiment", "checkpoint"):
                self.review(direction=name == "experiment")
            result = call_tool(self._desk, name, arguments, key)
            if name == "conclude":
                self.review(direction=True)
        extras = {"review": self._take_advice(), "meanwhile": self._experiments.news()}
        return result | {name: text for name, text in extras.items() if text}

    def review(self, *, direction: bool) -> None:
        """Hold the reviews that are due. A mission that is wrapping up has no direction to choose."""
        if self._reviews:
            with self._others_at_work():
                if advice := self._reviews.catch_up(direction=direction and self._next_step() == GO_ON):
                    with self._lock:
                        self._advice.append(advice)
                        self._momentum.another_chance(self._lab.purse.used)

    def _deliver(self, engine: Engine | None) -> None:
        if not (notes := self.inbox.waiting()):
            return
        with self._lab.quiet.agent_awake():
            if urgent := next((note for note in notes if note.kind == GuidanceKind.INTERRUPT), None):
                self._experiments.abandon(f"{urgent.author} interrupted it")
            if engine and urgent:
                engine.interrupt()
            elif engine:
                self.inbox.hand_over(engine.steer)

    def _observe(self) -> None:
        """Notice new evidence, or a word from the team."""
        with self._lock:
            kb, before = self._scribe.kb, self._headway
            if (seen := (kb.state.counts, kb.state.measuring, kb.files.read(HEADWAY))) == self._seen:
                return
            now = self._headway = headway_of(kb)
            self._seen = seen
            self._must_ask = bool(now.calls_for) and isinstance(self._next_step(), AskForDirection)
            if (now.evidence, now.guidance) != (before.evidence, before.guidance):
                self._momentum.progressed(self._lab.purse.used)
        if now.evidence > before.evidence and kb.state.failures:
            self._scribe.do(Recover())

    def _next_step(self) -> Step:
        return next_turn(self._scribe.kb, False, self._scribe.store.clock(), None)

    def _take_advice(self) -> str:
        with self._lock:
            advice, self._advice = self._advice, []
        return "\n\n".join(advice)

    @contextmanager
    def _others_at_work(self) -> Iterator[None]:
        """What the referee and the reviewer use is not the agent's."""
        with self._lock:
            self._calls, before = self._calls + 1, self._lab.purse.used
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self._momentum.excuse(before, self._lab.purse.used)
