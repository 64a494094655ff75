"""The referee's figures as notes show them. The validator renders them again to catch an edit."""

from typing import Any

from limina.kb.measurement import Decision, Measurement
from limina.kb.notes import Figures
from limina.kb.text import escape, number

_NAMES = tuple(Figures.model_fields)


def figures_of(measurement: Measurement, decision: Decision) -> dict[str, Any]:
    """The values of a `Figures`."""
    rule = measurement.plan.rule
    shared = {name: getattr(decision, name) for name in _NAMES if name != "metric"}
    return shared | {"metric": rule.goal.metric if rule else None}


def stated(note: Figures) -> dict[str, Any]:
    return {name: getattr(note, name) for name in _NAMES}


def render_figures(note: Figures) -> str:
    headline = f"**{note.verdict}.** {escape(' '.join((note.reason or '').split()))}"
    if note.champion is None and note.candidate is None:
        return headline
    values = ["" if value is None else number(value) for value in (note.champion, note.candidate, note.gain)]
    interval = " to ".join(map(number, note.interval)) if note.interval else ""
    cells = [escape(note.metric or ""), *values, interval, str(note.runs)]
    header = "| Metric | Champion | Candidate | Gain | Interval | Runs |\n|---|---|---|---|---|---|"
    return f"{headline}\n\n{header}\n| {' | '.join(cells)} |"
