"""Finding the commands in a comment, as people type them."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from markdown_it import MarkdownIt

from limina.kb.text import clean

_SLASH = re.compile(r"\s*/([a-z]{5,7})[:,]?(?:\s+([^\s:]*):?\s*(.*))?", re.IGNORECASE)
# Where a mail program's own text begins: its quotation of the thread, or a signature.
# GitHub masks the sender's address in the line that opens the quotation, whatever the language.
_MAIL_TRAILER = re.compile(
    r"^(?:(?:On \w+, [^\n]{0,200}\n)?(?!>)[^\n]{0,200}\*\*\*@\*\*\*(?:[^\n]{0,40}\n)??[^\n]{0,40}:"
    r"|On [^\n]{0,200}\n?[^\n]{0,200}notifications@github\.com[^\n]{0,4}\n?wrote:"
    r"|-- |-{3,} ?Original Message ?-{3,}|_{20,}(?=\nFrom:)|Sent from my [\w ]{1,30})$",
    re.MULTILINE,
)
_LITERAL = ("fence", "code_block", "html_block")


@dataclass(frozen=True)
class Part:
    """A command, or with no `verb`, prose. `argument` is the rest of its line; `more`, the lines below."""

    verb: str | None
    argument: str = ""
    more: str = ""
    slash: str = "limina"


def read_comment(body: str) -> list[Part]:
    text = _without_mail_trailer(clean(body).replace("\u00a0", " ").lstrip("\ufeff\u200b"))
    lines = text.split("\n")
    literal = _literal_lines(text)
    starts = {
        number: found
        for number, line in enumerate(lines)
        if number not in literal and (found := _SLASH.fullmatch(line)) and _is_ours(found[1])
    }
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


def _without_mail_trailer(text: str) -> str:
    literal = _literal_lines(text)
    found = (
        match for match in _MAIL_TRAILER.finditer(text) if text.count("\n", 0, match.start()) not in literal
    )
    if (trailer := next(found, None)) is None:
        return text
    if above := text[: trailer.start()].rstrip():
        return above
    # Someone who writes below the quotation keeps their words.
    return "\n".join(line for line in text[trailer.end() :].split("\n") if not line.startswith(">"))


def _literal_lines(text: str) -> set[int]:
    tokens = MarkdownIt().disable("inline").parse(text)
    return {line for token in tokens if token.type in _LITERAL and token.map for line in range(*token.map)}


def _is_ours(word: str) -> bool:
    return SequenceMatcher(None, word.lower(), "limina").ratio() > 0.8
