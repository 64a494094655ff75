"""Converting a kb from Limina, in its current or its older format, or an export of ours.

Ids stay, and so does every file: one that has to change is also kept as it was, under `imported/`.
Nothing imported counts as measured by the referee.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, get_args

from limina.kb.document import Document, parse_document
from limina.kb.errors import BadInput, FileProblem
from limina.kb.layout import IMPORT_RECORD
from limina.kb.links import ACTIVE, CHALLENGE, DASHBOARD, FIXED, STATE, fixed_links, wikilinks
from limina.kb.mission import Mission, parse_challenge
from limina.kb.note_files import identify_path, labels, note_from
from limina.kb.notes import (
    KINDS,
    NOT_REFEREED,
    Experiment,
    Figures,
    Finding,
    Guidance,
    Hypothesis,
    Note,
    identify,
    note_id,
)
from limina.kb.proofreading import CODE, dangling
from limina.kb.reader import Folder, walk
from limina.kb.sealing import sealed
from limina.kb.state_checks import MAX_NOTE_NUMBER, ImportRecord
from limina.kb.text import MAX_TITLE, decode, shorten
from limina.kb.validate import kb_folder

MAX_FILES, MAX_FILE_BYTES, MAX_BYTES = 200_000, 50_000_000, 500_000_000
# What a run writes for itself. An imported copy must never pass for the new mission's own.
_RESERVED = re.compile(
    r"(log|github|library|requests)/.*|research/data/(duels|champion-\w+)/.*"
    r"|mission/(.*\.json|proposals/.*|pushes/.*)|reports/REPORT\.md"
)
_REFEREES_KEYS = (
    *Figures.model_fields,
    "kind",
    "base",
    "stands_on",
    "patch_sha256",
    "samples_sha256",
    "overlays",
)
# The CLI and the APIs show these beside a note's own keys.
_VIEWS_KEYS = ("text", "parents", "links", "patch", "logs", "relations", "comments", "revisions")
_PARENT_KEYS = ("hypothesis", "experiment", "target_id", "challenge_review")
_WHEN_UNKNOWN = {"status": "TESTING", "impact": "MEDIUM", "relevance": "MEDIUM", "source_type": "OTHER"}


@dataclass(frozen=True)
class Imported:
    """`counts` is the highest number of each kind of note."""

    mission: Mission
    files: dict[str, bytes]
    counts: dict[str, int]
    notes: int


def read_kb(directory: Path, today: date) -> Imported:
    found = _read_files(kb_folder(directory))
    if CHALLENGE not in found:
        raise BadInput(f"{directory} has no {CHALLENGE}, so it is not a Limina kb.")
    notes = _convert_notes(found, today)
    counts: dict[str, int] = {}
    for note in notes.values():
        counts[note.prefix] = max(counts.get(note.prefix, 0), int(note.id.removeprefix(note.prefix)))
    files = {note.path: sealed(note.render().encode(), note.path) for note in notes.values()}
    aside = next(
        f"imported/{n}"
        for n in range(1, len(found) + 2)
        if not any(p.startswith(f"imported/{n}/") for p in found)
    )
    for path, data in found.items():
        replaced = files.get(path, data) != data or (path not in files and _is_taken(path, notes))
        files[f"{aside}/{path}" if replaced else path] = data
    every_id = (note_id(KINDS[prefix], n + 1) for prefix, count in counts.items() for n in range(count))
    files[IMPORT_RECORD] = (
        ImportRecord(absent=[n for n in every_id if n not in notes]).model_dump_json().encode()
    )
    return Imported(_mission(found), files, counts, len(notes))


def _read_files(root: Path) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    total = 0
    for path in walk(Folder(root)):
        file = root / path
        if file.is_dir() and not file.is_symlink():
            continue
        if file.is_symlink() or not file.is_file():
            raise BadInput(
                f"{file} is a link or a special file. Replace it with the file itself, or remove it."
            )
        total += (size := file.stat().st_size)
        if size > MAX_FILE_BYTES or total > MAX_BYTES or len(found) >= MAX_FILES:
            limits = f"{MAX_FILES:,} files, {MAX_FILE_BYTES // 10**6} MB each, {MAX_BYTES // 10**6} MB in all"
            raise BadInput(f"{file} takes the kb beyond the limits of {limits}. Move large data out of it.")
        found[path] = file.read_bytes()
    return found


def _is_taken(path: str, notes: dict[str, Note]) -> bool:
    folder, _, name = path.rpartition("/")
    data_of = re.match(r"research/data/([EH]\d+)/", path)
    return bool(
        path in (CHALLENGE, STATE, ACTIVE, DASHBOARD)
        or _RESERVED.fullmatch(path)
        or (data_of and data_of[1] not in notes)
        or (
            name.endswith(".md")
            and folder.startswith("research/")
            and any(k.folder == folder for k in KINDS.values())
        )
    )


def _mission(found: dict[str, bytes]) -> Mission:
    text = decode(found[CHALLENGE], CHALLENGE)
    if STATE in found:
        return parse_challenge(text)
    document = parse_document(text, CHALLENGE)
    sections = {heading: text for heading, text in document.sections.items() if heading != "Links" and text}
    objective = next(iter(sections.values()), document.preamble or document.title)
    sections = {"Objective": objective} | sections
    # Limina's templates give every mission the same heading, so the objective names it better.
    generic = document.title.lower() in ("", "challenge", "mission", "research mission")
    title = shorten(re.split(r"(?<=[.?!])\s", sections["Objective"])[0], 120) if generic else document.title
    if not title:
        raise FileProblem(CHALLENGE, 1, "the mission needs an objective: write it under `## Objective`.")
    return Mission(title=shorten(title, MAX_TITLE), sections=sections)


def _convert_notes(found: dict[str, bytes], today: date) -> dict[str, Note]:
    notes: dict[str, Note] = {}
    for path in sorted(filter(identify_path, found)):
        note = _convert(parse_document(decode(found[path], path), path), path, today)
        if (first := notes.setdefault(note.id, note)) is not note:
            raise FileProblem(path, 1, f"{first.path} has the id {note.id} too. Renumber one.")
        if (
            int(note.id.removeprefix(note.prefix)) > MAX_NOTE_NUMBER
            or note.id != (identify(note.id) or "  ")[1]
        ):
            raise FileProblem(
                path, 1, f"an id has three digits or more, up to {MAX_NOTE_NUMBER}, and no spare zero."
            )
    _relink(notes)
    stems = {path.rpartition("/")[2].removesuffix(".md") for path in found}
    targets = {*FIXED, *notes, *stems}
    for note in notes.values():
        note.sections = {heading: _unlinked(text, targets) for heading, text in note.sections.items()}
    return notes


def _convert(document: Document, path: str, today: date) -> Note:
    kind = (identify_path(path) or (Note, ""))[0]
    fields: dict[str, Any] = labels(document) | document.meta.data
    fields |= dict(_normalised(fields, kind, today))
    claimed = {*_REFEREES_KEYS, *_VIEWS_KEYS} - (
        set() if kind in (Experiment, Finding) else {*kind.model_fields}
    )
    claimed |= {"title", "path"} | ({"status"} - {*kind.model_fields})
    fields |= {f"imported_{key}": fields.pop(key) for key in sorted(claimed) if key in fields}
    if kind is Experiment:
        fields["caveats"] = [NOT_REFEREED]
    if kind in (Hypothesis, Experiment, Finding):
        fields["refereed"] = "false"
    fields.pop("seal", None)
    if kind is Guidance:
        fields["status"] = "acknowledged"
    prose = re.sub(r"(?m)^> \*\*[A-Za-z ]+\*\*:.*\n?", "", document.preamble).strip()
    document.sections = ({"Preface": prose} if prose else {}) | document.sections
    document.meta.data, document.preamble = fields, ""
    return note_from(document, path)


def _normalised(fields: dict[str, Any], kind: type[Note], today: date) -> Iterator[tuple[str, Any]]:
    """People write `Status: Confirmed (mostly)` and `Hypothesis: [[H001]], H002`."""
    for key, field in kind.model_fields.items():
        written = str(fields.get(key, ""))
        if key in _PARENT_KEYS:
            names = re.findall(r"\b(?:H|E|F|L|CR|SR)\d{3,}\b", written)
            yield key, names[0] if names else None if key == "target_id" else written
            if kind is Experiment and names[1:]:
                yield "also_tests", names[1:]
        elif key in ("created", "date_reviewed") and (written or field.is_required()):
            yield key, (re.findall(r"\d{4}-\d\d-\d\d", written) or [today.isoformat()])[0]
        elif key in _WHEN_UNKNOWN and kind is not Guidance:
            allowed, word = get_args(field.annotation), (re.findall(r"\w+", written.upper()) or [""])[0]
            yield (
                key,
                word
                if word in allowed
                else _WHEN_UNKNOWN[key]
                if _WHEN_UNKNOWN[key] in allowed
                else allowed[0],
            )
        elif field.is_required() and not written:
            yield key, "not stated"


def _relink(notes: dict[str, Note]) -> None:
    """Write each `## Links` afresh: the links that it had, and its parents and children."""
    linked = {name: wikilinks(note.sections.get("Links", "")) for name, note in notes.items()}
    for note in notes.values():
        note.sections["Links"] = fixed_links(note.path, "CHALLENGE", "ACTIVE")
        for other in filter(None, map(notes.get, linked[note.id])):
            note.link_to(other)
    for note in notes.values():
        for name in note.parents:
            if (parent := notes.get(name)) is None:
                raise FileProblem(
                    note.path, 1, f"it depends on `{name}`, which does not exist. Name an existing note."
                )
            note.link_to(parent)
            parent.link_to(note)


def _unlinked(text: str, targets: set[str]) -> str:
    """A wikilink to nothing becomes plain text."""
    if not (names := dangling(text, targets)):
        return text
    links = rf"\[\[(?=\s*(?:{'|'.join(map(re.escape, names))})\s*[\]|#-])"
    return re.sub(
        f"{CODE.pattern}|{links}",
        lambda match: "[\\[" if match[0] == "[[" else match[0],
        text,
        flags=CODE.flags,
    )
