"""The tools that ask the referee to measure."""

from typing import Any

from pydantic import Field

from limina.action.tools.desk import Desk, Tool
from limina.core.store.transaction import Result
from limina.kb.errors import BadInput
from limina.kb.settings import Knobs


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


class RunExperiment(Tool):
    """Have the referee measure your workspace against the champion. A win becomes the champion.

    With `command`, it runs that instead and records what happens, as evidence for an investigation.
    """

    name = "experiment"
    hypothesis: str | list[str] = Field(description="The id of what this tests, or several ids.")
    title: str = Field(description="The change, as a commit's subject.")
    quick: bool = Field(default=False, description="One recorded run that cannot win. Your edits stay.")
    command: str | None = Field(
        default=None, description="Run by bash with `-e -o pipefail`. It may print `METRIC name=1.5`."
    )
    at: str | list[str] | None = Field(
        default=None,
        description="Where to run `command`: `workspace` (the default), `champion`, tags or commits.",
    )
    repeat: int = Field(default=1, ge=1, description="How often to run `command` at each of them.")

    def use(self, desk: Desk) -> Result:
        hypotheses = _listed(self.hypothesis)
        if self.command is None and (self.at or self.repeat > 1):
            raise BadInput(
                "`at` and `repeat` go with `command`. In a duel, the referee decides how often to run."
            )
        with desk.experiments() as experiments:
            if self.command is None:
                return experiments.duel(hypotheses, self.title, self.quick, desk.key)
            at = _listed(self.at or "workspace")
            return experiments.probe(hypotheses, self.title, self.command, at, self.repeat, desk.key)


class Wait(Tool):
    """Wait for the verdict of an experiment that was still being measured."""

    name = "wait"
    id: str

    def use(self, desk: Desk) -> Result:
        with desk.experiments() as experiments:
            return experiments.wait(self.id)


class Tune(Tool):
    """Search for better values of settings in a file, and put the best in your workspace. It cannot win."""

    name = "tune"
    hypothesis: str
    knobs: Knobs = Field(
        default={},
        description="The mission's own by default. Else a range or choices for each key of each file: "
        '{"a.toml": {"k": {"min": 0.5, "max": 2}, "stem": [true, false]}}.',
    )
    trials: int = Field(default=20, ge=1, le=500)

    def use(self, desk: Desk) -> Result:
        from limina.action.lab.knobs import tune_knobs

        with desk.experiments() as experiments:
            return tune_knobs(experiments, self.hypothesis, self.knobs, self.trials)


class Propose(Tool):
    """For a mission with no goal: propose how to measure it. Your workspace's changes are the evaluator.

    The referee tries it out, and then the team approves it or not. Do not improve the code yet.
    """

    name = "propose"
    settings: dict[str, Any] = Field(
        description=(
            "`goal` (`maximize NAME` or `minimize NAME`); `editable` (globs, without the evaluator and "
            "tests); `run` (a command that the referee times: metrics `seconds`, `peak_mb`) or `measure` (a "
            "command that prints `METRIC NAME=1.5`) or both, with `outputs` (the files from `run` that "
            "`measure` scores). Optional: `setup`, `checks` (commands that must pass), `keep` (such as "
            "`recall >= 0.9`), `target` (such as `+10%`), `min_gain`, `hidden`, `holdout`, `timeout`. "
            "Draw inputs from $LIMINA_SEED."
        )
    )
    text: str = Field(description="Why this measures what the team asked for, and what it misses.")
    trial: bool = Field(
        default=False, description="Only try it out, so that you can mend its warnings first."
    )

    def use(self, desk: Desk) -> Result:
        from limina.action.lab.proposing import propose

        with desk.experiments() as experiments:
            return propose(experiments, self.settings, self.text, trial=self.trial)
