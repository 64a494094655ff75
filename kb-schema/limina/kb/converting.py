"""Turning the notes of another kb into ours, with whatever they claim marked as not refereed."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any, get_args

from limina.kb.document import Document, parse_document
from limina.kb.errors import FileProblem
from limina.kb.links import FIXED, fixed_links, wikilinks
from limina.kb.note_files import identify_path, labels, note_from
from limina.kb.notes import (
    NOT_REFEREED,
    Experiment,
    Figures,
    Finding,
    Guidance,
    Hypothesis,
    Note,
    note_id,
)
from limina.kb.proofreading import CODE, dangling
from limina.kb.state_checks import MAX_NOTE_NUMBER
from limina.kb.text import decode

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


def convert_notes(found: dict[str, bytes], today: date) -> dict[str, Note]:
    notes: dict[str, Note] = {}
    for path in sorted(filter(identify_path, found)):
        note = _convert(parse_document(decode(found[path], path), path), path, today)
        if (first := notes.setdefault(note.id, note)) is not note:
            raise FileProblem(path, 1, f"{first.path} has the id {note.id} too. Renumber one.")
        number = int(note.id.removeprefix(note.prefix))
        if not 0 < number <= MAX_NOTE_NUMBER or note.id != note_id(type(note), number):
            rule = f"an id has three digits or more, from 001 to {MAX_NOTE_NUMBER}, and no spare zero."
            raise FileProblem(path, 1, rule)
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
            allowed, words = get_args(field.annotation), re.findall(r"\w+", written.upper())
            yield key, next(word for word in (*words[:1], _WHEN_UNKNOWN[key], allowed[0]) if word in allowed)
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
