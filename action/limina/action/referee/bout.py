"""Making the runs that the rule asks for, until it has a verdict."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from slugify import slugify

from limina.action.referee.arm import Arm
from limina.action.referee.arms import not_its_fault
from limina.action.referee.audit import AuditedEvaluation
from limina.action.referee.commands import Failed, Step, ending
from limina.action.referee.evaluation import Evaluation, Result, own_metrics, printed_metrics
from limina.action.referee.metrics import read_metrics
from limina.action.referee.observer import Stopped
from limina.kb.measurement import Measurement, Sample
from limina.kb.orders import CHECKS, Answer, Order, Place, extended, new_order, order_for, place_of
from limina.kb.runs import Needed
from limina.kb.text import number
from limina.kb.verdict import next_step

MOST_REPEATS = 20
_PROGRESS = {"pairs": "Pair", "baseline_pairs": "Pair against the baseline", "fresh_pairs": "Fresh pair"}

Made = TypeVar("Made")


class Bout:
    def __init__(self, measurement: Measurement, evaluation: AuditedEvaluation) -> None:
        self.record, self.plan = measurement, measurement.plan
        self.evaluation, self.commands = evaluation, evaluation.commands
        self.observer = self.commands.observer
        self._timed = self.plan.rule is None or self.plan.rule.timing

    def run(self) -> None:
        """Raises Failed if the candidate cannot be set up or fails its checks, and Stopped to end early."""
        if self.plan.kind != "probe":
            self.carry_out(new_order(self.record, CHECKS))
        last: dict[Place, Order] = {}
        while isinstance(needed := next_step(self.record), Needed):
            if (order := order_for(self.record, needed, last)) is None:
                order = new_order(self.record, place_of(self.record, needed))
                order = order.model_copy(update={"answer": Answer(runs=self.carry_out(order))})
                last = {order.place: order}
            self.record = extended(self.record, needed, order)
            self.observer.save(self.record)

    def carry_out(self, order: Order) -> dict[str, Sample]:
        """The runs of one order, by side or by revision. It raises as `run` does."""
        self.commands.check_stop()
        match order.stage:
            case "checks":
                self.evaluation.check(self._arm("candidate"), order.seed, "candidate")
                return {}
            case "audit":
                self.evaluation.audit(self._arm("champion"), self._arm("candidate"), order.seed)
                return {}
            case "first_run":
                return self._screen(order.seed)
            case "control_run":
                return self._single("champion", order.seed)
            case "knockout":
                return self._single(order.side, order.seed, f"Knockout run {order.index + 1}")
            case "probe_runs":
                assert self.plan.probe
                return {revision: self._probe(revision, order) for revision in self.plan.probe.at}
        return self._pair(order)

    def rule_out_the_machine(self, order: Order) -> None:
        """After the candidate failed alone: raise Stopped if the champion fails here in the same way."""
        if order.stage == "checks":
            try:
                self.evaluation.check(self._arm("champion"), order.seed, "champion")
            except Failed as failure:
                raise not_its_fault("champion", failure) from failure
        elif order.stage in ("first_run", "knockout"):
            self._single("champion", order.seed)

    def _arm(self, role: str) -> Arm:
        trees = self.plan.trees
        keep = (trees.baseline, trees.champion, trees.candidate)
        try:
            return self.evaluation.arms.arm(getattr(trees, role), self.commands, role, keep)
        except Failed as failure:
            if role == "candidate":
                raise
            raise not_its_fault(role, failure) from failure

    def _undisturbed(self, make: Callable[[], Made]) -> Made:
        """A timing that overlapped with the agent is dropped unseen, and made again."""
        for _ in range(MOST_REPEATS):
            with self.observer.quiet() as stayed_quiet:
                made = make()
                if stayed_quiet() or not self._timed:
                    return made
            self.commands.check_stop()
        raise Stopped("the agent kept running while the referee was timing")

    def _evaluate(self, evaluation: Evaluation, arm: Arm, seed: int, role: str) -> Result:
        result = evaluation.run(arm, seed, role)
        asked = (metric for name, metric in result.metrics.items() if name in evaluation.names)
        self._timed |= any(metric.is_time for metric in asked)
        return result

    def _single(self, role: str, seed: int, label: str = "One run") -> dict[str, Sample]:
        result = self._undisturbed(partial(self._evaluate, self.evaluation, self._arm(role), seed, role))
        self.observer.progress(f"{label}: {self._shown(role, result)}")
        return {role: (_sound(role, result) if role == "champion" else result).sample}

    def _screen(self, seed: int) -> dict[str, Sample]:
        runs = self._single("candidate", seed)
        needed = next_step(Measurement(plan=self.plan, first_run=runs["candidate"]))
        needs_control = isinstance(needed, Needed) and needed.stage == "control_run"
        return runs | self._single("champion", seed) if needs_control else runs

    def _pair(self, order: Order) -> dict[str, Sample]:
        stage, turn = order.stage, order.index + 1
        rival = "baseline" if stage == "baseline_pairs" else "champion"
        evaluation = self.evaluation.on_holdout() if stage == "holdout_pairs" else self.evaluation
        arms = {role: self._arm(role) for role in (rival, "candidate")}
        roles = [*arms] if order.side == "champion" else [*reversed(arms)]
        if stage == "holdout_pairs" and turn == 1:
            self.observer.progress("Confirming on the holdout")
        results = self._undisturbed(
            lambda: {role: self._evaluate(evaluation, arms[role], order.seed, role) for role in roles}
        )
        champion = _sound(rival, results[rival])
        candidate = evaluation.compared(champion, results["candidate"])
        if stage in _PROGRESS:
            shown = f"{self._shown(rival, champion)}, {self._shown('candidate', candidate)}"
            self.observer.progress(f"{_PROGRESS[stage]} {turn}: {shown}")
        return {"champion": champion.sample, "candidate": candidate.sample}

    def _shown(self, role: str, result: Result) -> str:
        name = self.evaluation.names[0]
        return f"{role} failed" if result.error else f"{role} {name} {number(result.metrics[name].value)}"

    def _probe(self, revision: str, order: Order) -> Sample:
        probe, commands = self.plan.probe, self.commands
        assert probe
        commands.check_stop()
        name = f"revision-{list(probe.at).index(revision) + 1}-{slugify(revision, max_length=40)}"
        arm = self._revision(revision, name)
        step = Step("command", probe.command, self.plan.evaluator.timeout, order.seed)
        outcome = self._undisturbed(partial(commands.attempt, step, arm.room))
        failed = bool(outcome.exit_code or outcome.timed_out)
        commands.outcomes[f"{name}-{'failed' if failed else 'passed'}.log"] = outcome
        error = f"It {ending(step, outcome)}." if failed else None
        self.observer.progress(
            f"Run {order.index + 1} of {probe.repeat} at {revision}: {'failed' if failed else 'passed'}"
        )
        metrics = printed_metrics(read_metrics(outcome.stdout, outcome.stderr), commands.redactor)
        return Result(order.seed, metrics | own_metrics(outcome), error).sample

    def _revision(self, revision: str, name: str) -> Arm:
        assert self.plan.probe
        arms, trees, at = self.evaluation.arms, self.plan.trees, self.plan.probe.at
        keep = (*at.values(), trees.champion)
        near_base = at[revision] in (trees.base, trees.champion, trees.candidate)
        try:
            return (arms.arm if near_base else arms.revision)(at[revision], self.commands, name, keep)
        except Failed as failure:
            raise Failed(f"{revision} could not be set up. {failure}") from failure


def _sound(role: str, result: Result) -> Result:
    """A run in which the champion failed says nothing of the candidate, so it is not recorded."""
    if result.error is not None:
        raise not_its_fault(role, Failed(result.error))
    return result
