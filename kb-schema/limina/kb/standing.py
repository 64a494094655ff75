"""The headline of a mission, baseline against champion, from the record that measured it."""

from limina.kb import layout
from limina.kb.lineage import Standing
from limina.kb.measurement import Measurement, Preflight
from limina.kb.reader import Kb
from limina.kb.settings import Settings
from limina.kb.state import State
from limina.kb.verdict import decide, reaches_target


def standing_from(kb: Kb, source: str, settings: Settings) -> Standing | None:
    """None unless the record at `source` has values for the baseline."""
    if source == layout.PREFLIGHT:
        value = kb.record(source, Preflight).metrics.get(settings.goal.metric) if settings.goal else None
        return None if value is None else Standing(baseline=value, best=value, source=source)
    measurement = kb.record(source, Measurement)
    decision, trees = decide(measurement), measurement.plan.trees
    if decision is None or decision.champion is None or decision.candidate is None:
        return None
    if trees.champion != trees.baseline:
        return None
    return Standing(
        baseline=decision.champion,
        best=decision.candidate,
        gain=decision.gain,
        interval=decision.interval,
        target_met=measurement.plan.kind == "confirm" and reaches_target(measurement, settings),
        source=source,
    )


def champion_name(state: State) -> str:
    """For a champion that a review made. Its record is kept with that of its latest win."""
    assert state.lineage
    latest = [f"{win.experiment}/" for win in state.wins if win.fate != "rejected"][-1:]
    return "".join([*latest, f"champion-{state.lineage.champion_tree[:12]}"])


def recorded_standing(kb: Kb) -> Standing | None:
    """The headline of the present champion, if some record measured these very trees."""
    lineage, settings = kb.state.lineage, kb.mission.settings
    assert lineage
    if lineage.champion_tree == lineage.baseline_tree and not lineage.overlays:
        return standing_from(kb, layout.PREFLIGHT, settings)
    sources = [layout.confirmation_path(champion_name(kb.state))]
    for win in reversed(kb.state.wins):
        sources += [layout.confirmation_path(win.experiment), layout.measurement_path(win.experiment)]
    for source in filter(kb.files.read, sources):
        trees = kb.record(source, Measurement).plan.trees
        if (trees.champion, trees.candidate) == (lineage.baseline_tree, lineage.champion_tree):
            return standing_from(kb, source, settings)
    return None
