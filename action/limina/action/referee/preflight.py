"""Preflight: the baseline against itself, before anything is spent on a model."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import sqrt
from statistics import fmean, median, median_low, stdev

from limina.action.referee.arms import Arm, Arms
from limina.action.referee.bounds import ambiguous_bounds
from limina.action.referee.checkouts import Source
from limina.action.referee.commands import Commands, Failed
from limina.action.referee.evaluation import OWN_METRICS, Evaluation, Result
from limina.action.referee.inspection import Remarks, inspect, mentions
from limina.action.referee.metrics import Metric, read_metrics
from limina.action.workspace.rules import EXECUTABLE, FILE
from limina.core.code import Code, Entry
from limina.kb.globs import matcher
from limina.kb.measurement import Evaluator, Preflight, Rule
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
            found = Rehearsal(settings, evaluation, remarks).run()
    except Failed as failure:
        remarks.problems.append(str(failure))
    return found.model_copy(update={"ok": not remarks.problems, **vars(remarks)})


@dataclass
class Rehearsal:
    settings: Settings
    evaluation: Evaluation
    remarks: Remarks
    results: list[Result] = field(default_factory=list)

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
            self.results.append(result)
        return Preflight(ok=True, metrics=self._metrics(), lines=self._lines())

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
            self.results.append(result)
            commands.observer.progress(f"Baseline run {number}: {name} {result.metrics[name].value:.6g}")
            if number >= 2 and spent * (number + 1) / number > SECONDS_OF_RUNS:
                break
        return spent / len(self.results)

    def _report(self, seconds: float, overhead: float) -> Preflight:
        settings, name = self.settings, self.evaluation.names[0]
        timing = self.results[0].metrics[name].is_time or bool(_RATE.search(name))
        rule, metrics, noise = rule_of(settings, timing=timing), self._metrics(), self._noise(name)
        spread = stdev(values := self._values(name))
        fitting = int(settings.budget.hours * 3600 / (overhead + RUNS_PER_EXPERIMENT * seconds))
        found = Preflight(
            ok=True,
            timing=timing,
            metrics=metrics,
            lines=self._lines(),
            noise=spread,
            samples=[values[0] for values in self._by_seed(name)],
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
        self.remarks.problems += ambiguous_bounds(settings, self._typical)
        if fitting < min(10, settings.budget.experiments):
            self.remarks.warnings.append(
                f"One run takes {seconds:.3g} s, so only about {fitting} full experiments fit in "
                f"{settings.budget.hours:g} hours. Raise `budget.hours`, or measure something smaller."
            )
        self.remarks.warnings += [*self._on_goal(rule, found), *self._on_guards(), *self._on_evaluator(rule)]
        return found

    def _on_goal(self, rule: Rule, found: Preflight) -> Iterator[str]:
        name, baseline = rule.goal.metric, found.metrics[rule.goal.metric]
        assert found.smallest_gain is not None
        if (target := self.settings.target_value(baseline)) is not None:
            distance = rule.goal.improvement(baseline, target)
            if distance <= 0:
                yield f"The baseline's {name}, {baseline:.6g}, already meets the target of {target:.6g}."
            elif distance < found.smallest_gain:
                yield (
                    f"The target is {distance:.3g} away, but gains in {name} under {found.smallest_gain:.3g} "
                    "will often be missed. Measure more work in each run, or lower `min_gain`."
                )
        if baseline and (noise := self._noise(name)) > 0.1 * abs(baseline):
            yield (
                f"{name} varies by {noise / abs(baseline):.0%} between equal runs, so only large gains "
                "can be shown. Measure more work in each run, or use a quieter machine."
            )

    def _on_guards(self) -> Iterator[str]:
        for guard in self.settings.keep:
            baseline, noise = median(self._values(guard.metric)), self._noise(guard.metric)
            if not guard.holds(baseline, baseline):
                yield (
                    f"The baseline breaks `{guard}` with {baseline:.6g}, so only a candidate that mends "
                    "that can win."
                )
            elif abs(guard.limit(baseline) - baseline) < 2 * noise:
                yield (
                    f"{guard.metric} varies by {noise:.3g} between equal runs, so even unchanged code may "
                    "not be "
                    f"shown to keep `{guard}`. Leave a wider margin."
                )

    def _on_evaluator(self, rule: Rule) -> Iterator[str]:
        settings, name, first = self.settings, rule.goal.metric, self.results[0]
        assert first.reading
        printed = read_metrics(first.outcomes[0].stdout, first.outcomes[0].stderr)
        if name == "seconds" and printed.tool:
            yield (
                f"The command runs {printed.tool}, which fills a fixed time, so `seconds` measures almost "
                "nothing. "
                "Make it the `measure` command, with `goal: minimize time`."
            )
        for own in sorted({*OWN_METRICS} & {*rule.metrics} & {*printed.metrics, *first.reading.metrics}):
            yield (
                f"`{own}` is what the referee measures, not what the command prints. To use that, print "
                "another name."
            )
        source, fixed = self.evaluation.arms.source, constant(self._values(name))
        reads_seed = "LIMINA_SEED" in f"{settings.run} {settings.measure}" or mentions(
            source, "LIMINA_SEED", ":!*.md"
        )
        if not reads_seed and not (fixed and settings.holdout):
            yield "The evaluator never reads LIMINA_SEED" + (
                ", so it scores one fixed set, which a candidate can overfit. Sample by that seed, or "
                "add a `holdout`."
                if fixed
                else ". Draw its inputs from that seed: both sides of a pair then share their luck, and no "
                "candidate can fit one fixed input."
            )
        if self._ignores_edits(name):
            yield (
                f"With every editable file made unreadable as code, {name} stayed the same, so a "
                "candidate's change "
                "may never be measured. Check that the commands use this checkout, and that `setup` "
                "rebuilds it."
            )

    def _ignores_edits(self, name: str) -> bool:
        """True if an installed copy or a stale build stands in for the editable files."""
        arms, commands, first = self.evaluation.arms, self.evaluation.commands, self.results[0]
        source, git = arms.source, arms.source.code.git
        garbage = git.text("hash-object", "-w", "--stdin", stdin=b") ] } spoilt by the preflight \" '\n")
        paths = filter(matcher(self.settings.editable_paths), source.visible)
        spoilt = {
            path: Entry(mode, garbage)
            for path in paths
            if (mode := source.files[path].mode) in (FILE, EXECUTABLE)
        }
        tree = source.code.with_files(source.tree, spoilt)
        try:
            result = self.evaluation.run(
                arms.arm(tree, commands, "deliberately broken copy", [source.tree]), first.seed, "broken"
            )
        except Failed:
            return False
        if result.error or not spoilt:
            return False
        return abs(result.metrics[name].value - first.metrics[name].value) <= 6 * self._noise(name)

    def _values(self, name: str) -> list[float]:
        return [result.metrics[name].value for result in self.results]

    def _by_seed(self, name: str) -> list[list[float]]:
        groups: dict[int, list[float]] = {}
        for result in self.results:
            groups.setdefault(result.seed, []).append(result.metrics[name].value)
        return list(groups.values())

    def _noise(self, name: str) -> float:
        """A pair shares its seed, so what counts is how runs on one seed differ."""
        variances = [stdev(values) ** 2 for values in self._by_seed(name) if len(values) > 1]
        return sqrt(fmean(variances)) if variances else stdev(self._values(name))

    def _shared_names(self) -> list[str]:
        """The metrics that every run gave, those that the mission asks for first."""
        names = dict.fromkeys([*self.evaluation.names, *(self.results[0].metrics if self.results else ())])
        return [name for name in names if all(name in result.metrics for result in self.results)]

    def _typical(self, name: str) -> Metric:
        """The median run's, so that the value is the one on the line that is quoted."""
        values = self._values(name)
        return self.results[values.index(median_low(values))].metrics[name]

    def _metrics(self) -> dict[str, float]:
        return {name: self._typical(name).value for name in self._shared_names()}

    def _lines(self) -> dict[str, str]:
        evaluation = self.evaluation
        withheld = bool(evaluation.arms.hidden and evaluation.evaluator.measure) and not evaluation.reveal
        names = [name for name in self._shared_names() if name in OWN_METRICS or not withheld]
        return {name: evaluation.commands.redactor.text(self._typical(name).line) for name in names}
