"""All that a fresh conversation needs. Beside the mission's own text it has a fixed size."""

from collections.abc import Iterable
from datetime import datetime
from importlib.resources import files
from itertools import islice

from limina.core import budget
from limina.core.views.headline import headline
from limina.kb.document import render_frontmatter
from limina.kb.mission import written
from limina.kb.notes import Experiment, Guidance, GuidanceKind, Hypothesis, Lesson
from limina.kb.reader import Kb
from limina.kb.text import number, shorten

MAX_SCANNED = 200


def instructions() -> str:
    return (files("limina.action") / "instructions.md").read_text(encoding="utf-8")


def brief(kb: Kb, now: datetime) -> str:
    mission, state = kb.mission, kb.state
    said = (note for note in kb.newest(Guidance) if note.kind != GuidanceKind.COMMENT)
    hypotheses = list(islice(kb.newest(Hypothesis), MAX_SCANNED))
    experiments = islice(kb.newest(Experiment), MAX_SCANNED)
    wins = (kb.note(win.experiment, Experiment) for win in reversed(state.wins) if win.fate != "rejected")
    parts = [
        f"# Mission {state.mission}: {mission.title}",
        *(f"## {heading}\n\n{text}" for heading, text in mission.sections.items()),
        f"## Settings\n\n{render_frontmatter(written(mission.settings)) or 'None.'}",
        _section("Where it stands", _standing(kb, now), 1500),
        _section("Guidance from the team, newest first", map(_guidance_line, said), 2200),
        _section("Wins in the champion", (f"{e.id} {shorten(e.title, 100)}" for e in wins), 700),
        _section("Latest experiments", map(_experiment_line, experiments), 1100),
        _section("Open hypotheses", _titles(hypotheses, "PROPOSED", "TESTING"), 500),
        _section("Dead ends", _titles(hypotheses, "REJECTED"), 900),
        _section("Lessons", (f"{n.id} {shorten(n.title, 120)}" for n in kb.newest(Lesson)), 600),
    ]
    return "\n\n".join(filter(None, parts))


def _section(heading: str, lines: Iterable[str], size: int) -> str:
    kept = []
    for line in lines:
        if (size := size - len(line.encode()) - 3) < 0:
            kept.append("- More: use `search`.")
            break
        kept.append(f"- {line}")
    return f"## {heading}\n\n" + "\n".join(kept) if kept else ""


def _standing(kb: Kb, now: datetime) -> Iterable[str]:
    state, settings, preflight = kb.state, kb.mission.settings, kb.preflight
    yield f"Status: {state.status}. Used: {budget.summary(state, now)}."
    yield shorten(
        headline(kb) or ("Nothing is measured yet." if settings.goal else "There is no goal yet."), 200
    )
    if state.standing and (target := settings.target_value(state.standing.baseline)) is not None:
        yield "The target is met." if state.standing.target_met else f"The target is {number(target)}."
    if preflight and preflight.seconds_per_run is not None:
        yield f"One run takes {number(preflight.seconds_per_run)} s."
    if preflight and preflight.smallest_gain:
        yield f"Gains under about {number(preflight.smallest_gain)} are usually lost in the noise."
    if settings.holdout:
        yield f"Holdout attempts left: {max(settings.holdout.attempts - state.holdout_used, 0)}."
    yield from (f"{name} is still being measured: call `wait`." for name in state.measuring)
    yield f"Objective: {shorten(kb.active.objective, 250)}"
    yield f"Next step: {shorten(kb.active.next_step, 350)}"
    if kb.active.blocker:
        yield f"Blocker: {shorten(kb.active.blocker, 300)}"


def _guidance_line(note: Guidance) -> str:
    new = " (new)" if note.status == "pending" else ""
    return f"{note.id}{new} {shorten(note.author, 40)}: {shorten(note.text('Message'), 400)}"


def _experiment_line(note: Experiment) -> str:
    concluded = any(link.startswith("F") for link in note.links) or not note.finished
    reason = shorten(note.reason or "", 160)
    line = f"{note.id} {note.verdict or note.status} {shorten(note.title, 80)}. {reason}"
    return line if concluded else f"{line} Not concluded yet."


def _titles(hypotheses: list[Hypothesis], *statuses: str) -> Iterable[str]:
    return (f"{note.id} {shorten(note.title, 100)}" for note in hypotheses if note.status in statuses)
