"""Fresh pairs that test one claim: for a mission's final figure, and for `limina verify`."""

from limina.kb.duel import settle_guards
from limina.kb.estimates import estimate
from limina.kb.measurement import Decision, Plan, Rule, Verdict
from limina.kb.runs import Runs
from limina.kb.scoring import CONFIRMATION_RACE, outcomes, repeats_exactly
from limina.kb.text import number

ESTIMATE_PAIRS = 9  # The fewest whose 95% interval leaves out the extreme at each end.


def confirm(plan: Plan, rule: Rule, runs: Runs) -> Decision:
    name = rule.goal.metric
    pairs = next(runs.growing("pairs", 2))
    if assumed := rule.deterministic and repeats_exactly(pairs, name):
        better = outcomes(rule, pairs)[0] == 1
    else:
        # The figure comes from a number of pairs fixed beforehand; the race may need more.
        pairs = next(runs.growing("pairs", ESTIMATE_PAIRS))
        better = plan.trees.champion != plan.trees.candidate and _shown_better(rule, runs)
    apart = [guard for guard in rule.keep if guard.relative and plan.trees.baseline != plan.trees.champion]
    guards = settle_guards(rule, [guard for guard in rule.keep if guard not in apart], runs, "pairs")
    if apart:
        guards |= settle_guards(rule, apart, runs, "baseline_pairs")
    found = estimate(rule, pairs)
    reason = f"In fresh runs {name} went from {number(found.champion)} to {number(found.candidate)}, "
    reason += "a gain that luck does not explain" if better else "which does not show a gain"
    for guard, kept in guards.items():
        if not kept:
            reason += f"; the guard `{guard}` is {'too close to call' if kept is None else 'broken'}"
    return Decision(
        verdict=Verdict.RECORDED,
        reason=f"{reason}.",
        runs=runs.visible,
        guards={str(guard): kept for guard, kept in guards.items()},
        better=better,
        assumed_deterministic=assumed,
        **vars(found),
    )


def _shown_better(rule: Rule, runs: Runs) -> bool:
    series = runs.growing("pairs")
    while (result := CONFIRMATION_RACE.result(outcomes(rule, next(series)))) is None:
        pass
    return result
