"""Checking what a kb has one of: its fixed notes, its numbering, its state and its log."""

from collections.abc import Iterator

from limina.kb import layout
from limina.kb.document import parse_document
from limina.kb.errors import LiminaError
from limina.kb.layout import IMPORT_RECORD
from limina.kb.links import ACTIVE, CHALLENGE, DASHBOARD, STATE
from limina.kb.measurement import Verdict
from limina.kb.mission import REQUIRED_HEADINGS
from limina.kb.note_checks import NoteChecker
from limina.kb.notes import KINDS, Experiment, highest_numbers, note_id
from limina.kb.problems import Problem, located
from limina.kb.sealing import is_broken
from limina.kb.settings import Strict
from limina.kb.standing import standing_from

MAX_NOTE_NUMBER = 100_000
_FIXED_FILES = {
    CHALLENGE: (REQUIRED_HEADINGS, ("ACTIVE", "DASHBOARD")),
    ACTIVE: (("Current Objective", "Next Step", "Blocker"), ("CHALLENGE",)),
    DASHBOARD: (("Entry Points",), ("ACTIVE", "CHALLENGE")),
}


class ImportRecord(Strict):
    """`absent` are the ids that the imported kb skipped."""

    absent: list[str] = []


def whole_kb_problems(notes: NoteChecker) -> Iterator[Problem]:
    yield from _fixed_file_problems(notes)
    try:
        yield from _gaps(notes)
        yield from _state_problems(notes) if notes.ours else ()
    except (LiminaError, ValueError) as error:
        yield Problem.of(STATE, error)


def _fixed_file_problems(notes: NoteChecker) -> Iterator[Problem]:
    kb = notes.kb
    for path, (headings, links) in _FIXED_FILES.items():
        if kb.files.read(path) is None:
            yield Problem(path, 1, "every kb needs this file. `limina kb import` converts the older format.")
            continue
        try:
            sections = parse_document(kb.text(path), path).sections
        except LiminaError as error:
            yield Problem.of(path, error)
            continue
        messages = [f"add the section `## {heading}`." for heading in headings if heading not in sections]
        # A mission that Limina runs is free text, where `[[` can be anything.
        free_text = path == CHALLENGE and notes.ours
        checked = {"Links": sections.get("Links", "")} if free_text else sections
        yield from (located(kb, path, m) for m in [*messages, *notes.link_problems(checked, links)])


def _gaps(notes: NoteChecker) -> Iterator[Problem]:
    """Ids are given in order, so a missing one was deleted."""
    kb, highest = notes.kb, highest_numbers(notes.paths)
    absent = set(kb.record(IMPORT_RECORD, ImportRecord).absent) if kb.files.read(IMPORT_RECORD) else set()
    for prefix, kind in KINDS.items():
        last = max(highest.get(prefix, 0), kb.state.counts.get(prefix, 0) if notes.ours else 0)
        names = (note_id(kind, number + 1) for number in range(min(last, MAX_NOTE_NUMBER)))
        if gone := [name for name in names if name not in notes.paths and name not in absent]:
            listed = ", ".join(gone[:10]) + ", …" * (len(gone) > 10)
            yield Problem(kind.folder, 1, f"missing: {listed}. Restore from git: negative results count.")


def _state_problems(notes: NoteChecker) -> Iterator[Problem]:
    kb = notes.kb
    state, settings = kb.state, kb.mission.settings
    for win in state.wins:
        note = notes.find(win.experiment)
        if not isinstance(note, Experiment) or (note.verdict, note.candidate) != (Verdict.WIN, win.value):
            yield located(kb, STATE, f"`wins` has {win.experiment} at {win.value}, and its note does not.")
    if state.standing and state.standing != standing_from(kb, state.standing.source, settings):
        yield located(kb, STATE, f"`standing` differs from {state.standing.source}. Restore it from git.")
    if [event.seq for event in kb.events()] != list(range(1, state.seq + 1)):
        yield located(kb, STATE, f"`seq` is {state.seq}, so `log/` must hold that many events, in order.")
    if kb.files.read(layout.REPORT) and is_broken(parse_document(kb.text(layout.REPORT), layout.REPORT)):
        yield Problem(layout.REPORT, 1, "it was edited by hand. Restore it from the branch.")
