"""`limina kb validate`: everything that is wrong with a kb folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from limina.kb.document import FileProblem, parse_document
from limina.kb.errors import BadInput, LiminaError
from limina.kb.links import ACTIVE, CHALLENGE, DASHBOARD, FIXED, STATE, wikilinks
from limina.kb.measurement import Verdict
from limina.kb.mission import REQUIRED_HEADINGS
from limina.kb.notes import KINDS, LIMINA_KINDS, Experiment, Lesson, Note, identify_path, note_id, parse_note
from limina.kb.reader import Folder, Kb
from limina.kb.rules import chain_problems, record_problems
from limina.kb.standing import standing_from

_FIXED_FILES = {
    CHALLENGE: (REQUIRED_HEADINGS, ("ACTIVE", "DASHBOARD")),
    ACTIVE: (("Current Objective", "Next Step", "Blocker"), ("CHALLENGE",)),
    DASHBOARD: (("Entry Points",), ("ACTIVE", "CHALLENGE")),
}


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


def validate_folder(directory: Path) -> Validation:
    if not directory.is_dir():
        raise BadInput(f"{directory} is not a folder. Give the path of a `kb/` folder.")
    if (directory / "kb" / CHALLENGE).exists() and not (directory / CHALLENGE).exists():
        directory /= "kb"
    return validate(Kb(Folder(directory)))


def validate(kb: Kb) -> Validation:
    notes: dict[str, Note] = {}
    problems = [*_fixed_file_problems(kb), *_read_notes(kb, notes)]
    lessons = (name.removesuffix(".md") for name in kb.files.names(Lesson.folder))
    stems = (note.path.rpartition("/")[2].removesuffix(".md") for note in notes.values())
    targets = {*FIXED, *notes, *stems, *lessons}
    for note in notes.values():
        messages = [*_link_problems(note, targets), *chain_problems(note, notes.get)]
        if isinstance(note, Experiment):
            messages += record_problems(note, kb)
        problems += [Problem(note.path, 1, message) for message in messages]
    if kb.files.read(STATE) is not None:
        try:
            problems += [Problem(STATE, 1, message) for message in _state_problems(kb, notes)]
        except (LiminaError, ValueError) as error:
            problems.append(_problem(STATE, error))
    return Validation(len(notes), problems)


def _problem(path: str, error: Exception) -> Problem:
    if isinstance(error, FileProblem):
        return Problem(error.name, error.line, error.message)
    return Problem(path, 1, str(error))


def _fixed_file_problems(kb: Kb) -> Iterator[Problem]:
    for path, (headings, links) in _FIXED_FILES.items():
        if kb.files.read(path) is None:
            yield Problem(path, 1, "every kb needs this file.")
            continue
        try:
            document = parse_document(kb.text(path), path)
        except LiminaError as error:
            yield _problem(path, error)
            continue
        for heading in headings:
            if heading not in document.sections:
                yield Problem(path, 1, f"add the section `## {heading}`.")
        for name in sorted(set(links) - set(wikilinks(document.sections.get("Links", "")))):
            yield Problem(path, document.lines.get("Links", 1), f"add `[[{name}]]` under `## Links`.")


def _read_notes(kb: Kb, notes: dict[str, Note]) -> Iterator[Problem]:
    for folder in sorted({kind.folder for kind in KINDS.values()}):
        for name in sorted(kb.files.names(folder)):
            path = f"{folder}/{name}"
            # `reports/` and `lessons/` may hold other files too.
            if not name.endswith(".md") or not (folder.startswith("research/") or identify_path(path)):
                continue
            try:
                note = parse_note(kb.text(path), path)
            except LiminaError as error:
                yield _problem(path, error)
                continue
            if (first := notes.setdefault(note.id, note)) is not note:
                yield Problem(path, 1, f"{first.path} has the id {note.id} too. Renumber one.")


def _link_problems(note: Note, targets: set[str]) -> Iterator[str]:
    links = note.links
    if isinstance(note, LIMINA_KINDS):
        yield from (
            f"add `[[{name}]]` under `## Links`." for name in ("ACTIVE", "CHALLENGE") if name not in links
        )
    yield from (f"`[[{name}]]` under `## Links` names no note." for name in links if name not in targets)


def _state_problems(kb: Kb, notes: dict[str, Note]) -> Iterator[str]:
    state, settings = kb.state, kb.mission.settings
    for prefix, kind in KINDS.items():
        for name in (note_id(kind, number + 1) for number in range(state.counts.get(prefix, 0))):
            if kb.path_of(kind, name) is None:
                yield f"{name} was recorded and is gone. Restore it from git: negative results count."
    for win in state.wins:
        note = notes.get(win.experiment)
        if not isinstance(note, Experiment) or (note.verdict, note.candidate) != (Verdict.WIN, win.value):
            yield f"it lists {win.experiment} as a win at {win.value}, and that experiment does not say so."
    if state.standing and state.standing != standing_from(kb, state.standing.source, settings):
        yield f"`standing` differs from the samples in {state.standing.source}. Restore it from git."
    if [event.seq for event in kb.events()] != list(range(1, state.seq + 1)):
        yield f"`log/` must hold the events 1 to {state.seq}, in order."
