"""Finding the commands in a comment, as people type them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from markdown_it import MarkdownIt
from markdown_it.token import Token

from limina.core.github.sync.mail import holds_a_notification, own_words
from limina.kb.text import clean

_SLASH = re.compile(r"\s*/([a-z]{5,7})[:,]?(?:\s+([^\s:]*):?\s*(.*))?", re.IGNORECASE)
_SLASHED_WORD = re.compile(r"/([a-z]{5,7})", re.IGNORECASE)
_CODE_TAG = re.compile(r"<(?P<closes>/?)(?:pre|code)[\s>]", re.IGNORECASE)
# It names a line through a parse. `clean` leaves no such character in a comment.
_MARK = "\ufffe"
_MARKED = re.compile(rf"{_MARK}(\d+){_MARK}")


@dataclass(frozen=True)
class Part:
    """A command, or with no `verb`, prose. `argument` is the rest of its line; `more`, the lines below."""

    verb: str | None
    argument: str = ""
    more: str = ""
    slash: str = "limina"


def may_hold_a_command(body: str) -> bool:
    """Ask this before who wrote it, and read only an editor's: Markdown can be made slow to parse."""
    return any(map(_is_ours, set(_SLASHED_WORD.findall(body))))


def read_comment(body: str) -> list[Part]:
    text = own_words(clean(body).replace("\u00a0", " ").lstrip("\ufeff\u200b"))
    lines = text.split("\n")
    candidates = {
        number: found
        for number, line in enumerate(lines[:1] if holds_a_notification(text) else lines)
        if (found := _SLASH.fullmatch(line)) and _is_ours(found[1])
    }
    starts = {number: candidates[number] for number in _shown_as_text(lines, candidates)}
    edges = [*starts, len(lines)]
    prose = "\n".join(lines[: edges[0]]).strip()
    return [Part(None, more=prose)] * bool(prose) + [
        Part(
            (found[2] or "help").lower().rstrip(".!,"),
            (found[3] or "").strip(),
            "\n".join(lines[start + 1 : end]).strip(),
            found[1].lower(),
        )
        for (start, found), end in zip(starts.items(), edges[1:], strict=True)
    ]


def _shown_as_text(lines: list[str], numbers: Collection[int]) -> list[int]:
    """Those of these lines that a reader sees as prose: not as code, and not hidden in HTML or a link."""
    if not numbers:
        return []
    marked = (
        line.replace("/", f"/{_MARK}{number}{_MARK}", 1) if number in numbers else line
        for number, line in enumerate(lines)
    )
    prose = (text for block in MarkdownIt().parse("\n".join(marked)) for text in _prose_of(block))
    return [int(mark) for text in prose for mark in _MARKED.findall(text)]


def _prose_of(block: Token) -> Iterator[str]:
    """A tag that is left open ends with its paragraph, so that no quotation swallows a command below it."""
    in_code = False
    for span in block.children or ():
        if span.type == "html_inline" and (tag := _CODE_TAG.match(span.content)):
            in_code = not tag["closes"]
        elif span.type == "text" and not in_code:
            yield span.content


def _is_ours(word: str) -> bool:
    return SequenceMatcher(None, word.lower(), "limina").ratio() > 0.8
