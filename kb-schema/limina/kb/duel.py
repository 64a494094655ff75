"""The rule: screen, knockout, duel, guards, holdout, then the figure. docs/referee.md explains it."""

from collections.abc import Sequence
from typing import Any

from limina.kb import knockout, screen
from limina.kb.estimates import estimate, estimate_from
from limina.kb.measurement import Decision, Plan, Rule, Verdict
from limina.kb.quantities import Guard
from limina.kb.runs import CandidateFailed, PairStage, Runs
from limina.kb.scoring import (
    GUARD_RACE,
    HOLDOUT_RACE,
    better_in_sum,
    duel_race,
    guard_result,
    outcomes,
    repeats_exactly,
)
from limina.kb.text import number, told_apart

FRESH_PAIRS = 6  # The fewest whose range is a 95% interval for the median.


class Duel:
    """One pass of the rule over `runs`. Each stage returns the decision that ends it, or None to go on."""

    def __init__(self, plan: Plan, rule: Rule, runs: Runs) -> None:
        self.plan, self.rule, self.runs = plan, rule, runs
        self.metric = rule.goal.metric
        self.screening = screen.has_screen(rule, plan.recent)
        self.guards: dict[str, bool | None] = {}
        self.assumed = self.knocked_out = False
        needs_baseline = plan.trees.baseline != plan.trees.champion
        self.baseline_guards = [guard for guard in rule.keep if guard.relative and needs_baseline]
        self.own_guards = [guard for guard in rule.keep if guard not in self.baseline_guards]

    def decide(self) -> Decision:
        if self.plan.trees.champion == self.plan.trees.candidate:
            return self._end(Verdict.NO_GAIN, "The candidate is the champion: nothing was changed.")
        return (
            self._screen()
            or self._goal()
            or self._keep(self.own_guards, "pairs")
            or self._keep(self.baseline_guards, "baseline_pairs")
            or self._holdout()
            or self._win()
        )

    def _screen(self) -> Decision | None:
        if not self.screening:
            return None
        if (rejection := screen.first_run_rejection(self.rule, self.plan.recent, self.runs)) is None:
            return None
        champion, comparison = rejection
        found = vars(estimate_from(self.rule, [champion], [self._first])) | {"interval": None}
        return self._end(Verdict.NO_GAIN, f"{comparison} is not {self._better}.", screened=True, **found)

    def _goal(self) -> Decision | None:
        race = duel_race(self.rule.candidate_number)
        stood_out = self.screening and knockout.worth_trying(self.rule, self.plan.recent, self._first)
        all_on_top = (
            stood_out
            and not self.rule.deterministic
            and knockout.knocks_out(self.rule, self.own_guards, self.runs)
        )
        series = self.runs.growing("pairs")
        while True:
            pairs = next(series)
            results = outcomes(self.rule, pairs)
            if self.rule.deterministic and len(pairs) == 2 and repeats_exactly(pairs, self.metric):
                if results[0] != 1:
                    return self._end(Verdict.NO_GAIN, self._not_shown(results))
                self.assumed = repeats_exactly([*pairs, self.runs.pair("fresh_pairs", 0)], self.metric)
                if self.assumed:
                    return None
            for guard in self.own_guards:
                if guard_result(self.rule, guard, pairs) is False:
                    return self._broken(guard, "pairs")
            if all_on_top and results == [1] * FRESH_PAIRS:
                # All six, because a candidate that only adds a coin toss tops 8 runs once in 256.
                self.knocked_out = True
                return None
            if (won := race.result(results)) is False:
                return self._end(Verdict.NO_GAIN, self._not_shown(results))
            if won and not better_in_sum(self.rule, pairs):
                reason = f"The candidate's {self.metric} was usually better, but its bad runs outweigh that."
                return self._end(Verdict.NO_GAIN, reason)
            if won:
                return None
            doubtful = self.screening and not stood_out
            if doubtful and screen.stumbles(self.rule, self.plan.recent, self._first, pairs):
                return self._end(Verdict.NO_GAIN, self._not_shown(results), screened=True)

    def _keep(self, guards: Sequence[Guard], stage: PairStage) -> Decision | None:
        if not guards:
            return None
        results = settle_guards(self.rule, guards, self.runs, stage)
        self.guards |= {str(guard): kept for guard, kept in results.items()}
        if broken := [guard for guard, kept in results.items() if kept is False]:
            return self._broken(broken[0], stage)
        if unclear := [guard for guard, kept in results.items() if kept is None]:
            reason = (
                f"The candidate is better, but too near the limit of `{unclear[0]}` to show that it keeps it."
            )
            return self._end(Verdict.INCONCLUSIVE, reason)
        return None

    def _holdout(self) -> Decision | None:
        if self.plan.evaluator.holdout is None:
            return None
        if not self.plan.holdout_allowed:
            reason = (
                "The candidate is better, but the holdout's attempts are used up, so it cannot be confirmed."
            )
            return self._end(Verdict.INCONCLUSIVE, reason)
        if self._passes_holdout():
            return None
        return self._end(
            Verdict.NO_GAIN, "The candidate is better on the usual data, but it failed the holdout."
        )

    def _passes_holdout(self) -> bool:
        series = self.runs.growing("holdout_pairs")
        try:
            while True:
                pairs = next(series)
                results = outcomes(self.rule, pairs)
                if self.assumed and repeats_exactly(pairs, self.metric):
                    return results[0] == 1
                if (passed := HOLDOUT_RACE.result(results)) is not None:
                    return passed and better_in_sum(self.rule, pairs)
        except CandidateFailed:
            return False

    def _win(self) -> Decision:
        stage: PairStage = "pairs" if self.knocked_out else "fresh_pairs"
        fresh = estimate(self.rule, next(self.runs.growing(stage, 1 if self.assumed else FRESH_PAIRS)))
        if fresh.gain <= 0:
            reason = "The candidate won its duel, but fresh runs did not show the gain again."
            return self._end(Verdict.INCONCLUSIVE, reason, **vars(fresh))
        results = outcomes(self.rule, self.runs.so_far("pairs"))
        how = f"in {results.count(1)} of {len(results)} paired runs"
        if self.assumed:
            how = "with the same values in every run (assumed deterministic)"
        if self.knocked_out:
            runs = knockout.quota(self.rule)
            how = f"even with its worst of {runs['candidate']} runs against the best of {runs['champion']}"
        holdout = " and passed the holdout" if self.plan.evaluator.holdout else ""
        change = f"fresh runs moved {self.metric} from {number(fresh.champion)} to {number(fresh.candidate)}"
        reason = f"The candidate beat the champion {how}{holdout}; {change}."
        return self._end(Verdict.WIN, reason, assumed_deterministic=self.assumed, **vars(fresh))

    @property
    def _first(self) -> float:
        return self.runs.run("first_run").metrics[self.metric]

    @property
    def _better(self) -> str:
        least = self.rule.min_gain
        return f"better by at least {str(least).lstrip('+-')}" if least and least.value else "better"

    def _not_shown(self, results: list[int]) -> str:
        runs = f"{len(results)} paired run{'s' * (len(results) > 1)}"
        if not any(results):
            return f"The candidate's {self.metric} was the same as the champion's in all {runs}."
        if 1 not in results:
            found = estimate(self.rule, self.runs.so_far("pairs"))
            figures = f"{number(found.candidate)} against the champion's {number(found.champion)}"
            return f"The candidate's {self.metric} was not {self._better} in {runs}: {figures}."
        wins = f"{results.count(1)} of {runs}"
        return f"The candidate's {self.metric} was {self._better} in {wins}, too few to rule out luck."

    def _broken(self, guard: Guard, stage: PairStage) -> Decision:
        self.guards[str(guard)] = False
        last = self.runs.so_far(stage)[-1]
        value, baseline = last.candidate.metrics[guard.metric], last.champion.metrics[guard.metric]
        got, limit = told_apart(value, guard.limit(baseline))
        limit += f", from the baseline's {number(baseline)}" * guard.relative
        reason = f"The candidate breaks the guard `{guard}`: it got {got} where the limit is {limit}."
        return self._end(Verdict.NO_GAIN, reason)

    def _end(self, verdict: Verdict, reason: str, **fields: Any) -> Decision:
        if "gain" not in fields and (pairs := self.runs.so_far("pairs")):
            # No interval: these pairs decided when to stop, so their range would mislead.
            fields |= vars(estimate(self.rule, pairs)) | {"interval": None}
        return Decision(verdict=verdict, reason=reason, runs=self.runs.visible, guards=self.guards, **fields)


def settle_guards(
    rule: Rule, guards: Sequence[Guard], runs: Runs, stage: PairStage
) -> dict[Guard, bool | None]:
    """Take more of the stage's pairs until every guard is kept, one is broken, or the pairs run out."""
    series = runs.growing(stage, len(runs.so_far(stage)))
    while True:
        pairs = next(series)
        results = {guard: guard_result(rule, guard, pairs) for guard in guards}
        if False in results.values() or all(results.values()) or len(pairs) >= GUARD_RACE.most_pairs:
            return results
