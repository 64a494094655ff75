"""One measured run of one arm: `run`, then `measure`, then the metrics."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from limina.action.referee.arm import Arm
from limina.action.referee.arms import Arms
from limina.action.referee.commands import Commands, Failed, Step
from limina.action.referee.drafts import copied_draft, layered_draft
from limina.action.referee.metrics import Metric, MetricError, Reading, read_metrics
from limina.action.referee.metrics.reading import MAX_METRICS
from limina.action.referee.metrics.terminal import shown_lines
from limina.action.referee.programs import shadows_a_module
from limina.action.sandbox.protocol import Outcome, Room
from limina.core.redaction import Redactor
from limina.kb.globs import matcher
from limina.kb.measurement import Evaluator, Sample

OWN_METRICS = ("seconds", "peak_mb")
LARGEST_VALUE = 1e150  # Differences and products of two stay finite.
MOST_OUTPUTS = 1000
# The summaries of pytest, Jest and Cargo, and of unittest.
_PASSED = re.compile(
    r"(?:^[= ]*|^test result: .*?|^Tests: .*?|, )(\d{1,9}) passed\b|^Ran (\d{1,9}) tests? in "
)
_SKIPPED = re.compile(r"^OK \(.*\bskipped=(\d{1,9})")


@dataclass(frozen=True)
class Result:
    """`outcomes` are those of `run` and `measure`, and `reading` is the last one's output.

    `rewritten` has the files that `run` changed under `measure`'s feet.
    """

    seed: int
    metrics: dict[str, Metric] = field(default_factory=dict)
    error: str | None = None
    reading: Reading | None = None
    outcomes: Sequence[Outcome] = ()
    arm: Arm | None = None
    rewritten: frozenset[str] = frozenset()

    @property
    def sample(self) -> Sample:
        values = {name: metric.value for name, metric in self.metrics.items()}
        return Sample(seed=self.seed, metrics=values, error=self.error)


@dataclass(frozen=True)
class Evaluation:
    """`names` are the metrics that must be there. With `reveal`, no output is withheld.

    `extra` files stand in for the checkout's own in a run.
    """

    evaluator: Evaluator
    names: Sequence[str]
    arms: Arms
    commands: Commands
    is_holdout: bool = False
    reveal: bool = False
    extra: Mapping[str, Path] = field(default_factory=dict)

    def on_holdout(self) -> "Evaluation":
        assert self.evaluator.holdout
        commands = self.evaluator.holdout.model_dump(include={"run", "measure"}, exclude_none=True)
        return replace(
            self, evaluator=self.evaluator.model_copy(update=commands), names=self.names[:1], is_holdout=True
        )

    def check(self, arm: Arm, seed: int, role: str) -> float:
        """Run the mission's checks, and return how long they took."""
        seconds = 0.0
        for script in self.evaluator.checks:
            self.commands.observer.progress(f"Running `checks` for the {role}")
            outcome = self.commands.run(Step("checks", script, self.evaluator.timeout, seed), arm.room, role)
            self.arms.tests_passed[arm.tree, script] = tests_passed([outcome])
            seconds += outcome.seconds
        return seconds

    def run(self, arm: Arm, seed: int, role: str) -> Result:
        try:
            return self._run(arm, seed, role)
        except Failed as failure:
            return Result(
                seed, error="The run failed." if self.is_holdout and not self.reveal else str(failure)
            )

    def _run(self, arm: Arm, seed: int, role: str) -> Result:
        evaluator, commands = self.evaluator, self.commands
        run, measure = self._step("run", evaluator.run, seed), self._step("measure", evaluator.measure, seed)
        source, written = self.arms.source, set[str]()
        if run and measure and evaluator.outputs:
            with tempfile.TemporaryDirectory(dir=self.arms.folder) as folder:
                timed = commands.attempt(run, arm.room, collect=evaluator.outputs, collect_to=Path(folder))
                commands.require_success(run, timed, role)
                scorer = replace(self.arms.base.room, extra=self._outputs(Path(folder)) | self.arms.hidden)
                scored = commands.run(measure, scorer, role)
        elif run and measure:
            drafted = layered_draft if commands.sandbox.has_layers else copied_draft
            with drafted(arm, source) as draft:
                timed = commands.run(run, replace(draft.room, extra=self.extra), role, keep_writes=True)
                written = draft.written()
                scored = commands.run(measure, self._with_hidden(draft.room), role)
        elif run:
            timed = scored = commands.run(run, replace(arm.room, extra=self.extra), role)
        elif measure:
            timed = scored = commands.run(measure, self._with_hidden(arm.room), role)
        else:
            raise Failed("The mission has neither a `run` nor a `measure` command.")
        if scored.truncated and self._printed_names:
            raise Failed("There is too much output to be sure of the metrics. Send the logs to a file.")
        reading = read_metrics("") if scored.truncated else read_metrics(scored.stdout, scored.stderr)
        private = any(step.private for step in (run, measure) if step)
        metrics = {} if private else printed_metrics(reading, commands.redactor)
        metrics |= {name: self._read(name, reading, private) for name in self._printed_names}
        outcomes = [timed] if scored is timed else [timed, scored]
        rewritten = frozenset(p for p in written if p in source.visible or shadows_a_module(p, source))
        return Result(seed, metrics | own_metrics(timed), None, reading, outcomes, arm, rewritten)

    @property
    def _printed_names(self) -> list[str]:
        return [name for name in self.names if name not in OWN_METRICS]

    def _step(self, setting: str, script: str | None, seed: int) -> Step | None:
        sees_hidden = setting == "measure" and bool(self.arms.hidden)
        private = (sees_hidden or self.is_holdout) and not self.reveal
        return Step(setting, script, self.evaluator.timeout, seed, sees_hidden, private) if script else None

    def _with_hidden(self, room: Room) -> Room:
        return replace(room, extra={**self.extra, **self.arms.hidden})

    def _outputs(self, folder: Path) -> dict[str, Path]:
        """What the scorer gets. A pattern never lets the candidate replace one of base's own files."""
        patterns, source = self.evaluator.outputs, self.arms.source
        files = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
        outputs = {
            path: file
            for path, file in files.items()
            if (path in patterns or path not in source.files) and not source.is_hidden(path)
        }
        for pattern in patterns:
            if not any(map(matcher([pattern]), outputs)):
                raise Failed(
                    f"`run` did not write `{pattern}`, which `outputs` names. A link does not count."
                )
        if len(outputs) > MOST_OUTPUTS:
            raise Failed(
                f"`run` wrote more than {MOST_OUTPUTS} of the files in `outputs`. Put them in one archive."
            )
        return outputs

    def _read(self, name: str, reading: Reading, private: bool) -> Metric:
        try:
            metric = reading.get(name)
        except MetricError as error:
            raise Failed(error.public if private else self.commands.redactor.text(str(error))) from None
        if abs(metric.value) > LARGEST_VALUE:
            raise Failed(f"`{name}` is beyond {LARGEST_VALUE:g}, which counts as infinite.")
        if len(self._printed_names) > 1 and _is_bare(reading):
            names = " and ".join(f"`{each}`" for each in self._printed_names)
            raise Failed(
                f"The output is one bare number, but the mission needs {names}. Print `METRIC name=1.5` "
                "lines."
            )
        return metric

    def compared(self, champion: Result, candidate: Result) -> Result:
        """Refuse a candidate whose code took over the scoring, by printing in a form that outranks it."""
        if champion.reading is None or candidate.reading is None:
            return candidate
        for name in self._printed_names:
            if _form(name, champion.reading) != _form(name, candidate.reading):
                error = (
                    f"The candidate's `{name}` came from another kind of line than the champion's. Only "
                    "the evaluator may print it."
                )
                return Result(candidate.seed, error=error)
            if _benchmarks(champion.reading) - candidate.reading.metrics.keys():
                return Result(candidate.seed, error="The candidate skipped benchmarks that the champion ran.")
        return candidate


