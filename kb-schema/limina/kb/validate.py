"""`limina kb validate`: everything that is wrong with a kb, ours or any other in Limina's format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from limina.kb import layout, proofreading
from limina.kb.document import parse_document
from limina.kb.errors import BadInput, FileProblem, LiminaError
from limina.kb.links import ACTIVE, CHALLENGE, DASHBOARD, FIXED, STATE, wikilinks
from limina.kb.measurement import Verdict
from limina.kb.mission import REQUIRED_HEADINGS
from limina.kb.note_files import identify_path, note_from
from limina.kb.notes import KINDS, LIMINA_KINDS, Experiment, Note, note_id
from limina.kb.planning import follows
from limina.kb.reader import Folder, Kb, walk
from limina.kb.rules import chain_problems, record_problems
from limina.kb.sealing import is_broken, record_digest
from limina.kb.settings import Strict
from limina.kb.standing import standing_from

IMPORT_RECORD = "mission/import.json"
MAX_NOTE_NUMBER = 100_000
_FIXED_FILES = {
    CHALLENGE: (REQUIRED_HEADINGS, ("ACTIVE", "DASHBOARD")),
    ACTIVE: (("Current Objective", "Next Step", "Blocker"), ("CHALLENGE",)),
    DASHBOARD: (("Entry Points",), ("ACTIVE", "CHALLENGE")),
}


class ImportRecord(Strict):
    """`absent` are the ids that the imported kb skipped."""

    absent: list[str] = []


@dataclass(frozen=True)
class Problem:
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.message}"


@dataclass(frozen=True)
class Validation:
    notes: int
    problems: list[Problem]


class Targets:
    """What a wikilink can name. Most name an id, so the folders are walked only for one that does not."""

    def __init__(self, kb: Kb, notes: dict[str, Note]) -> None:
        self._kb, self._notes = kb, notes

    def __contains__(self, name: object) -> bool:
        return name in self._notes or name in FIXED or name in self._stems

    @cached_property
    def _stems(self) -> set[str]:
        return {path.rpartition("/")[2].removesuffix(".md") for path in walk(self._kb.files)}


def kb_folder(directory: Path) -> Path:
    """The kb at `directory`, or in it."""
    if not directory.is_dir():
        raise BadInput(f"{directory} is not a folder. Give the path of a `kb/` folder.")
    inner = (directory / "kb" / CHALLENGE).exists() and not (directory / CHALLENGE).exists()
    return directory / "kb" if inner else directory


def validate_folder(directory: Path) -> Validation:
    return validate(Kb(Folder(kb_folder(directory))))


def validate(kb: Kb) -> Validation:
    notes: dict[str, Note] = {}
    problems, targets = list(_read_notes(kb, notes)), Targets(kb, notes)
    problems += _fixed_file_problems(kb, targets)
    for note in notes.values():
        problems += (_located(kb, note.path, message) for message in _note_problems(note, notes, targets, kb))
    try:
        problems += _gaps(kb, notes)
        if kb.files.read(STATE) is not None:
            problems += _state_problems(kb, notes)
    except (LiminaError, ValueError) as error:
        problems.append(_problem(STATE, error))
    return Validation(len(notes), problems)


def _problem(path: str, error: Exception) -> Problem:
    if isinstance(error, FileProblem):
        return Problem(error.name, error.line, error.message)
    return Problem(path, 1, str(error))


def _located(kb: Kb, path: str, message: str) -> Problem:
    """A message quotes the key, heading, link or value at fault, so that is where its line is."""
    text = kb.text(path)
    for quoted in map(re.escape, re.findall("`(.+?)`", message)):
        if found := re.search(rf"(?m)^{quoted}\b", text) or re.search(quoted, text):
            return Problem(path, text.count("\n", 0, found.start()) + 1, message)
    return Problem(path, 1, message)


def _fixed_file_problems(kb: Kb, targets: Targets) -> Iterator[Problem]:
    for path, (headings, links) in _FIXED_FILES.items():
        if kb.files.read(path) is None:
            yield Problem(path, 1, "every kb needs this file. `limina kb import` converts the older format.")
            continue
        try:
            sections = parse_document(kb.text(path), path).sections
        except LiminaError as error:
            yield _problem(path, error)
            continue
        messages = [f"add the section `## {heading}`." for heading in headings if heading not in sections]
        # A mission that Limina runs is free text, where `[[` can be anything.
        free_text = path == CHALLENGE and kb.files.read(STATE) is not None
        checked = {"Links": sections.get("Links", "")} if free_text else sections
        yield from (_located(kb, path, m) for m in [*messages, *_link_problems(checked, links, targets)])


def _read_notes(kb: Kb, notes: dict[str, Note]) -> Iterator[Problem]:
    ours = kb.files.read(STATE) is not None
    for folder in sorted({kind.folder for kind in KINDS.values()}):
        for name in sorted(kb.files.names(folder)):
            path = f"{folder}/{name}"
            # `reports/` and `lessons/` may hold other files too.
            if not name.endswith(".md") or not (folder.startswith("research/") or identify_path(path)):
                continue
            try:
                document = parse_document(kb.text(path), path)
                note = note_from(document, path)
            except LiminaError as error:
                yield _problem(path, error)
                continue
            yield from (_located(kb, path, message) for message in proofreading.contradictions(document))
            if ours and "seal" not in document.meta.data:
                yield Problem(
                    path, 1, "it has no `seal`, so it was written by hand. Restore it from the branch."
                )
            if (first := notes.setdefault(note.id, note)) is not note:
                yield Problem(path, 1, f"{first.path} has the id {note.id} too. Renumber one.")


def _note_problems(note: Note, notes: dict[str, Note], targets: Targets, kb: Kb) -> Iterator[str]:
    required = ("ACTIVE", "CHALLENGE") if isinstance(note, LIMINA_KINDS) else ()
    yield from _link_problems(note.sections, required, targets)
    yield from chain_problems(note, notes.get)
    yield from proofreading.omissions(note, notes.get, kb)
    if isinstance(note, Experiment):
        yield from record_problems(note, kb)


def _link_problems(sections: dict[str, str], required: tuple[str, ...], targets: Targets) -> Iterator[str]:
    links = wikilinks(sections.get("Links", ""))
    yield from (f"add `[[{name}]]` under `## Links`." for name in required if name not in links)
    for heading, text in sections.items():
        for name in proofreading.dangling(text, targets):
            yield f"`[[{name}]]` under `## {heading}` names no note. Correct it, or remove it."


def _gaps(kb: Kb, notes: dict[str, Note]) -> Iterator[Problem]:
    """Ids are given in order, so a missing one was deleted."""
    highest = dict(kb.state.counts) if kb.files.read(STATE) is not None else {}
    for note in notes.values():
        highest[note.prefix] = max(highest.get(note.prefix, 0), int(note.id.removeprefix(note.prefix)))
    absent = set(kb.record(IMPORT_RECORD, ImportRecord).absent) if kb.files.read(IMPORT_RECORD) else set()
    for prefix, kind in KINDS.items():
        names = (note_id(kind, number + 1) for number in range(min(highest.get(prefix, 0), MAX_NOTE_NUMBER)))
        if gone := [n for n in names if n not in notes and n not in absent and not kb.path_of(kind, n)]:
            listed = ", ".join(gone[:10]) + ", …" * (len(gone) > 10)
            yield Problem(kind.folder, 1, f"missing: {listed}. Restore from git: negative results count.")


def _state_problems(kb: Kb, notes: dict[str, Note]) -> Iterator[Problem]:
    state, settings = kb.state, kb.mission.settings
    for win in state.wins:
        note = notes.get(win.experiment)
        if not isinstance(note, Experiment) or (note.verdict, note.candidate) != (Verdict.WIN, win.value):
            yield _located(kb, STATE, f"`wins` has {win.experiment} at {win.value}, and its note does not.")
    if state.standing and state.standing != standing_from(kb, state.standing.source, settings):
        yield _located(kb, STATE, f"`standing` differs from {state.standing.source}. Restore it from git.")
    if [event.seq for event in kb.events()] != list(range(1, state.seq + 1)):
        yield _located(kb, STATE, f"`seq` is {state.seq}, so `log/` must hold that many events, in order.")
    if kb.files.read(layout.REPORT) and is_broken(parse_document(kb.text(layout.REPORT), layout.REPORT)):
        yield Problem(layout.REPORT, 1, "it was edited by hand. Restore it from the branch.")
    measured = [note for note in notes.values() if isinstance(note, Experiment) and note.kind]
    for note in measured:
        path = layout.measurement_path(note.id)
        if note.samples_sha256 not in (None, record_digest(kb.data(path))):
            yield Problem(
                path, 1, f"these are not the samples that decided {note.id}. Restore them from git."
            )
    if other := next(
        (note for note in measured if not follows(kb.measurement(note.id).plan, settings)), None
    ):
        yield Problem(CHALLENGE, 1, f"{other.id} was measured with other settings. Restore them from git.")
