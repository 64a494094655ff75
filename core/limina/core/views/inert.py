"""Text from agents, programs and people, made unable to act on GitHub or on a runner."""

import re

from limina.kb.text import clean, escape

# After these, an invisible joiner stops a mention, an issue reference, a link or a workflow command.
_TRIGGERS = re.compile(
    r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)|##(?=\[)|^\s*:(?=:)"
    r"|\[(?=(?:skip|ci|no|actions) )|skip-(?=checks)",
    re.I | re.M,
)


def defused(text: str) -> str:
    """For plain text: commit messages, titles and logs."""
    return _TRIGGERS.sub(lambda match: f"{match[0]}\u2060", clean(text))


def inline(text: str) -> str:
    """For one line of Markdown, or a table's cell."""
    return escape(defused(" ".join(text.split())))


def block(text: str) -> str:
    """For paragraphs of Markdown, set apart as a quotation."""
    lines = (re.sub(r"^(\s*)([#>=])", r"\1\\\2", escape(line)) for line in defused(text).split("\n"))
    return "\n".join(f"> {line}".rstrip() for line in lines)
