"""Investigations: one command at several revisions. A run that fails is data."""

from itertools import permutations
from math import comb

from limina.kb.estimates import usual_value
from limina.kb.measurement import Decision, Measurement, Probe, Revision, Sample, Verdict
from limina.kb.runs import ImpossibleRecord, Needed

CLEAR_RUNS = 5


def record_probe(probe: Probe, measurement: Measurement) -> Decision:
    """Revisions take turns, so that a drifting machine touches them alike."""
    runs = measurement.probe_runs
    counts = {name: len(runs.get(name, ())) for name in probe.at}
    if not counts or runs.keys() - counts.keys() or max(counts.values()) > probe.repeat:
        raise ImpossibleRecord("its `probe_runs` are not those that its plan names")
    behind = min(counts, key=counts.__getitem__)
    if counts[behind] < probe.repeat:
        raise Needed("probe_runs", behind)
    revisions = summarise(measurement)
    parts = [f"{found.failures} of {found.runs} at {name}" for name, found in revisions.items()]
    reason = f"Runs of the command that failed: {', '.join(parts)}."
    if not any(found.failures for found in revisions.values()):
        times = "once" if probe.repeat == 1 else f"{probe.repeat} times"
        reason = f"The command ran {times} at {', '.join(probe.at)} and never failed."
    return Decision(verdict=Verdict.RECORDED, reason=reason, runs=sum(counts.values()), revisions=revisions)


def summarise(measurement: Measurement) -> dict[str, Revision]:
    return {
        name: Revision(
            runs=len(samples),
            failures=sum(sample.error is not None for sample in samples),
            metrics={metric: usual_value(found) for metric, found in _by_metric(samples).items()},
        )
        for name, samples in measurement.probe_runs.items()
    }


def probe_holds(original: Measurement, again: Measurement) -> bool:
    """Failures are about as common, and each clear difference between revisions points the same way."""
    before, after = summarise(original), summarise(again)
    if not all(_same_failure_rate(found, after[name]) for name, found in before.items()):
        return False
    series = {name: _by_metric(samples) for name, samples in original.probe_runs.items()}
    for low, high in permutations(series, 2):
        for metric in series[low].keys() & series[high].keys():
            lower, higher = series[low][metric], series[high][metric]
            clear = min(len(lower), len(higher)) >= CLEAR_RUNS and max(lower) < min(higher)
            if clear and not after[low].metrics.get(metric, 0) < after[high].metrics.get(metric, 0):
                return False
    return True


def _by_metric(samples: list[Sample]) -> dict[str, list[float]]:
    """A failed run often ends early, so its metrics count only where no run succeeded."""
    found: dict[str, list[float]] = {}
    for sample in [sample for sample in samples if sample.error is None] or samples:
        for metric, value in sample.metrics.items():
            found.setdefault(metric, []).append(value)
    return found


def _same_failure_rate(first: Revision, second: Revision) -> bool:
    """Fisher's exact test at 1%. "Always" against "never" differs, however few the runs."""
    if {first.failures / first.runs, second.failures / second.runs} == {0, 1}:
        return False
    failures = first.failures + second.failures
    ways = [comb(first.runs, share) * comb(second.runs, failures - share) for share in range(failures + 1)]
    return 100 * sum(way for way in ways if way <= ways[first.failures]) > sum(ways)
