"""Where the rule gets its runs. It asks for them one by one, so a record either has the next or needs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal

from limina.kb.errors import Refused
from limina.kb.measurement import Draw, Measurement, Pair, Sample

RunStage = Literal["first_run", "control_run"]
PairStage = Literal["pairs", "baseline_pairs", "holdout_pairs", "fresh_pairs"]
RUN_STAGES: tuple[RunStage, ...] = ("first_run", "control_run")
PAIR_STAGES: tuple[PairStage, ...] = ("pairs", "baseline_pairs", "holdout_pairs", "fresh_pairs")


class ImpossibleRecord(Refused):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The referee could not have made this measurement: {cause}.")


@dataclass
class Needed(Exception):
    """The rule cannot go on without another run. `stage` is the record's field that it belongs in."""

    stage: RunStage | PairStage | Literal["knockout", "probe_runs"]
    revision: str = ""


class CandidateFailed(Exception):
    """A run of the candidate gave no usable metrics."""


class Runs:
    """Hands a record's runs to the rule, and notes how many of them it asked for."""

    def __init__(self, measurement: Measurement) -> None:
        self.record = measurement
        self.taken: dict[str, int] = dict.fromkeys((*RUN_STAGES, "knockout", *PAIR_STAGES), 0)

    def run(self, stage: RunStage) -> Sample:
        sample: Sample | None = getattr(self.record, stage)
        if sample is None:
            raise Needed(stage)
        self.taken[stage] = 1
        if sample.error is not None:
            raise CandidateFailed(sample.error)
        return sample

    def draw(self, index: int) -> Draw:
        if index >= len(self.record.knockout):
            raise Needed("knockout")
        self.taken["knockout"] = index + 1
        if (draw := self.record.knockout[index]).run.error is not None:
            raise CandidateFailed(draw.run.error)
        return draw

    def pair(self, stage: PairStage, index: int) -> Pair:
        pairs: list[Pair] = getattr(self.record, stage)
        if index >= len(pairs):
            raise Needed(stage)
        self.taken[stage] = max(self.taken[stage], index + 1)
        if pairs[index].candidate.error is not None:
            raise CandidateFailed(pairs[index].candidate.error)
        return pairs[index]

    def growing(self, stage: PairStage, start: int = 1) -> Iterator[list[Pair]]:
        """Yield the stage's first `start` pairs, then one more each time."""
        pairs = []
        for index in count():
            pairs.append(self.pair(stage, index))
            if len(pairs) >= start:
                yield list(pairs)

    def so_far(self, stage: PairStage) -> list[Pair]:
        """The pairs that the rule has asked for."""
        pairs: list[Pair] = getattr(self.record, stage)
        return pairs[: self.taken[stage]]

    @property
    def visible(self) -> int:
        """How many runs were taken outside the holdout."""
        pairs = sum(self.taken[stage] for stage in PAIR_STAGES if stage != "holdout_pairs")
        return 2 * pairs + sum(self.taken[stage] for stage in (*RUN_STAGES, "knockout"))

    def refuse_leftovers(self) -> None:
        for stage, taken in self.taken.items():
            held = getattr(self.record, stage)
            if (len(held) if isinstance(held, list) else held is not None) > taken:
                raise ImpossibleRecord(f"`{stage}` goes on after the rule had stopped asking for it")


def all_pairs(measurement: Measurement) -> list[Pair]:
    return [pair for stage in PAIR_STAGES for pair in getattr(measurement, stage)]


def used_seeds(measurement: Measurement) -> list[int]:
    """One for each pair, and for each run that has no partner."""
    runs = [measurement.first_run, *(draw.run for draw in measurement.knockout)]
    runs += [pair.champion for pair in all_pairs(measurement)]
    return [run.seed for run in runs if run]


def check_shape(measurement: Measurement) -> None:
    """Refuse what no run of the referee leaves behind, whatever the values are."""
    plan, pairs = measurement.plan, all_pairs(measurement)
    if (plan.probe if plan.kind == "probe" else plan.rule) is None:
        raise ImpossibleRecord(f"its {plan.kind} plan says nothing of what to measure")
    if measurement.probe_runs and plan.kind != "probe":
        raise ImpossibleRecord(f"a {plan.kind} has no `probe_runs`")
    first, control = measurement.first_run, measurement.control_run
    partners = [(pair.champion, pair.candidate) for pair in pairs]
    if first and control:
        partners.append((control, first))
    if any(champion.seed != candidate.seed for champion, candidate in partners):
        raise ImpossibleRecord("the two runs of a pair have different seeds")
    champions = [champion for champion, _ in partners]
    champions += [draw.run for draw in measurement.knockout if draw.side == "champion"]
    if any(champion.error is not None for champion in champions):
        raise ImpossibleRecord("it counts a run in which the champion failed")
    seeds = used_seeds(measurement)
    if len(set(seeds)) < len(seeds):
        raise ImpossibleRecord("a seed is used twice")
    if plan.rule:
        visible = [*measurement.pairs, *measurement.baseline_pairs, *measurement.fresh_pairs]
        drawn = [draw.run for draw in measurement.knockout]
        _require(plan.rule.metrics, [first, control, *drawn, *_samples(visible)])
        _require([plan.rule.goal.metric], _samples(measurement.holdout_pairs))


def _samples(pairs: list[Pair]) -> list[Sample | None]:
    return [sample for pair in pairs for sample in (pair.champion, pair.candidate)]


def _require(names: list[str], samples: list[Sample | None]) -> None:
    for name in names:
        if any(sample and sample.error is None and name not in sample.metrics for sample in samples):
            raise ImpossibleRecord(f"a run has neither `{name}` nor an error")
