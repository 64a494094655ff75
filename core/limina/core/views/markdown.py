"""Putting a body together from pieces that are Markdown already, within GitHub's limit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from limina.core.store.branch import kb_branch
from limina.kb.notes import Note

# For bodies of issues, comments, pull requests and check runs, in UTF-8 bytes.
BODY_LIMIT = 60_000
# For the hidden marker that whoever posts a body adds to it.
MARKER_ROOM = 200


@dataclass(frozen=True)
class Links:
    """Addresses on a mission's branch. Without `web_url` they count from the branch's root."""

    mission: int
    web_url: str | None = None

    def url(self, path: str) -> str:
        """`path` counts from `kb/`. GitHub sends a folder's address on to its listing."""
        root = f"{self.web_url}/blob/{kb_branch(self.mission)}/" if self.web_url else ""
        return f"{root}kb/{quote(path)}"

    def to(self, label: str, path: str) -> str:
        return f"[{label}]({self.url(path)})"

    def note(self, note: Note) -> str:
        return self.to(note.id, note.path)


def paragraphs(*blocks: str | None) -> str:
    return "\n\n".join(filter(None, blocks))


def section(heading: str, *blocks: str | None) -> str:
    """Nothing, when there is nothing to put under the heading."""
    return paragraphs(heading, *blocks) if any(blocks) else ""


def bullets(items: Iterable[str | None]) -> str:
    return "\n".join(f"- {item}" for item in items if item)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(header)} |", "|:--" * len(header) + "|", *lines]) if lines else ""


def folded(summary: str, *blocks: str | None) -> str:
    return paragraphs(f"<details><summary>{summary}</summary>", *blocks, "</details>")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def fit(body: str, rest_url: str) -> str:
    """Cut between lines, and close what is open there, so that quoted text stays quoted."""
    room = BODY_LIMIT - MARKER_ROOM
    if len(body.encode()) <= room:
        return body
    notice = f"**This is cut, because it is too long for GitHub.** [Read the rest]({rest_url})."
    room -= len(notice.encode())
    kept: list[str] = []
    fence, folds, closing = "", 0, ""
    for line in body.split("\n"):
        if fence:
            fence = "" if line == fence else fence
        elif opening := re.fullmatch(r"(`{3,})\w*", line):
            fence = opening[1]
        else:
            folds += line.startswith("<details>") - (line == "</details>")
        room -= len(line.encode()) + 1
        if room < len(needed := f"\n{fence}\n\n" + "</details>\n\n" * folds):
            break
        kept.append(line)
        closing = needed
    return "\n".join(kept) + closing + notice
