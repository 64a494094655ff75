"""The record of one experiment: the plan, registered before anything runs, and every sample.

It is `kb/research/data/E007/measurement.json`. `limina.kb.verdict.decide` turns it into a verdict.
"""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from limina.kb.quantities import Amount, Goal, Guard
from limina.kb.settings import Holdout, Strict

Side = Literal["champion", "candidate"]
Value = Annotated[float, Field(gt=-1e300, lt=1e300)]  # So that the difference of two is finite.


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
    """`timing` says that the goal depends on the machine's speed."""

    goal: Goal
    min_gain: Amount | None = None
    keep: list[Guard] = []
    deterministic: bool = False
    timing: bool = False
    candidate_number: int = Field(default=1, ge=1)

    @property
    def metrics(self) -> list[str]:
        """The metrics that every run must give."""
        return list(dict.fromkeys([self.goal.metric, *(guard.metric for guard in self.keep)]))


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
    repeat: int = Field(default=1, ge=1)


class Plan(Strict):
    """`quick` is one run that cannot win; `confirm` is fresh pairs that only estimate a gain.

    `recent` holds the champion's latest goal values, for the screen. `holdout_paid` marks a
    resubmission whose turn on the holdout was counted the first time.
    """

    kind: Literal["duel", "quick", "probe", "confirm"]
    trees: Trees
    evaluator: Evaluator
    rule: Rule | None = None
    probe: Probe | None = None
    recent: list[Value] = []
    holdout_allowed: bool = True
    holdout_paid: bool = False


class Sample(Strict):
    """One measured run. `error` says why it failed."""

    seed: int
    metrics: dict[str, Value] = {}
    error: str | None = None


class Pair(Strict):
    first: Side
    champion: Sample
    candidate: Sample


class Draw(Strict):
    """One run of the knockout, and the side that was drawn for it."""

    side: Side
    run: Sample


class Measurement(Strict):
    """`invalid` is why the candidate was refused outright; `stopped` is why measuring ended early.

    `outdated` says what became of a duel whose champion was replaced before it could win.

    `first_run` is the candidate alone, for the screen or a quick experiment, and `control_run` the
    champion on its seed. In `baseline_pairs` the baseline takes the champion's place.
    `holdout_pairs` must never be shown to the agent.
    """

    plan: Plan
    invalid: str | None = None
    stopped: str | None = None
    outdated: str | None = None
    first_run: Sample | None = None
    control_run: Sample | None = None
    knockout: list[Draw] = []
    pairs: list[Pair] = []
    baseline_pairs: list[Pair] = []
    holdout_pairs: list[Pair] = []
    fresh_pairs: list[Pair] = []
    probe_runs: dict[str, list[Sample]] = {}


class Revision(Strict):
    """What an investigation's command did at one revision. `metrics` are medians."""

    runs: int
    failures: int
    metrics: dict[str, float] = {}


class Decision(Strict):
    """`gain` and `interval` are in the metric's unit, positive when the candidate is better.

    `champion` and `candidate` differ by exactly `gain`. `runs` leaves out the holdout's, whose number
    would tell more than pass or fail. `guards` says of each guard whether it was kept (None: undecided).
    `better` is a confirmation's answer.
    """

    verdict: Verdict
    reason: str
    champion: float | None = None
    candidate: float | None = None
    gain: float | None = None
    interval: tuple[float, float] | None = None
    runs: int = 0
    guards: dict[str, bool | None] = {}
    screened: bool = False
    assumed_deterministic: bool = False
    better: bool | None = None
    revisions: dict[str, Revision] = {}


class Preflight(Strict):
    """What the baseline did against itself. `problems` block a start; `warnings` never do.

    `noise` is the standard deviation of the goal between runs, and `smallest_gain` roughly the least
    gain that a duel usually shows, both in the metric's unit. `samples` are goal values on different
    seeds: the screen's first `recent`.
    """

    ok: bool
    timing: bool = False
    metrics: dict[str, float] = {}
    lines: dict[str, str] = {}
    noise: float | None = None
    samples: list[float] = []
    smallest_gain: float | None = None
    seconds_per_run: float | None = None
    experiments_in_budget: int | None = None
    problems: list[str] = []
    warnings: list[str] = []