def own_metrics(outcome: Outcome) -> dict[str, Metric]:
    return {
        "seconds": Metric(outcome.seconds, "measured by the referee", is_time=True),
        "peak_mb": Metric(outcome.peak_mb, "measured by the referee", is_time=False),
    }


def tests_passed(outcomes: Iterable[Outcome]) -> int:
    """How many tests a test runner's summary counts as passed; 0 without one."""
    passed = 0
    for line, _ in (line for each in outcomes for line in shown_lines(f"{each.stdout}\n{each.stderr}")):
        if found := _PASSED.search(line[:200]):
            passed += int(found[1] or found[2])
        elif found := _SKIPPED.search(line[:200]):
            passed -= int(found[1])
    return passed


def printed_metrics(reading: Reading, redactor: Redactor) -> dict[str, Metric]:
    """Those that are safe to record beside the ones that the mission asks for."""
    return {
        name: metric
        for name, metric in reading.metrics.items()
        if abs(metric.value) <= LARGEST_VALUE and not redactor.finds(f"{name}\n{metric.line}")
    }


def _is_bare(reading: Reading) -> bool:
    """A bare number answers to any name, even to this one."""
    try:
        return bool(reading.get("\N{EMPTY SET}"))
    except MetricError:
        return False


def _form(name: str, reading: Reading) -> tuple[object, ...]:
    return reading.tool, _is_bare(reading), reading.plainness(name)


def _benchmarks(reading: Reading) -> set[str]:
    """The timings that a benchmark tool listed, unless there are too many to have been kept whole."""
    if reading.tool is None or len(reading.metrics) >= MAX_METRICS:
        return set()
    return {name for name, metric in reading.metrics.items() if metric.is_time}
