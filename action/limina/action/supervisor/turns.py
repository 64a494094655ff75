"""The heart of a run: one turn after another, until the mission is at rest or the run must end."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from limina.action.engines.protocol import EngineFailure, FailureKind
from limina.action.lab.equipment import MODEL_ENGINES
from limina.action.lab.experiments import Experiments
from limina.action.lab.lab import Lab
from limina.action.lab.side_by_side import SideBySide
from limina.action.options import RunOptions
from limina.action.sandbox.protocol import Room
from limina.action.supervisor.attendant import Attendant
from limina.action.supervisor.furnishing import make_keeper, make_workspace
from limina.action.supervisor.next_turn import GO_ON, TURNS_TO_WRAP_UP, Step, next_turn
from limina.action.supervisor.researcher import Researcher
from limina.action.supervisor.reviews import Reviews
from limina.action.supervisor.watch import Watch, repeating
from limina.core.headway import Idleness
from limina.core.operations.control import WaitFor
from limina.core.operations.runs import EndTurn
from limina.core.project import Host
from limina.core.store.transaction import Operation, Result
from limina.kb.errors import LiminaError, Refused
from limina.kb.settings import EngineName
from limina.kb.state import Status

SILENT = "The engine ended its turn, but the model said and did nothing. Check the mission's `model`."


class Turns:
    def __init__(self, host: Host, lab: Lab, watch: Watch, name: EngineName, options: RunOptions) -> None:
        self._lab, self._watch, self._scribe, self._is_model = lab, watch, lab.scribe, name in MODEL_ENGINES
        keeper = make_keeper(host, lab, options, name) if self._is_model else None
        self._reviews = Reviews(host, lab, name) if self._is_model else None
        room = Room(lab.equipment.scratch / "workspace", lab.equipment.scratch / "home")
        # The tuner's next round depends on this one's verdict.
        way = SideBySide if lab.foreman and self._is_model else Experiments
        self._experiments = way(lab, make_workspace(lab, room, set_up=self._is_model))
        self._attendant = Attendant(host, self._experiments, self._reviews)
        self._researcher = Researcher(
            name, self._experiments, room, self._attendant.inbox, self._call, keeper
        )

    def take_all(self) -> None:
        wrapping_up = 0
        with self._attended():
            while step := self._next_step(wrapped_up=wrapping_up >= TURNS_TO_WRAP_UP):
                if isinstance(step, str):
                    idleness = self._take(step)
                    wrapping_up = 0 if step == GO_ON else wrapping_up + max(idleness, 1)
                else:
                    self._settle(step)

    @contextmanager
    def _attended(self) -> Iterator[None]:
        """Leaving wakes the agent, stops the measuring, ends the engine, and only then saves."""
        watch, researcher = self._watch, self._researcher
        watch.interrupt = researcher.interrupt
        with ExitStack() as stack:
            stack.callback(self._save_for_the_next_run)
            stack.callback(researcher.close)
            stack.callback(self._experiments.close)
            if self._reviews:
                stack.callback(self._reviews.close)
            stack.enter_context(repeating(researcher.save_if_due, self._not_saved, watch.stop))
            stack.enter_context(
                repeating(lambda: self._attendant.attend(researcher.engine), watch.fail, watch.stop)
            )
            stack.callback(watch.halt)
            yield

    def _next_step(self, *, wrapped_up: bool) -> Step | None:
        if not self._scribe.kb.state.pending:
            self._experiments.finish_measuring()
        if self._working():
            self._attendant.review(direction=True)
        if not self._working():
            return None
        purse = self._lab.purse
        purse_empty = purse.refusal or (purse.empty() if self._is_model else None)
        return next_turn(self._scribe.kb, wrapped_up, self._scribe.store.clock(), purse_empty)

    def _working(self) -> bool:
        return not self._watch.over() and self._scribe.kb.state.status == Status.RUNNING

    def _settle(self, step: Operation) -> None:
        seq = self._scribe.kb.state.seq
        try:
            self._scribe.do(step)
        except Refused:
            # If a person got in between, the step is decided again.
            if self._scribe.kb.state.seq == seq:
                raise
        self._lab.purse.refusal = None

    def _take(self, prompt: str) -> Idleness:
        lab, researcher, attendant = self._lab, self._researcher, self._attendant
        engine = researcher.start()
        if not self._working():
            return Idleness.NONE
        before, steps = lab.purse.used, attendant.steps
        resumed, failure = researcher.resumed if self._is_model else None, None
        try:
            researcher.turn(attendant.begin_turn(prompt), attendant.on_activity)
        except EngineFailure as error:
            failure = error
        self._watch.worked = attendant.steps > 0
        # A turn that was cut off for guidance, or for a fresh conversation, had no chance to do anything.
        had_its_chance = researcher.engine is engine and not self._scribe.kb.state.pending
        if not failure and not attendant.steps and had_its_chance and self._is_model:
            failure = EngineFailure(FailureKind.TRANSIENT, SILENT)
        idleness, used = attendant.end_turn(), lab.purse.used
        idleness = Idleness.NONE if failure or lab.halted.is_set() else idleness
        worked = attendant.steps > steps and not failure
        lab.report_blocked(engine.take_blocked_hosts())
        self._scribe.do(EndTurn(used - before, used, idleness, worked, engine.model, resumed))
        if failure and self._working():
            if failure.kind != FailureKind.BUDGET:
                raise failure
            self._settle(WaitFor("budget", lab.purse.refusal or str(failure)))
        return idleness

    def _call(self, name: str, arguments: Mapping[str, Any], key: str | None) -> Result:
        result, engine = self._attendant.call(name, arguments, key), self._researcher.engine
        blocked = self._lab.report_blocked(engine.take_blocked_hosts()) if engine else ""
        return result | {"notice": blocked} if blocked else result

    def _save_for_the_next_run(self) -> None:
        try:
            if not self._watch.error:
                self._researcher.save()
        except (LiminaError, OSError) as error:
            self._not_saved(error)

    def _not_saved(self, error: Exception) -> None:
        self._scribe.say("warning", f"The conversation and the unfinished edits were not saved. {error}")
