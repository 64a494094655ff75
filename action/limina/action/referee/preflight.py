"""Preflight: the baseline against itself, before anything is spent on a model."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import stdev

from limina.action.referee.advice import on_evaluator, on_goal, on_guards
from limina.action.referee.arm import Arm
from limina.action.referee.arms import Arms
from limina.action.referee.baseline_runs import BaselineRuns
from limina.action.referee.bounds import ambiguous_bounds
from limina.action.referee.checkouts import Source
from limina.action.referee.commands import Commands, Failed
from limina.action.referee.evaluation import OWN_METRICS, Evaluation
from limina.action.referee.inspection import Remarks, inspect
from limina.core.code import Code
from limina.kb.measurement import Evaluator, Preflight
from limina.kb.orders import new_seed
from limina.kb.planning import evaluator_of, rule_of
from limina.kb.scoring import constant, least_gain
from limina.kb.settings import Settings

# Which of five seeds each run gets. A slow evaluator makes only the first few.
SEED_ORDER = (0, 1, 0, 2, 3, 4, 1, 2, 3, 4)
SECONDS_OF_RUNS = 60
RUNS_PER_EXPERIMENT = 10  # Most candidates lose within 7 runs; one in ten wins, in 28 to 40.
_RATE = re.compile(r"(^|[\W_])(throughput|speed(up)?|[qrft]ps|t?flops)($|[\W_])|(/|per_?)s(ec(ond)?)?$", re.I)


def run_preflight(
    settings: Settings,
    code: Code,
    tree: str,
    prepare: Callable[[Evaluator], Arms],
    commands: Commands,
    *,
    reveal: bool,
) -> Preflight:
    remarks = inspect(settings, Source(code, tree, settings.hidden))
    found = Preflight(ok=False)
    try:
        if not remarks.problems:
            evaluator = evaluator_of(settings)
            names = rule_of(settings, timing=False).metrics if settings.goal else []
            evaluation = Evaluation(evaluator, names, prepare(evaluator), commands, reveal=reveal)
            found = Rehearsal(settings, evaluation, remarks, BaselineRuns(names)).run()
    except Failed as failure:
        remarks.problems.append(str(failure))
    return found.model_copy(update={"ok": not remarks.problems, **vars(remarks)})


@dataclass
class Rehearsal:
    settings: Settings
    evaluation: Evaluation
    remarks: Remarks
    runs: BaselineRuns

    def run(self) -> Preflight:
        arms, commands = self.evaluation.arms, self.evaluation.commands
        try:
            arm = arms.arm(arms.source.tree, commands, "baseline", keep=())
        except Failed as failure:
            again = (
                "`setup` runs again for each candidate, on top of its first run, and that second run failed."
            )
            raise Failed(f"{again} {failure}") from failure
        if self.settings.goal is None:
            return self._without_goal(arm)
        overhead = arm.setup_seconds + self.evaluation.check(arm, new_seed(), "baseline")
        seconds = self._sample(arm)
        if self.settings.holdout:
            commands.observer.progress("Trying the holdout")
            if error := self.evaluation.on_holdout().run(arm, new_seed(), "baseline").error:
                self.remarks.problems.append(f"The holdout does not work on the baseline. {error}")
        return self._report(seconds, overhead)

    def _without_goal(self, arm: Arm) -> Preflight:
        """An investigation is often about a command that fails, so that is no reason to refuse it."""
        try:
            self.evaluation.check(arm, new_seed(), "baseline")
        except Failed as failure:
            self.remarks.warnings.append(str(failure))
        if self.settings.run or self.settings.measure:
            result = self.evaluation.run(arm, new_seed(), "baseline")
            if result.error:
                self.remarks.warnings.append(result.error)
            self.runs.results.append(result)
        return Preflight(ok=True, metrics=self.runs.metrics(), lines=self._lines())

    def _sample(self, arm: Arm) -> float:
        """Run the baseline a few times, and return how long one run takes."""
        commands, name = self.evaluation.commands, self.evaluation.names[0]
        seeds, spent = [new_seed() for _ in set(SEED_ORDER)], 0.0
        for number, index in enumerate(SEED_ORDER, 1):
            commands.check_stop()
            with commands.observer.quiet():
                start = time.monotonic()
                result = self.evaluation.run(arm, seeds[index], "baseline")
                spent += time.monotonic() - start
            if result.error:
                sometimes = (
                    f"The baseline ran well {number - 1} time(s), then failed with "
                    f"LIMINA_SEED={result.seed}. "
                )
                raise Failed(sometimes * (number > 1) + result.error)
            self.runs.results.append(result)
            commands.observer.progress(f"Baseline run {number}: {name} {result.metrics[name].value:.6g}")
            if number >= 2 and spent * (number + 1) / number > SECONDS_OF_RUNS:
                break
        return spent / len(self.runs.results)

    def _report(self, seconds: float, overhead: float) -> Preflight:
        settings, name = self.settings, self.evaluation.names[0]
        timing = self.runs.results[0].metrics[name].is_time or bool(_RATE.search(name))
        rule, metrics, noise = rule_of(settings, timing=timing), self.runs.metrics(), self.runs.noise(name)
        spread = stdev(values := self.runs.values(name))
        fitting = int(settings.budget.hours * 3600 / (overhead + RUNS_PER_EXPERIMENT * seconds))
        found = Preflight(
            ok=True,
            timing=timing,
            metrics=metrics,
            lines=self._lines(),
            noise=spread,
            samples=[values[0] for values in self.runs.by_seed(name)],
            # A shared seed cancels only part of the seeds' spread, since a change helps some inputs more.
            smallest_gain=least_gain(rule, metrics[name]) + max(2 * noise, spread),
            seconds_per_run=seconds,
            experiments_in_budget=min(fitting, settings.budget.experiments),
        )
        if settings.deterministic and not constant(values):
            self.remarks.problems.append(
                f"`deterministic` is true, but the baseline's {name} ranged from {min(values):.10g} to "
                f"{max(values):.10g} between runs and seeds. Remove that setting."
            )
        self.remarks.problems += ambiguous_bounds(settings, self.runs.typical)
        if fitting < min(10, settings.budget.experiments):
            self.remarks.warnings.append(
                f"One run takes {seconds:.3g} s, so only about {fitting} full experiments fit in "
                f"{settings.budget.hours:g} hours. Raise `budget.hours`, or measure something smaller."
            )
        self.remarks.warnings += [
            *on_goal(settings, self.runs, rule, found),
            *on_guards(settings, self.runs),
            *on_evaluator(settings, self.runs, self.evaluation, rule),
        ]
        return found

    def _lines(self) -> dict[str, str]:
        evaluation = self.evaluation
        withheld = bool(evaluation.arms.hidden and evaluation.evaluator.measure) and not evaluation.reveal
        names = [name for name in self.runs.shared_names() if name in OWN_METRICS or not withheld]
        return {name: evaluation.commands.redactor.text(self.runs.typical(name).line) for name in names}
