"""The record of one experiment: the plan, registered before anything runs, and every sample.

It is `kb/research/data/E007/measurement.json`. `limina.kb.verdict.decide` turns it into a verdict.
"""

from enum import StrEnum
from typing import Literal

from limina.kb.quantities import Amount, Goal, Guard
from limina.kb.settings import Holdout, Strict


class Verdict(StrEnum):
    WIN = "WIN"
    NO_GAIN = "NO_GAIN"
    INCONCLUSIVE = "INCONCLUSIVE"
    INVALID = "INVALID"
    RECORDED = "RECORDED"


class Evaluator(Strict):
    """The commands that measure, as they were frozen."""

    setup: str | None = None
    checks: list[str] = []
    run: str | None = None
    outputs: list[str] = []
    measure: str | None = None
    holdout: Holdout | None = None
    hidden: list[str] = []
    timeout: float = 600


class Rule(Strict):
    goal: Goal
    min_gain: Amount | None = None
    keep: list[Guard] = []
    deterministic: bool = False
    candidate_number: int = 1


class Trees(Strict):
    """Git tree ids. `base` scores `outputs` and is the one that `setup` first runs on."""

    baseline: str
    base: str
    champion: str
    candidate: str


class Probe(Strict):
    """An investigation's command. `at` maps each revision, as it was named, to its tree."""

    command: str
    at: dict[str, str]
    repeat: int = 1


class Plan(Strict):
    """`quick` is one run that cannot win; `confirm` is fresh pairs that only estimate a gain."""

    kind: Literal["duel", "quick", "probe", "confirm"]
    trees: Trees
    evaluator: Evaluator
    rule: Rule | None = None
    probe: Probe | None = None
    recent: list[float] = []
    holdout_allowed: bool = True


class Sample(Strict):
    """One measured run. `error` says why it gave no usable metrics."""

    seed: int
    metrics: dict[str, float] = {}
    error: str | None = None


class Pair(Strict):
    first: Literal["champion", "candidate"]
    champion: Sample
    candidate: Sample


class Measurement(Strict):
    """`invalid` is why the candidate was refused outright; `stopped` is why measuring ended early."""

    plan: Plan
    invalid: str | None = None
    stopped: str | None = None
    pairs: list[Pair] = []


class Decision(Strict):
    """`gain` and `interval` are in the metric's unit, positive when the candidate is better."""

    verdict: Verdict
    reason: str
    champion: float | None = None
    candidate: float | None = None
    gain: float | None = None
    interval: tuple[float, float] | None = None
    runs: int = 0


class Preflight(Strict):
    """What the baseline did against itself. `problems` block a start; `warnings` never do."""

    ok: bool
    metrics: dict[str, float] = {}
    lines: dict[str, str] = {}
    noise: float | None = None
    samples: list[float] = []
    smallest_gain: float | None = None
    seconds_per_run: float | None = None
    experiments_in_budget: int | None = None
    problems: list[str] = []
    warnings: list[str] = []
