"""Plans: what will be measured and by which rule, fixed before anything runs."""

import hashlib
import json
from collections.abc import Sequence

from limina.kb.errors import BadInput, Refused
from limina.kb.knockout import side_values
from limina.kb.measurement import Evaluator, Measurement, Plan, Probe, Rule, Trees, Verdict
from limina.kb.quantities import Amount
from limina.kb.scoring import constant, values
from limina.kb.settings import Settings
from limina.kb.verdict import decide

# Two builds of one program can differ by a little in every run, through layout in memory alone.
TIMING_MIN_GAIN = Amount(2, percent=True)
RECENT_VALUES = 20
MOST_PROBE_RUNS = 2000
MOST_REVISIONS = 10  # Each is a checkout on disk.


def evaluator_of(settings: Settings) -> Evaluator:
    return Evaluator(**{name: getattr(settings, name) for name in Evaluator.model_fields})


def rule_of(settings: Settings, *, timing: bool, candidate_number: int = 1) -> Rule:
    if settings.goal is None:
        raise Refused(
            "This mission has no `goal` to measure against. Give a `command` to run, or propose a goal."
        )
    return Rule(
        goal=settings.goal,
        min_gain=settings.min_gain or (TIMING_MIN_GAIN if timing else None),
        keep=settings.keep,
        deterministic=settings.deterministic,
        timing=timing,
        candidate_number=candidate_number,
    )


def follows(plan: Plan, settings: Settings) -> bool:
    """An investigation has no rule, and may be older than the settings that were approved."""
    if plan.rule is None:
        return True
    if settings.goal is None:
        return False
    rule = rule_of(settings, timing=plan.rule.timing, candidate_number=plan.rule.candidate_number)
    return (plan.evaluator, plan.rule) == (evaluator_of(settings), rule)


def plan_experiment(
    settings: Settings,
    trees: Trees,
    *,
    candidate_number: int,
    quick: bool = False,
    recent: Sequence[float] = (),
    holdout_allowed: bool = True,
    timing: bool = False,
    earlier: Measurement | None = None,
) -> Measurement:
    """`earlier` is the last measurement with this `duel_key`: its score goes on, or its verdict stands."""
    plan = Plan(
        kind="quick" if quick else "duel",
        trees=trees,
        evaluator=evaluator_of(settings),
        rule=rule_of(settings, timing=timing, candidate_number=candidate_number),
        recent=list(recent)[-RECENT_VALUES:],
        holdout_allowed=holdout_allowed,
    )
    if quick or earlier is None or duel_key(earlier.plan) != duel_key(plan):
        return Measurement(plan=plan)
    return _resubmitted(earlier, plan)


def _resubmitted(earlier: Measurement, plan: Plan) -> Measurement:
    """No scored run is ever dropped, so a candidate has one knockout and one duel however often it is sent.

    That includes a run in which it failed: it could fail on purpose on a seed that it would lose.
    """
    record = earlier.model_copy(update={"invalid": None, "stopped": None, "outdated": None})
    found = decide(record)
    if not (record.knockout or record.pairs) and (found is None or found.verdict is Verdict.INVALID):
        return Measurement(plan=plan)
    paid = bool(record.holdout_pairs or (found and found.verdict is Verdict.WIN))
    changes: dict[str, object] = {
        "trees": earlier.plan.trees.model_copy(update={"base": plan.trees.base}),
        "holdout_allowed": plan.holdout_allowed or paid,
        "holdout_paid": paid,
    }
    if found and found.screened and not constant(earlier.plan.recent):
        # The screen only saves runs. The bound on false wins holds without it.
        changes["recent"] = []
        record = record.model_copy(update={"first_run": None, "control_run": None})
    return record.model_copy(update={"plan": earlier.plan.model_copy(update=changes)})


def plan_probe(settings: Settings, trees: Trees, probe: Probe) -> Measurement:
    if not probe.command.strip() or not 1 <= len(probe.at) <= MOST_REVISIONS:
        raise BadInput(f"An investigation needs a `command`, and 1 to {MOST_REVISIONS} revisions in `at`.")
    if (runs := probe.repeat * len(probe.at)) > MOST_PROBE_RUNS:
        raise BadInput(
            f"That is {runs} runs, and one experiment makes at most {MOST_PROBE_RUNS}. Lower `repeat`."
        )
    return Measurement(plan=Plan(kind="probe", trees=trees, evaluator=evaluator_of(settings), probe=probe))


def plan_confirmation(settings: Settings, trees: Trees, *, timing: bool = False) -> Measurement:
    """Fresh pairs of `trees.champion` against `trees.candidate`."""
    rule = rule_of(settings, timing=timing)
    return Measurement(plan=Plan(kind="confirm", trees=trees, evaluator=evaluator_of(settings), rule=rule))


def duel_key(plan: Plan) -> str:
    """Equal for two submissions of one change. The kind is in it, so a quick run hides no earlier duel."""
    frozen = plan.model_dump(mode="json", include={"kind", "evaluator", "rule", "probe"})
    if frozen["rule"]:
        del frozen["rule"]["candidate_number"]
    digest = hashlib.sha256(json.dumps(frozen, sort_keys=True).encode()).hexdigest()
    return f"{plan.trees.champion}-{plan.trees.candidate}-{digest[:16]}"


def champion_values(measurement: Measurement) -> list[float]:
    """The whole of the next experiment's `recent`: the latest values of the tree that is champion now."""
    plan, found = measurement.plan, decide(measurement)
    if plan.rule is None:
        return []
    name = plan.rule.goal.metric
    pairs = [pair for pair in (*measurement.pairs, *measurement.fresh_pairs) if pair.candidate.error is None]
    drawn, paired = side_values(measurement.knockout, name), values(pairs, name)
    champion, candidate = drawn[0] + paired[0], drawn[1] + paired[1]
    if plan.kind == "confirm" or (found and found.verdict is Verdict.WIN):
        return candidate[-RECENT_VALUES:]
    control = [measurement.control_run.metrics[name]] if measurement.control_run else []
    return [*plan.recent, *control, *champion][-RECENT_VALUES:]
