"""The heart of a run: one turn after another, until the mission is at rest or the run must end."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from limina.action.engines.protocol import Activity, EngineFailure, FailureKind
from limina.action.lab.equipment import MODEL_ENGINES
from limina.action.lab.experiments import Experiments
from limina.action.lab.lab import Lab
from limina.action.options import RunOptions
from limina.action.sandbox.protocol import Room
from limina.action.supervisor.furnishing import make_keeper, make_workspace
from limina.action.supervisor.inbox import Inbox
from limina.action.supervisor.momentum import Momentum
from limina.action.supervisor.next_turn import GO_ON, TURNS_TO_WRAP_UP, Step, next_turn
from limina.action.supervisor.researcher import Researcher
from limina.action.supervisor.reviews import Reviews
from limina.action.supervisor.watch import Watch, repeating
from limina.action.tools.calling import call_tool
from limina.action.tools.desk import Desk
from limina.core.headway import HEADWAY, Idleness, headway_of
from limina.core.operations.challenges import AskForDirection
from limina.core.operations.control import WaitFor
from limina.core.operations.runs import EndTurn, Recover
from limina.core.project import Host
from limina.core.store.transaction import Operation, Result
from limina.kb.errors import LiminaError, Refused
from limina.kb.notes import GuidanceKind
from limina.kb.settings import EngineName
from limina.kb.state import Status

SILENT = "The engine ended its turn, but the model said and did nothing. Check the mission's `model`."


class Turns:
    def __init__(self, host: Host, lab: Lab, watch: Watch, name: EngineName, options: RunOptions) -> None:
        self._lab, self._watch, self._scribe, self._is_model = lab, watch, lab.scribe, name in MODEL_ENGINES
        room = Room(lab.equipment.scratch / "workspace", lab.equipment.scratch / "home")
        self._experiments = Experiments(lab, make_workspace(lab, room, set_up=self._is_model))
        self._desk = Desk(host, lab.scribe, lambda: nullcontext(self._experiments))
        self._inbox, self._reviews, self._momentum = Inbox(lab.scribe), Reviews(host, lab, name), Momentum()
        keeper = make_keeper(host, lab, options, name) if self._is_model else None
        self._researcher = Researcher(name, self._experiments, room, self._inbox, self._call, keeper)
        # It guards the momentum, and what follows.
        self._lock = threading.RLock()
        self._calls = self._steps = 0
        self._seen: object = None
        headway = headway_of(lab.scribe.kb)
        self._progress, self._evidence = (headway.evidence, headway.guidance), headway.evidence
        self._must_ask = False
        self._advice = ""

    def take_all(self) -> None:
        wrapping_up = 0
        with self._attended():
            while step := self._next_step(wrapped_up=wrapping_up >= TURNS_TO_WRAP_UP):
                if not isinstance(step, str):
                    self._settle(step)
                    continue
                idleness = self._take(step)
                wrapping_up = 0 if step == GO_ON else wrapping_up + max(idleness, 1)

    @contextmanager
    def _attended(self) -> Iterator[None]:
        """Leaving wakes the agent, stops the measuring, ends the engine, and only then saves."""
        watch, researcher = self._watch, self._researcher
        watch.interrupt = researcher.interrupt
        with ExitStack() as stack:
            stack.callback(self._save_for_the_next_run)
            stack.callback(researcher.close)
            stack.callback(self._experiments.close)
            stack.callback(self._reviews.close)
            stack.enter_context(repeating(researcher.save_if_due, self._not_saved, watch.stop))
            stack.enter_context(repeating(self._attend, watch.fail, watch.stop))
            stack.callback(watch.halt)
            yield

    def _next_step(self, *, wrapped_up: bool) -> Step | None:
        if not self._scribe.kb.state.pending:
            self._experiments.finish_measuring()
        if self._working():
            self._advise(direction=True)
        if not self._working():
            return None
        purse = self._lab.purse
        purse_empty = purse.refusal or (purse.empty() if self._is_model else None)
        return next_turn(self._scribe.kb, wrapped_up, self._scribe.store.clock(), purse_empty)

    def _step_now(self) -> Step:
        return next_turn(self._scribe.kb, False, self._scribe.store.clock(), None)

    def _working(self) -> bool:
        return not self._watch.over() and self._scribe.kb.state.status == Status.RUNNING

    def _settle(self, step: Operation) -> None:
        seq = self._scribe.kb.state.seq
        try:
            self._scribe.do(step)
        except Refused:
            # A person got in between, so the step is decided again.
            if self._scribe.kb.state.seq == seq:
                raise
        self._lab.purse.refusal = None

    def _take(self, prompt: str) -> Idleness:
        lab, researcher, momentum = self._lab, self._researcher, self._momentum
        engine = researcher.start()
        if not self._working():
            return Idleness.NONE
        self._observe()
        with self._lock:
            momentum.begin_turn()
            before, steps = lab.purse.used, self._steps
        prompt, self._advice = "\n\n".join(filter(None, [self._advice, prompt])), ""
        resumed, failure = researcher.resumed if self._is_model else None, None
        try:
            researcher.turn(prompt, self._on_activity)
        except EngineFailure as error:
            failure = error
        self._observe()
        used, cut_off = lab.purse.used, failure is not None or lab.halted.is_set()
        idleness = Idleness.NONE if cut_off else momentum.idleness(used, self._scribe.kb.state.limits)
        worked = self._steps > steps and failure is None
        lab.report_blocked(engine.take_blocked_hosts())
        self._scribe.do(EndTurn(used - before, used, idleness, worked, engine.model, resumed))
        if idleness == Idleness.STUCK:
            momentum.another_chance(used)
        if failure is None and not self._watch.worked and researcher.engine is engine and self._went_silent():
            failure = EngineFailure(FailureKind.TRANSIENT, SILENT)
        if failure and self._working():
            if failure.kind != FailureKind.BUDGET:
                raise failure
            self._settle(WaitFor("budget", lab.purse.refusal or str(failure)))
        return idleness

    def _went_silent(self) -> bool:
        return self._is_model and not self._scribe.kb.state.pending

    def _attend(self) -> None:
        """Several times a second: deliver guidance, and end a turn that goes nowhere."""
        self._reviews.attend()
        if self._lab.halted.is_set():
            return
        if notes := self._inbox.waiting():
            with self._lab.quiet.agent_awake():
                if urgent := next((note for note in notes if note.kind == GuidanceKind.INTERRUPT), None):
                    self._experiments.abandon(f"{urgent.author} interrupted it")
                    self._researcher.interrupt()
                elif self._researcher.engine:
                    self._inbox.hand_over(self._researcher.engine.steer)
        self._observe()
        with self._lock:
            stuck = self._must_ask or self._momentum.stuck(self._lab.purse.used, self._scribe.kb.state.limits)
            if stuck and not self._calls:
                self._researcher.interrupt()

    def _observe(self) -> None:
        """Notice new evidence, or a word from the team."""
        with self._lock:
            kb = self._scribe.kb
            if (seen := (kb.state.counts, kb.state.measuring, kb.files.read(HEADWAY))) != self._seen:
                headway, self._seen = headway_of(kb), seen
                self._must_ask = bool(headway.calls_for) and isinstance(self._step_now(), AskForDirection)
                if (progress := (headway.evidence, headway.guidance)) != self._progress:
                    self._progress = progress
                    self._momentum.progressed(self._lab.purse.used)
            recovered, self._evidence = self._progress[0] > self._evidence, self._progress[0]
        if recovered and kb.state.failures:
            self._scribe.do(Recover())

    def _on_activity(self, activity: Activity) -> None:
        self._scribe.say(activity.kind, activity.text)
        with self._lock:
            self._watch.worked, self._steps = True, self._steps + 1
            self._momentum.note(activity)

    def _call(self, name: str, arguments: Mapping[str, Any], key: str | None) -> Result:
        with self._others_at_work(), self._lab.quiet.tool_call() as cut_short:
            self._watch.worked, self._steps = True, self._steps + 1
            if self._inbox.tool_called():
                cut_short()
            # Many turns never end, so reviews come when the agent has had its say or is about to move on.
            if name in ("experiment", "checkpoint"):
                self._advise(direction=name == "experiment")
            result = call_tool(self._desk, name, arguments, key)
            if name == "conclude":
                self._advise(direction=True)
        engine = self._researcher.engine
        blocked = self._lab.report_blocked(engine.take_blocked_hosts()) if engine else ""
        advice, self._advice = self._advice, ""
        return result | {field: text for field, text in (("review", advice), ("notice", blocked)) if text}

    def _advise(self, *, direction: bool) -> None:
        if self._is_model:
            # With nothing left to try, there is no direction to choose.
            direction = direction and self._step_now() == GO_ON
            with self._others_at_work():
                advice = self._reviews.catch_up(direction=direction)
            if advice:
                self._advice = "\n\n".join(filter(None, [self._advice, advice]))
                self._momentum.another_chance(self._lab.purse.used)

    @contextmanager
    def _others_at_work(self) -> Iterator[None]:
        """The referee's and the reviewer's time and money are not the agent's."""
        with self._lock:
            self._calls, before = self._calls + 1, self._lab.purse.used
            progress = self._progress
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if progress != self._progress:
                    self._momentum.another_chance(self._lab.purse.used)
                elif not self._calls:
                    self._momentum.excuse(self._lab.purse.used - before)

    def _save_for_the_next_run(self) -> None:
        try:
            if not self._watch.error:
                self._researcher.save()
        except (LiminaError, OSError) as error:
            self._not_saved(error)

    def _not_saved(self, error: Exception) -> None:
        self._scribe.say("warning", f"The conversation and the unfinished edits were not saved. {error}")
