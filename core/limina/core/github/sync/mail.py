"""Telling a person's words from what their mail program adds, which can hold anyone's comment."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

# Where a mail program's own text begins: the `header` of the mail that is answered, or a signature.
# GitHub masks the sender's address in the header, whatever the language.
_TRAILER = re.compile(
    r"^(?:(?P<header>"
    r"(?:On \w+, [^\n]{0,200}\n)?(?!>)[^\n]{0,200}\*\*\*@\*\*\*(?:[^\n]{0,40}\n)??[^\n]{0,40}:"
    r"|On [^\n]{0,200}\n?[^\n]{0,200}notifications@github\.com[^\n]{0,4}\n?wrote:"
    r"|\w{1,12} ?: [^\n]{0,200}(?:\*\*\*@\*\*\*|notifications@github\.com)[^\n]{0,40}(?=\n\w[\w ]{0,20}: )"
    r"|-{3,} ?Original Message ?-{3,}|_{20,}(?=\nFrom:)"
    r")|-- |Sent from my [\w ]{1,30})$",
    re.MULTILINE,
)
_UNQUOTED_FOOTER = re.compile(r"^Reply to this email directly", re.MULTILINE)
_LITERAL = ("fence", "code_block", "html_block")


def own_words(text: str) -> str:
    start = 0
    for trailer in _outside_code(_TRAILER, text):
        if above := text[start : trailer.start()].rstrip():
            return above
        start = trailer.end()
        if trailer["header"]:
            return _beside_the_quotation(text[start:])
    return text[start:]


def holds_a_notification(text: str) -> bool:
    """Whether GitHub's own mail is in it, unquoted, under a header that we do not know."""
    return any(_outside_code(_UNQUOTED_FOOTER, text))


def _beside_the_quotation(mail: str) -> str:
    """Someone who writes below it keeps their words. Without `>`, nothing tells those from the mail's."""
    if not mail.lstrip().startswith(">"):
        return ""
    return "\n".join(line for line in mail.split("\n") if not line.startswith(">"))


def _outside_code(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    if not (matches := list(pattern.finditer(text))):
        return
    tokens = MarkdownIt().disable("inline").parse(text)
    literal = {line for token in tokens if token.type in _LITERAL and token.map for line in range(*token.map)}
    line = counted = 0
    for match in matches:
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        if line not in literal:
            yield match
