"""A Markdown file as frontmatter, a title and level-2 sections."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from limina.kb.errors import FileProblem
from limina.kb.text import clean
from limina.kb.yaml_values import Values, YamlError, read_values

MAX_DOCUMENT = 4_000_000

# These open with a line break and not with `^`, since `re` skips to a literal far faster.
_STRUCTURE = re.compile(r"\n {0,3}(?:(`{3,}+(?!.*`)|~{3,})(.*)|(#{1,2})[ \t\xa0]+(.*))")
_BOUNDARY = re.compile(r"\n-{3,}[ \t]*$", re.MULTILINE)
_OPENING = re.compile(r"\s*-{3,}[ \t]*$", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # in text that was pasted from a terminal
# The headings that mean something to Limina, in whatever case they are typed.
_HEADINGS = {
    heading.lower(): heading
    for group in (
        ("Objective", "Success Criteria", "Context", "Constraints", "When to ask", "Sources", "Links"),
        ("Current Objective", "Next Step", "Blocker", "Entry Points", "Statement", "Test Plan", "Setup"),
        ("Expected Outcome", "Results", "Observations", "Finding", "Evidence", "Summary", "Critical Issues"),
    )
    for heading in group
}
# Reading would change these characters, so they are written as escapes.
_UNREADABLE = re.compile("[\x7f-\xa0\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")


@dataclass
class Document:
    """`preamble` is the text before the first section, which opens on `first_section_line`."""

    meta: Values
    title: str = ""
    preamble: str = ""
    sections: dict[str, str] = field(default_factory=dict)
    first_section_line: int = 1


def parse_document(text: str, name: str) -> Document:
    if len(text) > MAX_DOCUMENT:
        raise FileProblem(name, 1, f"the file is longer than {MAX_DOCUMENT:,} characters.")
    text = "\n" + clean(_COLOUR.sub("", text.removeprefix("\ufeff")))
    if not (opening := _OPENING.match(text)):
        return _with_body(Values(), text, 0)
    if not (closing := _BOUNDARY.search(text, opening.end())):
        raise FileProblem(name, 1, "the settings that `---` opens need a closing `---` line.")
    lines_above = "\n" * (opening[0].count("\n") - 1)
    try:
        # Text copied from a web page has no-break spaces, which YAML takes for letters.
        meta = read_values(lines_above + text[opening.end() : closing.start() + 1].replace("\xa0", " "))
    except YamlError as error:
        key = re.match(r"\s*([\w-]+):", text.split("\n")[error.line])
        raise FileProblem(name, error.line, f"{f'`{key[1]}`: ' if key else ''}{error}.") from error
    return _with_body(meta, text, closing.end())


def _with_body(meta: Values, text: str, start: int) -> Document:
    document = Document(meta)
    parts: dict[str | None, list[str]] = {}
    heading: str | None = None
    fence = ""
    for match in _STRUCTURE.finditer(text, start):
        marker, after_marker, level, label = match.groups()
        if marker:
            closes = fence and marker.startswith(fence) and not after_marker.strip()
            fence = "" if closes else fence or marker
        elif not fence and (level == "##" or (heading is None and not document.title)):
            _add(parts, heading, text[start : match.start()])
            start, label = match.end(), " ".join(label.split())
            if level == "#":
                document.title = label
                continue
            if heading is None:
                document.first_section_line = text.count("\n", 0, start)
            heading = _HEADINGS.get(label.strip("*#: ").lower(), label)
    # An unclosed fence would swallow whatever is written after this text.
    _add(parts, heading, f"{text[start:].rstrip()}\n{fence}")
    document.sections = {name: "\n\n".join(pieces) for name, pieces in parts.items() if name is not None}
    document.preamble = "\n\n".join(parts[None])
    return document


def _add(parts: dict[str | None, list[str]], heading: str | None, text: str) -> None:
    """Without blank lines around it. The first line keeps its indentation, which Markdown reads."""
    pieces = parts.setdefault(heading, [])
    if text := text.rstrip():
        pieces.append(text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :])


def render_frontmatter(meta: Mapping[str, Any]) -> str:
    """One `key: value` a line, in the JSON subset of YAML, which every Limina tool reads."""
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in meta.items())
    return _UNREADABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", "\n".join(lines))


def render_document(
    meta: Mapping[str, Any], title: str, sections: Mapping[str, str], preamble: str = ""
) -> str:
    blocks = [f"---\n{render_frontmatter(meta)}\n---", f"# {title}", preamble]
    for heading, text in sections.items():
        blocks += [f"## {heading}", text]
    return "\n\n".join(block for block in blocks if block) + "\n"
