"""Taking text in, and keeping it text inside a note."""

import re

from limina.kb.errors import BadInput, FileProblem

MAX_TITLE = 200
MAX_TEXT = 65_536

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile("\r\n?|[\u2028\u2029]")
_MARKUP = re.compile(r"[\\`*_\[\]<&|~$]")
_TAG = "<[A-Za-z/!?]"


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileProblem(name, line, "this is not UTF-8 text. Save the file as UTF-8.") from error


def clean(text: str) -> str:
    """Use one kind of line break, and replace the characters that would drive a terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return _CONTROL.sub("\ufffd", _LINE_BREAK.sub("\n", text))


def checked_text(text: str, name: str, limit: int = MAX_TEXT) -> str:
    if not (text := clean(text).strip()):
        raise BadInput(f"The {name} is empty.")
    if len(text) > limit:
        raise BadInput(f"The {name} has {len(text):,} characters; the limit is {limit:,}. Shorten it.")
    return text


def checked_title(text: str) -> str:
    return checked_text(" ".join(text.split()), "title", MAX_TITLE)


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` UTF-8 bytes."""
    data = " ".join(text.split()).encode()
    return data.decode() if len(data) <= limit else data[: limit - 3].decode(errors="ignore") + "…"


def quote(text: str) -> str:
    """Set someone's words apart, so that they cannot pass for a heading, a link or the referee's figures."""
    # The backslashes before a tag are doubled, so that they cannot undo ours.
    escaped = re.sub(rf"(?<!\\)(\\*)(?={_TAG})", r"\1\1\\", clean(text))
    escaped = re.sub(r"(?<=[!\[])(?=\\*\[)", r"\\", escaped)
    return "\n".join(f"> {line}" if line else ">" for line in escaped.split("\n"))


def unquote(text: str) -> str:
    plain = re.sub(r"\n> ?", "\n", f"\n{text}")[1:]
    if "\\" not in plain:
        return plain
    plain = re.sub(r"(?<=[!\[])\\(?=\\*\[)", "", plain)
    return re.sub(rf"(?<!\\)(\\*)\1\\(?={_TAG})", r"\1", plain)


def escape(line: str) -> str:
    """Make one line literal in Markdown."""
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}", line)


def unescape(line: str) -> str:
    return re.sub(rf"\\({_MARKUP.pattern})", r"\1", line) if "\\" in line else line


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{clean(text).rstrip()}\n{fence}"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def told_apart(one: float, other: float) -> tuple[str, str]:
    """Two numbers, with as many digits as it takes to show that they differ."""
    shown = number(one), number(other)
    for digits in range(5, 18):
        if one != other and shown[0] == shown[1]:
            shown = f"{one:,.{digits}g}", f"{other:,.{digits}g}"
    return shown
