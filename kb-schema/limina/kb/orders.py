"""Orders: the pieces that a measurement is made of, each small enough for one machine.

An order's place, seed and side are fixed before it runs. Answers count in the order that the rule asks
for them, never in the order in which they arrive, so a quick result cannot overtake a slow one.
"""

import secrets
from collections.abc import Iterable
from typing import Literal

from limina.kb.knockout import sides_left
from limina.kb.measurement import Draw, Measurement, Pair, Sample, Side
from limina.kb.runs import Needed, PairStage, RunStage, used_seeds
from limina.kb.scoring import outcomes
from limina.kb.settings import Strict
from limina.kb.verdict import next_step

Stage = Literal["checks", "audit", "knockout", "probe_runs"] | RunStage | PairStage
Place = tuple[Stage, int]
CHECKS: Place = ("checks", 0)
AUDIT: Place = ("audit", 0)
AUDITED_STAGES = ("pairs", "baseline_pairs", "fresh_pairs")


class Answer(Strict):
    """`runs` goes by side, or by revision in an investigation. The others end the measurement."""

    runs: dict[str, Sample] = {}
    invalid: str | None = None
    stopped: str | None = None
    logs: dict[str, str] = {}

    @property
    def ends_it(self) -> bool:
        return self.invalid is not None or self.stopped is not None


class Order(Strict):
    """`side` runs first in a pair, and alone in the knockout. `lane` is who has claimed the order."""

    stage: Stage
    index: int = 0
    seed: int
    side: Side = "candidate"
    lane: str | None = None
    losses: int = 0
    answer: Answer | None = None

    @property
    def place(self) -> Place:
        return self.stage, self.index


class Sheet(Strict):
    """A measurement so far, and the orders that are not counted in it yet."""

    record: Measurement
    orders: list[Order] = []
    logs: dict[str, str] = {}

    @property
    def placed(self) -> dict[Place, Order]:
        return {order.place: order for order in self.orders}

    def counted(self) -> "Sheet":
        """With every answer in the record, up to the first that is missing."""
        record, placed, logs = self.record, self.placed, dict(self.logs)
        while isinstance(needed := next_step(record), Needed):
            order = order_for(record, needed, placed)
            steps = [placed.get(CHECKS)] if record.plan.evaluator.checks and not record.plan.probe else []
            steps += [order, placed.get(AUDIT)] if order and _needs_audit(record, order) else [order]
            for step in steps:
                if step is None or step.answer is None:
                    return self._with(record, logs)
                logs |= step.answer.logs
                if step.answer.ends_it:
                    ending = step.answer.model_dump(include={"invalid", "stopped"})
                    return self._with(record.model_copy(update=ending), logs)
            assert order
            record = extended(record, needed, order)
        return self._with(record, logs)

    def _with(self, record: Measurement, logs: dict[str, str]) -> "Sheet":
        left = [order for order in self.orders if not _is_counted(record, order)]
        return Sheet(record=record, orders=left, logs=logs)


def new_seed() -> int:
    """It fits a signed 32-bit integer, which every library takes."""
    return secrets.randbelow(2**31)


def place_of(record: Measurement, needed: Needed) -> Place:
    match needed.stage:
        case "first_run" | "control_run":
            return needed.stage, 0
        case "probe_runs":
            return needed.stage, len(record.probe_runs.get(needed.revision, ()))
    return needed.stage, len(getattr(record, needed.stage))


def order_for(record: Measurement, needed: Needed, placed: dict[Place, Order]) -> Order | None:
    """A first run that calls for a control run brings it along, so that the two share a machine."""
    first = placed.get(("first_run", 0)) if needed.stage == "control_run" else None
    return first or placed.get(place_of(record, needed))


def new_order(record: Measurement, place: Place, others: Iterable[Order] = ()) -> Order:
    stage, index = place
    used = {*used_seeds(record), *(order.seed for order in others)}
    seed = next(seed for seed in iter(new_seed, None) if seed not in used)
    if stage == "control_run" and record.first_run:
        seed = record.first_run.seed
    sides: list[Side] = sides_left(record) if stage == "knockout" else ["champion", "candidate"]
    return Order(stage=stage, index=index, seed=seed, side=secrets.choice(sides))


def extended(record: Measurement, needed: Needed, order: Order) -> Measurement:
    """The record with the run or pair that the rule needed."""
    assert order.answer
    runs = order.answer.runs
    value: object
    match needed.stage:
        case "first_run":
            value = runs["candidate"]
        case "control_run":
            value = runs["champion"]
        case "knockout":
            value = [*record.knockout, Draw(side=order.side, run=runs[order.side])]
        case "probe_runs":
            earlier = record.probe_runs.get(needed.revision, ())
            value = record.probe_runs | {needed.revision: [*earlier, runs[needed.revision]]}
        case stage:
            value = [*getattr(record, stage), Pair(first=order.side, **runs)]
    return record.model_copy(update={needed.stage: value})


def _needs_audit(record: Measurement, order: Order) -> bool:
    """No pair that the candidate won is counted before its audit."""
    rule, answer = record.plan.rule, order.answer
    if not (rule and answer and order.stage in AUDITED_STAGES) or answer.ends_it:
        return False
    pair = Pair(first=order.side, **answer.runs)
    return pair.candidate.error is None and outcomes(rule, [pair]) == [1]


def _is_counted(record: Measurement, order: Order) -> bool:
    match order.stage:
        case "checks" | "audit":
            return False
        case "first_run" | "control_run":
            return getattr(record, order.stage) is not None
        case "probe_runs":
            assert record.plan.probe
            return all(order.index < len(record.probe_runs.get(name, ())) for name in record.plan.probe.at)
    return order.index < len(getattr(record, order.stage))
