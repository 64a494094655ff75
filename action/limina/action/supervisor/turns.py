"""The heart of a run: one turn after another, until the mission is at rest or the run must end."""

from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from typing import Any

from limina.action.brief import brief
from limina.action.engines.choose import open_engine
from limina.action.engines.protocol import Activity, Engine, EngineFailure, FailureKind
from limina.action.lab.equipment import MODEL_ENGINES
from limina.action.lab.experiments import Experiments
from limina.action.lab.lab import Lab, Listener
from limina.action.sandbox.protocol import Room
from limina.action.supervisor.inbox import render_guidance
from limina.action.supervisor.next_turn import Streak, evidence, next_turn
from limina.action.supervisor.watch import Ending, Watch
from limina.action.tools.calling import call_tool
from limina.action.tools.desk import Desk
from limina.action.workspace import ManagedWorkspace
from limina.core.operations.control import WaitFor
from limina.core.operations.experiments import lineage_of
from limina.core.operations.runs import EndTurn
from limina.core.store.transaction import Result
from limina.kb.planning import evaluator_of
from limina.kb.settings import EngineName
from limina.kb.state import Status


class Turns:
    """`stack` ends the engine and the measuring when the run ends."""

    def __init__(self, lab: Lab, watch: Watch, engine: EngineName, stack: ExitStack) -> None:
        self._lab, self._watch, self._name, self._stack = lab, watch, engine, stack
        self._room = Room(lab.equipment.scratch / "workspace", lab.equipment.scratch / "home")
        self._experiments = watch.experiments = Experiments(lab, self._make_workspace())
        stack.callback(self._experiments.close)

    def take_all(self) -> None:
        lab, scribe, streak = self._lab, self._lab.scribe, Streak()
        while True:
            if not scribe.kb.state.pending:
                self._experiments.finish_measuring()
            kb = scribe.kb
            if lab.halted.is_set() or self._watch.reason_to_end() or kb.state.status != Status.RUNNING:
                return
            purse_empty = lab.purse.refusal or (lab.purse.empty() if self._name in MODEL_ENGINES else None)
            step = next_turn(kb, streak, scribe.store.clock(), purse_empty)
            if isinstance(step, str):
                self._take(step, fresh=streak.prompt is None)
                streak = Streak(streak.idle + 1 if evidence(scribe.kb) == evidence(kb) else 0, step)
            else:
                scribe.do(step)
                lab.purse.refusal = None

    def _take(self, prompt: str, *, fresh: bool) -> None:
        lab, inbox = self._lab, self._watch.inbox
        notes = inbox.take()
        engine = self._watch.engine or self._start_engine()
        opening = brief(lab.scribe.kb, lab.scribe.store.clock()) if fresh else ""
        before = lab.purse.used
        inbox.delivered(notes)
        try:
            engine.turn(
                "\n\n".join(filter(None, [opening, render_guidance(notes), prompt])), self._on_activity
            )
        except EngineFailure as failure:
            if failure.kind == FailureKind.BUDGET and lab.scribe.kb.state.status == Status.RUNNING:
                lab.scribe.do(WaitFor("budget", lab.purse.refusal or str(failure)))
                self._watch.halt(Ending.AT_REST)
            elif not lab.halted.is_set() and lab.scribe.kb.state.status == Status.RUNNING:
                raise
        else:
            if not lab.halted.is_set():
                inbox.acknowledge()
        lab.report_blocked(engine.take_blocked_hosts())
        lab.scribe.do(EndTurn(lab.purse.used - before, lab.purse.used))

    def _start_engine(self) -> Engine:
        opened = open_engine(self._name, self._lab.equipment, self._room, self._lab.scribe, self._call)
        engine = self._watch.engine = self._stack.enter_context(opened)
        self._lab.quiet.suspend_agent = engine.suspended
        # Registered last, so that the agent is awake and measuring has stopped before the engine closes.
        self._stack.callback(self._watch.halt, Ending.AT_REST)
        return engine

    def _on_activity(self, activity: Activity) -> None:
        self._lab.scribe.say(activity.kind, activity.text)
        self._watch.inbox.acknowledge()

    def _call(self, name: str, arguments: Mapping[str, Any], key: str | None) -> Result:
        self._watch.inbox.acknowledge()
        result = call_tool(
            Desk(self._lab.scribe, lambda: nullcontext(self._experiments)), name, arguments, key
        )
        blocked = (
            self._lab.report_blocked(self._watch.engine.take_blocked_hosts()) if self._watch.engine else ""
        )
        return result | {"notice": blocked} if blocked else result

    def _make_workspace(self) -> ManagedWorkspace:
        lab, kb = self._lab, self._lab.scribe.kb
        settings, lineage = kb.mission.settings, lineage_of(kb.state)
        workspace = ManagedWorkspace.create(
            lab.code,
            self._room.checkout,
            base_commit=lineage.base,
            champion_tree=lineage.champion_tree,
            hidden=settings.hidden,
            redactor=lab.scribe.store.redactor,
        )
        self._room.home.mkdir()
        if self._name in MODEL_ENGINES:
            with lab.quiet.agent_waiting():
                lab.equipment.referee.prepare_home(
                    evaluator_of(settings), lineage.base_tree, self._room, Listener(lab)
                )
            workspace.adopt_current()
        return workspace
