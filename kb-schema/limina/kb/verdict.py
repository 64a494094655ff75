"""From a measurement's record to its verdict, with nothing else consulted."""

from limina.kb.confirmation import confirm
from limina.kb.duel import Duel
from limina.kb.estimates import usual_value
from limina.kb.measurement import Decision, Measurement, Plan, Rule, Verdict
from limina.kb.probes import probe_holds, record_probe, summarise
from limina.kb.runs import CandidateFailed, Needed, Runs, check_shape
from limina.kb.settings import Settings
from limina.kb.text import number


def decide(measurement: Measurement) -> Decision | None:
    """None while more runs are needed. Raises ImpossibleRecord for a record that the rule cannot make."""
    step = next_step(measurement)
    return step if isinstance(step, Decision) else None


def next_step(measurement: Measurement) -> Decision | Needed:
    check_shape(measurement)
    runs = Runs(measurement)
    step: Decision | Needed
    try:
        step = judge(runs)
    except Needed as needed:
        step = needed
    runs.refuse_leftovers()
    done = runs.visible + sum(map(len, measurement.probe_runs.values()))
    if measurement.invalid is not None:
        return Decision(verdict=Verdict.INVALID, reason=measurement.invalid, runs=done)
    if measurement.outdated is not None:
        return Decision(verdict=Verdict.INCONCLUSIVE, reason=measurement.outdated, runs=done)
    if measurement.stopped is not None and isinstance(step, Needed):
        reason = f"Measuring ended early: {measurement.stopped.rstrip('.')}."
        return Decision(
            verdict=Verdict.INCONCLUSIVE, reason=reason, runs=done, revisions=summarise(measurement)
        )
    return step


def judge(runs: Runs) -> Decision:
    """Apply the plan's rule to `runs`, which raises Needed where it has none left."""
    plan = runs.record.plan
    if plan.kind == "probe":
        assert plan.probe
        return record_probe(plan.probe, runs.record)
    assert plan.rule
    try:
        if plan.kind == "duel":
            return Duel(plan, plan.rule, runs).decide()
        return (confirm if plan.kind == "confirm" else _quick)(plan, plan.rule, runs)
    except CandidateFailed as failure:
        return Decision(verdict=Verdict.INVALID, reason=str(failure), runs=runs.visible)


def _quick(plan: Plan, rule: Rule, runs: Runs) -> Decision:
    value = usual_value([runs.run("first_run").metrics[rule.goal.metric]])
    usual = usual_value(plan.recent) if plan.recent else None
    beside = "" if usual is None else f", beside {number(usual)} in the champion's recent runs"
    reason = f"One quick run gave {rule.goal.metric} {number(value)}{beside}; only a full experiment can win."
    return Decision(verdict=Verdict.RECORDED, reason=reason, champion=usual, candidate=value, runs=1)


def used_holdout(measurement: Measurement) -> bool:
    """Whether it spent one of the holdout's attempts. A resubmission does not spend a second."""
    return bool(measurement.holdout_pairs) and not measurement.plan.holdout_paid


def reaches_target(measurement: Measurement, settings: Settings) -> bool:
    """Whether a confirmation of baseline against champion meets the target and keeps every guard."""
    found = decide(measurement)
    if measurement.plan.kind != "confirm" or not (found and settings.goal and settings.target):
        return False
    if found.champion is None or found.candidate is None or found.gain is None:
        return False
    if settings.target.percent:
        needed = settings.target.size(found.champion)
        reached = bool(found.better) and found.gain >= needed * (1 - 1e-9)
    else:
        reached = settings.goal.improvement(settings.target.value, found.candidate) >= 0
    return reached and all(found.guards.values())


def plan_again(original: Measurement) -> Measurement:
    """What `limina verify` measures: a confirmation for a win, and otherwise the same plan afresh."""
    found = decide(original)
    kind = "confirm" if found and found.verdict is Verdict.WIN else original.plan.kind
    changes: dict[str, object] = {"kind": kind, "recent": [], "holdout_allowed": True, "holdout_paid": False}
    return Measurement(plan=original.plan.model_copy(update=changes))


def holds(original: Measurement, again: Measurement) -> bool:
    """Whether `again`, made from `plan_again(original)`, bears out what `original` claims."""
    before, after = decide(original), decide(again)
    if before is None or after is None or again.stopped is not None:
        return False
    if Verdict.INVALID in (before.verdict, after.verdict):
        return before.verdict is after.verdict
    if before.verdict is Verdict.WIN or before.better:
        return bool(after.better) and False not in after.guards.values() and _as_large(before, after)
    if original.plan.kind == "probe":
        return probe_holds(original, again)
    if before.verdict is Verdict.NO_GAIN:
        return after.verdict is not Verdict.WIN
    # A single run, or an undecided duel, claims only that the candidate can be measured.
    return True


def _as_large(before: Decision, after: Decision) -> bool:
    """The gain may be half of the least that was claimed, in its unit or, on another machine, as a share."""
    assert before.interval and after.interval and before.champion is not None and after.champion is not None
    claimed, possible = before.interval[0] / 2, after.interval[1]
    return possible >= claimed or possible * abs(before.champion) >= claimed * abs(after.champion) > 0
