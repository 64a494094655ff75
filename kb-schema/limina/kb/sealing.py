"""A digest of a note's words, so that an edit by hand shows even in a copy that has no history."""

import hashlib
import re

from limina.kb.document import Document, parse_document
from limina.kb.text import decode


def _digest(document: Document) -> str:
    words = (f"{heading} {text}" for heading, text in document.sections.items() if heading != "Links")
    return hashlib.sha256(" ".join(" ".join([document.preamble, *words]).split()).encode()).hexdigest()[:16]


def sealed(note: bytes, path: str) -> bytes:
    frontmatter, closing, body = note.partition(b"\n---\n")
    seal = f'\nseal: "{_digest(parse_document(decode(note, path), path))}"'
    return re.sub(rb"\nseal: .*", b"", frontmatter) + seal.encode() + closing + body if closing else note


def is_broken(document: Document) -> bool:
    return "seal" in document.meta.data and document.meta.data["seal"] != _digest(document)


def record_digest(record: bytes) -> str:
    """White space is left out, since a checkout may change the line endings."""
    return hashlib.sha256(b"".join(record.split())).hexdigest()
