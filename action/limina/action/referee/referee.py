"""The referee's front: what the supervisor, the tuner and `limina verify` call."""

import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from limina.action.referee.arms import FIRST_SETUP_SECONDS, Arms, not_its_fault
from limina.action.referee.audit import AuditedEvaluation
from limina.action.referee.bout import Bout
from limina.action.referee.commands import Commands, Failed, Step
from limina.action.referee.evaluation import Evaluation
from limina.action.referee.keeping import Keep
from limina.action.referee.mirror import copy, remove
from limina.action.referee.observer import Observer, Stopped
from limina.action.referee.preflight import run_preflight
from limina.action.sandbox.protocol import Access, Room, Sandbox
from limina.core.code import Code
from limina.core.redaction import Redactor
from limina.kb.measurement import Evaluator, Measurement, Plan, Preflight, Sample, Verdict
from limina.kb.orders import Answer, Order
from limina.kb.quantities import Goal
from limina.kb.settings import Settings
from limina.kb.verdict import decide


@dataclass(frozen=True)
class Measured:
    """`logs` maps a file's name to the redacted end of a command's output."""

    measurement: Measurement
    logs: dict[str, str] = field(default_factory=dict)


class Referee:
    """It keeps its prepared checkouts under `scratch`, and does one thing at a time.

    With `kept`, a folder out of the sandbox's sight, they go there instead, and after `close` the next
    referee takes them up.
    """

    def __init__(
        self,
        code: Code,
        sandbox: Sandbox,
        scratch: Path,
        access: Access,
        redactor: Redactor,
        kept: Path | None = None,
    ) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        self._code = code
        self._keep = None
        with suppress(BlockingIOError):
            self._keep = Keep(kept) if kept else None
        parent = self._keep.folder if self._keep else tempfile.mkdtemp(prefix="referee-", dir=scratch)
        self._folder = Path(parent).resolve() / "arms"
        self._commands = partial(Commands, sandbox, access, redactor)
        self._arms: Arms | None = None
        self._champion = ""
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            if self._keep:
                self._keep.close(self._arms.inventory() if self._arms else None)

    def measure(self, measurement: Measurement, observer: Observer) -> Measured:
        """Add runs to a new or half-made record until it has a verdict."""
        if decide(measurement):
            return Measured(measurement)
        plan, commands = measurement.plan, self._commands(observer)
        bout, ending = None, {}
        with self._lock:
            try:
                bout = Bout(measurement, self._evaluation(plan, commands))
                bout.run()
            except Failed as failure:
                ending = {"invalid": str(failure)}
            except Stopped as reason:
                ending = {"stopped": str(reason)}
            record = (bout.record if bout else measurement).model_copy(update=ending)
            won = (decision := decide(record)) and decision.verdict is Verdict.WIN
            self._champion = plan.trees.candidate if won or plan.kind == "confirm" else plan.trees.champion
        return Measured(record, commands.logs())

    def carry_out(self, plan: Plan, order: Order, observer: Observer) -> Answer:
        """One piece of a measurement that several machines share. Raises Stopped."""
        commands = self._commands(observer)
        with self._lock:
            self._champion = plan.trees.champion
            evaluation = self._evaluation(plan, commands)
            evaluation.audited.add(plan.trees.candidate)
            bout = Bout(Measurement(plan=plan), evaluation)
            try:
                answer = Answer(runs=bout.carry_out(order))
            except Failed as failure:
                answer = Answer(invalid=str(failure))
            if failed := answer.ends_it or any(run.error for run in answer.runs.values()):
                # The preflight ran elsewhere, and this runner may lack what that one had.
                bout.rule_out_the_machine(order)
        return answer.model_copy(update={"logs": commands.logs()}) if failed or order.index == 0 else answer

    def preflight(
        self, settings: Settings, tree: str, observer: Observer, *, reveal: bool = False
    ) -> Preflight:
        """Try the settings on `tree`. Raises Stopped if the observer ends it.

        With `reveal`, the output of commands that see hidden files is quoted: never record such an answer.
        """
        commands = self._commands(observer)
        with self._lock:
            self._champion = tree
            prepare = partial(self._arms_for, tree=tree, commands=commands)
            return run_preflight(settings, self._code, tree, prepare, commands, reveal=reveal)

    def trial(
        self, evaluator: Evaluator, goal: Goal, base_tree: str, tree: str, seed: int, observer: Observer
    ) -> Sample:
        """One run without `checks`, to guide a search. It is no evidence."""
        commands = self._commands(observer)
        with self._lock:
            try:
                arms = self._trusted_arms(evaluator, base_tree, commands)
                arm = arms.arm(tree, commands, "trial", keep=[self._champion])
                with observer.quiet():
                    return Evaluation(evaluator, [goal.metric], arms, commands).run(arm, seed, "trial").sample
            except (Failed, Stopped) as failure:
                return Sample(seed=seed, error=str(failure))

    def prepare_home(self, evaluator: Evaluator, base_tree: str, room: Room, observer: Observer) -> None:
        """Give `room` a copy of base's HOME, then run `setup` in it. Call it before the agent starts."""
        if not evaluator.setup:
            return
        commands = self._commands(observer)
        with self._lock:
            arms = self._arms_for(evaluator, base_tree, commands)
            room.home.mkdir(parents=True, exist_ok=True)
            for entry in arms.base.room.home.iterdir() if arms.movable else ():
                remove(room.home / entry.name)
                copy(entry, room.home / entry.name)
        observer.progress("Running `setup` for the workspace")
        step = Step("setup", evaluator.setup, max(evaluator.timeout, FIRST_SETUP_SECONDS))
        commands.run(step, room, "workspace", keep_writes=True)

    def _evaluation(self, plan: Plan, commands: Commands) -> AuditedEvaluation:
        arms = self._trusted_arms(plan.evaluator, plan.trees.base, commands)
        names = plan.rule.metrics if plan.rule else []
        return AuditedEvaluation(plan.evaluator, names, arms, commands, plan=plan)

    def _arms_for(self, evaluator: Evaluator, tree: str, commands: Commands) -> Arms:
        if self._arms is None or not self._arms.serves(evaluator, tree):
            self._arms = None
            kept = self._keep.take() if self._keep else None
            self._arms = Arms(self._code, self._folder, evaluator, tree, commands, kept)
        return self._arms

    def _trusted_arms(self, evaluator: Evaluator, tree: str, commands: Commands) -> Arms:
        try:
            return self._arms_for(evaluator, tree, commands)
        except Failed as failure:
            raise not_its_fault("base", failure) from failure
