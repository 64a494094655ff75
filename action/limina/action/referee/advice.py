"""Warnings that follow from how the baseline measured."""

from collections.abc import Iterator
from statistics import median

from limina.action.referee.baseline_runs import BaselineRuns
from limina.action.referee.checkouts import Source
from limina.action.referee.commands import Failed
from limina.action.referee.evaluation import OWN_METRICS, Evaluation
from limina.action.referee.inspection import among, mentions
from limina.action.referee.metrics import read_metrics
from limina.action.referee.programs import programs
from limina.action.workspace.rules import EXECUTABLE, FILE
from limina.core.code import Entry
from limina.kb.globs import matcher
from limina.kb.measurement import Preflight, Rule
from limina.kb.scoring import constant
from limina.kb.settings import Settings


def on_goal(settings: Settings, runs: BaselineRuns, rule: Rule, found: Preflight) -> Iterator[str]:
    name, baseline = rule.goal.metric, found.metrics[rule.goal.metric]
    assert found.smallest_gain is not None
    if (target := settings.target_value(baseline)) is not None:
        distance = rule.goal.improvement(baseline, target)
        if distance <= 0:
            yield f"The baseline's {name}, {baseline:.6g}, already meets the target of {target:.6g}."
        elif distance < found.smallest_gain:
            yield (
                f"The target is {distance:.3g} away, but gains in {name} under {found.smallest_gain:.3g} "
                "will often be missed. Measure more work in each run, or lower `min_gain`."
            )
    if baseline and (noise := runs.noise(name)) > 0.1 * abs(baseline):
        yield (
            f"{name} varies by {noise / abs(baseline):.0%} between equal runs, so only large gains "
            "can be shown. Measure more work in each run, or use a quieter machine."
        )


def on_guards(settings: Settings, runs: BaselineRuns) -> Iterator[str]:
    for guard in settings.keep:
        baseline, noise = median(runs.values(guard.metric)), runs.noise(guard.metric)
        if not guard.holds(baseline, baseline):
            yield (
                f"The baseline breaks `{guard}` with {baseline:.6g}, so only a candidate that mends "
                "that can win."
            )
        elif abs(guard.limit(baseline) - baseline) < 2 * noise:
            yield (
                f"{guard.metric} varies by {noise:.3g} between equal runs, so even unchanged code may "
                f"not be shown to keep `{guard}`. Leave a wider margin."
            )


def on_evaluator(settings: Settings, runs: BaselineRuns, evaluation: Evaluation, rule: Rule) -> Iterator[str]:
    name, first = rule.goal.metric, runs.results[0]
    assert first.reading
    printed = read_metrics(first.outcomes[0].stdout, first.outcomes[0].stderr)
    if name == "seconds" and printed.tool:
        yield (
            f"The command runs {printed.tool}, which fills a fixed time, so `seconds` measures almost "
            "nothing. Make it the `measure` command, with `goal: minimize time`."
        )
    for own in sorted({*OWN_METRICS} & {*rule.metrics} & {*printed.metrics, *first.reading.metrics}):
        yield (
            f"`{own}` is what the referee measures, not what the command prints. To use that, print "
            "another name."
        )
    source, fixed = evaluation.arms.source, constant(runs.values(name))
    if not (fixed and settings.holdout) and not _reads_seed(settings, source):
        yield "The evaluator never reads LIMINA_SEED" + (
            ", so it scores one fixed set, which a candidate can overfit. Sample by that seed, or "
            "add a `holdout`."
            if fixed
            else ". Draw its inputs from that seed: both sides of a pair then share their luck, and no "
            "candidate can fit one fixed input."
        )
    if _ignores_edits(settings, runs, evaluation, name):
        yield (
            f"With every editable file made unreadable as code, {name} stayed the same, so a "
            "candidate's change may never be measured. Check that the commands use this checkout, and that "
            "`setup` rebuilds it."
        )


def _reads_seed(settings: Settings, source: Source) -> bool:
    """The commands' own programs come first: searching a whole large repository takes seconds."""
    script = f"{settings.run}\n{settings.measure}"
    searches = (among([*programs(script, source)]), [":!*.md"])
    return "LIMINA_SEED" in script or any(
        mentions(source, "LIMINA_SEED", *paths) for paths in searches if paths
    )


def _ignores_edits(settings: Settings, runs: BaselineRuns, evaluation: Evaluation, name: str) -> bool:
    """True if an installed copy or a stale build stands in for the editable files."""
    arms, commands, first = evaluation.arms, evaluation.commands, runs.results[0]
    source, git = arms.source, arms.source.code.git
    garbage = git.text("hash-object", "-w", "--stdin", stdin=b") ] } spoilt by the preflight \" '\n")
    paths = filter(matcher(settings.editable_paths), source.visible)
    spoilt = {
        path: Entry(mode, garbage)
        for path in paths
        if (mode := source.files[path].mode) in (FILE, EXECUTABLE)
    }
    tree = source.code.with_files(source.tree, spoilt)
    try:
        result = evaluation.run(
            arms.arm(tree, commands, "deliberately broken copy", [source.tree]), first.seed, "broken"
        )
    except Failed:
        return False
    if result.error or not spoilt:
        return False
    return abs(result.metrics[name].value - first.metrics[name].value) <= 6 * runs.noise(name)
