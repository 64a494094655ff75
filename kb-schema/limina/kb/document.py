"""A Markdown file as frontmatter, a title and level-2 sections."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from frontmatter.default_handlers import YAMLHandler

from limina.kb.errors import FileProblem
from limina.kb.text import clean
from limina.kb.yaml_values import Values, YamlError, read_values

MAX_DOCUMENT = 4_000_000

_STRUCTURE = re.compile(r"^ {0,3}(?:(`{3,}(?!.*`)|~{3,})(.*)|(#{1,2})[ \t\xa0]+(.*))$", re.MULTILINE)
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
# The library's own boundary also swallows blank lines, which would shift every line number.
_FRONTMATTER = YAMLHandler(fm_boundary=re.compile(r"^-{3,}[ \t]*$", re.MULTILINE))


@dataclass
class Document:
    """`preamble` is the text before the first section; `lines` gives each heading's line."""

    meta: Values = field(default_factory=Values)
    title: str = ""
    preamble: str = ""
    sections: dict[str, str] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)


def parse_document(text: str, name: str) -> Document:
    if len(text) > MAX_DOCUMENT:
        raise FileProblem(name, 1, f"the file is longer than {MAX_DOCUMENT:,} characters.")
    text = body = clean(text.removeprefix("\ufeff"))
    document = Document()
    if _FRONTMATTER.detect(text.lstrip()):
        start = len(text) - len(text.lstrip())
        blank_lines = "\n" * text.count("\n", 0, start)
        try:
            frontmatter, body = _FRONTMATTER.split(text[start:])
        except ValueError as error:
            raise FileProblem(name, 1, "the settings that `---` opens need a closing `---` line.") from error
        try:
            # Text copied from a web page has no-break spaces, which YAML takes for letters.
            document.meta = read_values(blank_lines + frontmatter.replace("\xa0", " "))
        except YamlError as error:
            key = re.match(r"\s*([\w-]+):", text.split("\n")[error.line - 1])
            raise FileProblem(name, error.line, f"{f'`{key[1]}`: ' if key else ''}{error}.") from error
    _read_body(document, body, first_line=text.count("\n", 0, len(text) - len(body)) + 1)
    return document


def _read_body(document: Document, body: str, first_line: int) -> None:
    parts: dict[str | None, list[str]] = {None: []}
    heading: str | None = None
    fence, start, line = "", 0, first_line
    for match in _STRUCTURE.finditer(body):
        marker, after_marker, level, label = match.groups()
        if marker:
            closes = fence and marker.startswith(fence) and not after_marker.strip()
            fence = "" if closes else fence or marker
        elif not fence and (level == "##" or (heading is None and not document.title)):
            parts[heading].append(body[start : match.start()])
            line += body.count("\n", start, match.start())
            start = match.end()
            if level == "#":
                document.title = " ".join(label.split())
            else:
                heading = " ".join(label.split())
                heading = _HEADINGS.get(heading.strip("*#: ").lower(), heading)
                parts.setdefault(heading, [])
                document.lines.setdefault(heading, line)
    # An unclosed fence would swallow whatever is written after this text.
    parts[heading].append(f"{body[start:].rstrip()}\n{fence}")
    texts = {
        name: "\n\n".join(_trimmed(piece) for piece in part if piece.strip()) for name, part in parts.items()
    }
    document.preamble = texts.pop(None)
    document.sections = {name: text for name, text in texts.items() if name is not None}


def _trimmed(text: str) -> str:
    """Without blank lines around it. The first line keeps its indentation, which Markdown reads."""
    first = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, first) + 1 :].rstrip()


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
