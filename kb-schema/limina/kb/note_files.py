"""From a file to its note."""

import re
from typing import Any

from pydantic import ValidationError

from limina.kb.document import Document, parse_document
from limina.kb.errors import FileProblem
from limina.kb.explain import explain
from limina.kb.notes import KINDS, Note
from limina.kb.text import decode, unescape

_PATH = re.compile(r"(.+)/(([A-Z]+)[0-9]{3,9})-[^/]+\.md")
_LABEL = re.compile(r"^> \*\*([A-Za-z ]+)\*\*:(.*)", re.MULTILINE)
_LABEL_KEYS = {"type": "source_type", "date": "created"}
_AFTER_ID = re.compile(r"\s*[—–:-]\s*")


def identify_path(path: str) -> tuple[type[Note], str] | None:
    """The kind and the id of the note at `path`, if a note belongs there."""
    match = _PATH.fullmatch(path)
    kind = KINDS.get(match[3]) if match else None
    return (kind, match[2]) if match and kind and kind.folder == match[1] else None


def labels(document: Document) -> dict[str, str]:
    """The `> **Label**: value` lines under the title, which may stand in for frontmatter."""
    found = {}
    for label, text in _LABEL.findall(document.preamble):
        if value := text.strip(" "):
            key = label.lower().replace(" ", "_")
            found[_LABEL_KEYS.get(key, key)] = value
    return found


def read_note(data: bytes, path: str) -> Note:
    return parse_note(decode(data, path), path)


def parse_note(text: str, path: str) -> Note:
    return note_from(parse_document(text, path), path)


def note_from(document: Document, path: str) -> Note:
    if (identity := identify_path(path)) is None:
        raise FileProblem(path, 1, "a note's name is its id, a hyphen and a few words: `H001-cache-keys.md`.")
    kind, name = identity
    fields: dict[str, Any] = labels(document) | document.meta.data
    if fields.setdefault("id", name) != name:
        line = document.meta.line_of(("id",))
        raise FileProblem(path, line, f"`id` must be {name}, as in the file's name.")
    for key in ("aliases", "type"):
        fields.pop(key, None)
    dash = document.title.startswith(name) and _AFTER_ID.match(document.title, len(name))
    title = unescape(document.title[dash.end() :] if dash else document.title)
    try:
        return kind.model_validate(fields | {"title": title, "path": path, "sections": document.sections})
    except ValidationError as error:
        location, message = explain(error, kind)[0]
        raise FileProblem(path, document.meta.line_of(location), message) from error
