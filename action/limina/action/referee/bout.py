"""Making the runs that the rule asks for, until it has a verdict."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from slugify import slugify

from limina.action.referee.arms import Arm, not_its_fault
from limina.action.referee.commands import Failed, Step, ending
from limina.action.referee.evaluation import Evaluation, Result, own_metrics, printed_metrics
from limina.action.referee.metrics import read_metrics
from limina.action.referee.observer import Stopped
from limina.kb.knockout import sides_left
from limina.kb.measurement import Draw, Measurement, Pair, Sample, Side
from limina.kb.runs import Needed, PairStage, used_seeds
from limina.kb.text import number
from limina.kb.verdict import next_step

MOST_REPEATS = 20
_PROGRESS = {"pairs": "Pair", "baseline_pairs": "Pair against the baseline", "fresh_pairs": "Fresh pair"}

Made = TypeVar("Made")


def new_seed() -> int:
    """It fits a signed 32-bit integer, which every library takes."""
    return secrets.randbelow(2**31)


class Bout:
    def __init__(self, measurement: Measurement, evaluation: Evaluation) -> None:
        self.record, self.plan = measurement, measurement.plan
        self.evaluation, self.commands = evaluation, evaluation.commands
        self.observer = self.commands.observer
        self._timed = self.plan.rule is None or self.plan.rule.timing

    def run(self) -> None:
        """Raises Failed if the candidate cannot be set up or fails its checks, and Stopped to end early."""
        self.commands.check_stop()
        if self.plan.kind != "probe":
            self.evaluation.check(self._arm("candidate"), new_seed(), "candidate")
        while isinstance(needed := next_step(self.record), Needed):
            self.commands.check_stop()
            self.record = self.record.model_copy(update={needed.stage: self._extended(needed)})
            self.observer.save(self.record)

    def _extended(self, needed: Needed) -> object:
        """The stage's field, with one more run or pair in it."""
        match needed.stage:
            case "first_run":
                return self._single("candidate", self._unused_seed()).sample
            case "control_run":
                assert self.record.first_run
                return _sound("champion", self._single("champion", self.record.first_run.seed)).sample
            case "knockout":
                return [*self.record.knockout, self._draw()]
            case "probe_runs":
                runs = self.record.probe_runs
                return runs | {
                    needed.revision: [*runs.get(needed.revision, ()), self._probe(needed.revision)]
                }
            case stage:
                return [*getattr(self.record, stage), self._pair(stage)]

    def _arm(self, role: str) -> Arm:
        trees = self.plan.trees
        keep = (trees.baseline, trees.champion, trees.candidate)
        try:
            return self.evaluation.arms.arm(getattr(trees, role), self.commands, role, keep)
        except Failed as failure:
            if role == "candidate":
                raise
            raise not_its_fault(role, failure) from failure

    def _unused_seed(self) -> int:
        used = used_seeds(self.record)
        return next(seed for seed in iter(new_seed, None) if seed not in used)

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

    def _single(self, role: str, seed: int, label: str = "One run") -> Result:
        result = self._undisturbed(partial(self._evaluate, self.evaluation, self._arm(role), seed, role))
        self.observer.progress(f"{label}: {self._shown(role, result)}")
        return result

    def _draw(self) -> Draw:
        """The side is drawn once, so a run that is disturbed and made again leaves the order as it was."""
        side = secrets.choice(sides_left(self.record))
        result = self._single(side, self._unused_seed(), f"Knockout run {len(self.record.knockout) + 1}")
        return Draw(side=side, run=(_sound(side, result) if side == "champion" else result).sample)

    def _pair(self, stage: PairStage) -> Pair:
        rival = "baseline" if stage == "baseline_pairs" else "champion"
        evaluation = self.evaluation.on_holdout() if stage == "holdout_pairs" else self.evaluation
        arms = {role: self._arm(role) for role in (rival, "candidate")}
        turn = len(getattr(self.record, stage)) + 1
        if stage == "holdout_pairs" and turn == 1:
            self.observer.progress("Confirming on the holdout")

        def both() -> dict[str, Result]:
            seed, order = self._unused_seed(), secrets.choice([[*arms], [*reversed(arms)]])
            return {role: self._evaluate(evaluation, arms[role], seed, role) for role in order}

        results = self._undisturbed(both)
        champion = _sound(rival, results[rival])
        candidate = evaluation.compared(champion, results["candidate"])
        if stage in _PROGRESS:
            shown = f"{self._shown(rival, champion)}, {self._shown('candidate', candidate)}"
            self.observer.progress(f"{_PROGRESS[stage]} {turn}: {shown}")
        first: Side = "champion" if next(iter(results)) == rival else "candidate"
        return Pair(first=first, champion=champion.sample, candidate=candidate.sample)

    def _shown(self, role: str, result: Result) -> str:
        name = self.evaluation.names[0]
        return f"{role} failed" if result.error else f"{role} {name} {number(result.metrics[name].value)}"

    def _probe(self, revision: str) -> Sample:
        probe, commands = self.plan.probe, self.commands
        assert probe
        name = f"revision-{list(probe.at).index(revision) + 1}-{slugify(revision, max_length=40)}"
        arm = self._revision(revision, name)
        step = Step("command", probe.command, self.plan.evaluator.timeout, seed := new_seed())
        outcome = self._undisturbed(partial(commands.attempt, step, arm.room))
        failed = bool(outcome.exit_code or outcome.timed_out)
        commands.outcomes[f"{name}-{'failed' if failed else 'passed'}.log"] = outcome
        error = f"It {ending(step, outcome)}." if failed else None
        turn = len(self.record.probe_runs.get(revision, ())) + 1
        self.observer.progress(
            f"Run {turn} of {probe.repeat} at {revision}: {'failed' if failed else 'passed'}"
        )
        metrics = printed_metrics(read_metrics(outcome.stdout, outcome.stderr), commands.redactor)
        return Result(seed, metrics | own_metrics(outcome), error).sample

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
