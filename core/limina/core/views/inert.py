"""Text from agents, programs and people, made unable to act on GitHub or on a runner.

Code, bullets and bold survive, since people and models write them. Links, images and HTML stay text.
"""

import re

from limina.kb.text import clean, escape, fenced

# Long lines are broken, because a body that is too long is cut between lines.
LONGEST_LINE = 4000

# An invisible joiner after each of these stops it from acting.
_MARKER = r"<!(?=--\s*limina)"
# These act even inside code, once a squash merge has copied a body into a commit message.
_COMMANDS = (
    rf"{_MARKER}|@(?=\w)|#(?=\d)|(?<![a-z\d])GH-(?=\d)|/(?:issues|pull)/(?=\d)|##(?=\[)|^[^\S\n]*:(?=:)"
    r"|\[(?=(?:skip|ci|no|actions) )|skip-(?=checks)"
)
_LINKS = r":(?=//)|www(?=\.)"
# Each trigger holds one of these. Most text has none, and looking for them is far quicker.
_SIGNS = (*"<@#/:[", "gh-", "skip-", "www.")

_CODE_SPAN = re.compile(r"(?<!`)`([^`|]+)`(?!`)")
# In escaped text: a bold stretch, or else a code span or an escape to step over.
_BOLD = re.compile(r"\\\*\\\*(?=[\w`])((?:`[^`]*`|\\[^*]|[^\\`])+)\\\*\\\*|`[^`]*`|\\.")
_FENCED = re.compile(r"^ *```[^`\n]*\n(.*?)(?:^ *``` *$|\Z)", re.MULTILINE | re.DOTALL)
_BULLET = re.compile(r"( *)([-*+]|\d{1,3}[.)]) +(\S.*)")
_HEADING = re.compile(r"#{1,6} +(\w.*)")


def _broken(triggers: str, text: str) -> str:
    lowered = (text := clean(text)).lower()
    if not any(sign in lowered for sign in _SIGNS):
        return text
    return re.sub(triggers, "\\g<0>\u2060", text, flags=re.IGNORECASE | re.MULTILINE)


def defused(text: str) -> str:
    """For plain text: commit messages, titles and logs."""
    return _broken(f"{_COMMANDS}|{_LINKS}", text)


def code(text: str) -> str:
    """A command or a path, on one line and outside any table."""
    line = _broken(_COMMANDS, " ".join(text.split()))
    ticks = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def output(text: str) -> str:
    """What a program printed."""
    return fenced(_broken(_COMMANDS, text), "text")


def verbatim(text: str, language: str) -> str:
    """What a person approves, so it is exact. It is for comments only, which never become commits."""
    return fenced(_broken(_MARKER, text), language)


def inline(text: str) -> str:
    """For one line of Markdown, or a table's cell."""
    parts = _CODE_SPAN.split(" ".join(text.replace("\ufeff", "").split()))
    line = "".join(code(part) if index % 2 else escape(defused(part)) for index, part in enumerate(parts))
    return re.sub(r"^(?:(?=[-+#>=:])|\d+(?=[.)](?: |$)))", r"\g<0>\\", line)


def block(text: str) -> str:
    """For paragraphs of Markdown, set apart as a quotation."""
    parts = _FENCED.split(clean(text))
    quoted = "\n".join(output(part) if index % 2 else _prose(part) for index, part in enumerate(parts))
    return "\n".join(f"> {line}".rstrip() for line in quoted.strip("\n").split("\n"))


def _prose(text: str) -> str:
    return "\n".join(map(_line, re.sub(rf"(.{{{LONGEST_LINE}}})(?=.)", "\\1\n", text).split("\n")))


def _line(line: str) -> str:
    start = ""
    if bullet := _BULLET.fullmatch(line):
        start, line = f"{bullet[1][:3]}{bullet[2]} ", bullet[3]
    elif heading := _HEADING.fullmatch(line):
        line = f"**{heading[1].strip()}**"
    return start + _BOLD.sub(lambda found: f"**{found[1]}**" if found[1] else found[0], inline(line))
