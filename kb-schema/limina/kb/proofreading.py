"""Faults in a note that only writing by hand can make."""

import re
from collections.abc import Container, Iterator

from limina.kb import layout
from limina.kb.document import Document
from limina.kb.links import wikilinks
from limina.kb.note_files import labels
from limina.kb.notes import Experiment, Finding, Hypothesis, Note
from limina.kb.reader import Kb
from limina.kb.rules import Lookup
from limina.kb.sealing import is_broken

CODE = re.compile(r"^ {0,3}(`{3,}|~{3,}).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_DECIMAL = r"(?<![\w.,])\d{1,15}[.,]\d{1,15}(?![.,]?\d)"
# A share or a ratio is worked out from the results, so it need not stand among them.
_CLAIMED = re.compile(rf"(?<![+±−-]){_DECIMAL}(?! ?(?:%|×|x\b|pp\b|points|times))")


def dangling(text: str, targets: Container[str]) -> list[str]:
    """The wikilinks, outside code, that name nothing."""
    names = wikilinks(CODE.sub("", text) if "`" in text or "~~~" in text else text)
    return [
        name
        for name in names
        if name not in targets and name.rpartition("/")[2].removesuffix(".md") not in targets
    ]


def contradictions(document: Document) -> Iterator[str]:
    if is_broken(document):
        yield "the text no longer matches its `seal`, so it was edited by hand. Restore it from the branch."
    for key, label in labels(document).items():
        stated, word = document.meta.data.get(key), re.search(r"\w+", label)
        compared = key in ("status", "hypothesis", "experiment", "impact")
        if compared and word and isinstance(stated, str) and word[0].upper() != stated.upper():
            yield f"`{key}` is {stated}, but the line under the title says {word[0]}. Make them agree."


def omissions(note: Note, find: Lookup, kb: Kb) -> Iterator[str]:
    """An imported note is kept as it was written, and is marked as not refereed instead."""
    if note.imported:
        return
    completed = isinstance(note, Experiment) and note.status == "COMPLETED"
    heading = "Results" if completed else {Hypothesis: "Statement", Finding: "Finding"}.get(type(note))
    if heading and not note.sections.get(heading):
        yield f"write the section `## {heading}`."
    if isinstance(note, Finding) and note.verdict is None:
        for number in _unsupported_numbers(note, find, kb)[:1]:
            yield f"`{number}` under `## Evidence` is not in {note.experiment} or its data. Record it there."


def _unsupported_numbers(finding: Finding, find: Lookup, kb: Kb) -> list[str]:
    claimed = _CLAIMED.findall(finding.sections.get("Evidence", ""))
    if not claimed:
        return []
    sources = (find(name) for name in dict.fromkeys([*finding.parents, *finding.links]))
    text = "\n".join(section for note in sources if note for section in note.sections.values())
    if not (claimed := [number for number in claimed if number not in text]):
        return []
    folder = layout.data_folder(finding.experiment)
    data = (kb.files.read(f"{folder}/{name}") or b"" for name in kb.files.names(folder))
    text += b"\n".join(data).decode(errors="replace")
    known = {_value(number) for number in re.findall(r"\d+\.\d+", text) + re.findall(r"\d+,\d+", text)}
    return [number for number in claimed if not any(_rounds_to(value, number) for value in known)]


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def _rounds_to(value: float, number: str) -> bool:
    return abs(value - _value(number)) <= 0.5000001 * 10.0 ** -len(re.split("[.,]", number)[1])
