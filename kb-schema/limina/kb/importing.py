"""Converting a kb from Limina, in its current or its older format, or an export of ours.

Ids stay, and so does every file: one that has to change is also kept as it was, under `imported/`.
Nothing imported counts as measured by the referee.
"""

import os
import re
import stat
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from limina.kb.converting import convert_notes
from limina.kb.document import parse_document
from limina.kb.errors import BadInput, FileProblem
from limina.kb.layout import IMPORT_RECORD
from limina.kb.links import ACTIVE, CHALLENGE, DASHBOARD, STATE
from limina.kb.mission import Mission, parse_challenge
from limina.kb.notes import (
    KINDS,
    Note,
    highest_numbers,
    note_id,
)
from limina.kb.reader import Folder, walk
from limina.kb.sealing import sealed
from limina.kb.state_checks import ImportRecord
from limina.kb.text import MAX_TITLE, decode, shorten
from limina.kb.validate import kb_folder

MAX_FILES, MAX_FILE_BYTES, MAX_BYTES = 200_000, 50_000_000, 500_000_000
# What a run writes for itself. An imported copy must never pass for the new mission's own.
_RESERVED = re.compile(
    r"(log|github|library|requests)/.*|research/data/(duels|champion-\w+)/.*"
    r"|mission/(.*\.json|proposals/.*|pushes/.*)|reports/REPORT\.md"
    # A file with the name of one of our folders would be lost when that folder is made.
    r"|log|github|library|requests|guidance|runs|lessons|reports|imported(/\d+)?|research(/\w+)?"
)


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
    notes = convert_notes(found, today)
    counts = highest_numbers(notes)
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
    for path in walk(folder := Folder(root)):
        status = os.lstat(file := f"{root}/{path}")
        if stat.S_ISDIR(status.st_mode):
            continue
        if not stat.S_ISREG(status.st_mode):
            fix = "Replace it with the file itself, or remove it."
            raise BadInput(f"{file} is a link or a special file. {fix}")
        total += (size := status.st_size)
        if size > MAX_FILE_BYTES or total > MAX_BYTES or len(found) >= MAX_FILES:
            limits = f"{MAX_FILES:,} files, {MAX_FILE_BYTES // 10**6} MB each, {MAX_BYTES // 10**6} MB in all"
            raise BadInput(f"{file} takes the kb beyond the limits of {limits}. Move large data out of it.")
        found[path] = folder.read(path) or b""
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
