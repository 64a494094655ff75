"""All that a fresh conversation needs. Beside the mission's own text it has a fixed size."""

from collections.abc import Iterable
from datetime import datetime
from importlib.resources import files
from itertools import islice

from limina.action import standing_guidance
from limina.core import budget
from limina.core.views.headline import headline
from limina.kb.document import render_frontmatter
from limina.kb.library import library_of
from limina.kb.mission import written
from limina.kb.notes import ChallengeReview, Experiment, Hypothesis, Lesson, Literature, Note, StrategicReview
from limina.kb.reader import Kb
from limina.kb.text import number, shorten

MAX_SCANNED = 200
RULES_BYTES = 1400


def instructions(role: str = "instructions") -> str:
    return (files("limina.action") / f"{role}.md").read_text(encoding="utf-8")


def brief(kb: Kb, now: datetime) -> str:
    mission, state = kb.mission, kb.state
    said = standing_guidance.said(kb)
    rules = standing_guidance.rules(said, RULES_BYTES)
    messages = (standing_guidance.line(n, n.text("Message")) for n in said if n.id not in rules)
    hypotheses = list(islice(kb.newest(Hypothesis), MAX_SCANNED))
    wins = (kb.note(win.experiment, Experiment) for win in reversed(state.wins) if win.fate != "rejected")
    # Each size is in bytes. With the headings they add up to less than 8,000.
    parts = [
        f"# Mission {state.mission}: {mission.title}",
        *(f"## {heading}\n\n{text}" for heading, text in mission.sections.items()),
        f"## Settings\n\n{render_frontmatter(written(mission.settings)) or 'None.'}",
        _section("Where it stands", _standing(kb, now), 1400),
        _section("Standing guidance, newest first", rules.values(), RULES_BYTES),
        _section("Latest guidance", messages, 800),
        _section("Wins in the champion", map(_title, wins), 500),
        _section("Latest experiments", map(_experiment_line, kb.newest(Experiment)), 900),
        _section("Latest reviews", _reviews(kb), 550),
        _section("Open hypotheses", _titles(hypotheses, "PROPOSED", "TESTING"), 350),
        _section("Dead ends", _titles(hypotheses, "REJECTED"), 800),
        _section("Lessons", map(_title, kb.newest(Lesson)), 500),
        _section("Sources read", map(_title, kb.newest(Literature)), 200),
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
    if sources := len(library_of(kb).sources):
        yield f"The team gave you {sources} more source(s): `read` the id `sources` for the list."
    yield from (f"{name} is still being measured: call `wait`." for name in state.measuring)
    yield f"Objective: {shorten(kb.active.objective, 250)}"
    yield f"Next step: {shorten(kb.active.next_step, 350)}"
    if kb.active.blocker:
        yield f"Blocker: {shorten(kb.active.blocker, 300)}"


def _reviews(kb: Kb) -> Iterable[str]:
    for strategy in islice(kb.newest(StrategicReview), 1):
        advice = f"{strategy.text('Direction Decision')} {strategy.text('Next Steps')}"
        yield f"{strategy.id} {shorten(advice.strip() or strategy.title, 250)}"
    for review in islice((note for note in kb.newest(ChallengeReview) if note.target_id), 1):
        issues = shorten(review.text("Critical Issues"), 220)
        yield f"{review.id} on {shorten(review.target_id or '', 12)}, critical issues: {issues}"


def _title(note: Note) -> str:
    return f"{note.label} {shorten(note.title, 110)}"


def _experiment_line(note: Experiment) -> str:
    concluded = any(link.startswith("F") for link in note.links) or not note.finished or note.imported
    reason = shorten(note.reason or "", 160)
    line = f"{note.label} {note.verdict or note.status} {shorten(note.title, 80)}. {reason}"
    return line if concluded else f"{line} Not concluded yet."


def _titles(hypotheses: list[Hypothesis], *statuses: str) -> Iterable[str]:
    return (_title(note) for note in hypotheses if note.status in statuses)
