"""Which finding a line comment is about."""

import re

from limina.core.findings import report_path
from limina.core.github.models import LineComment
from limina.core.operations.review.settling import contents, wins_in
from limina.kb.reader import Kb


def subject_of(kb: Kb, comment: LineComment) -> str | None:
    """The latest win that changed the line, or else the file. In the report, the finding above the line."""
    if comment.path == report_path(kb.state.mission):
        headings = re.findall(r"^[+ ]#+ \W*(F\d{3,9})\b", comment.diff_hunk, re.MULTILINE)
        return headings[-1] if headings and kb.find(headings[-1]) else None
    push = contents(kb, comment.commit_id)
    rows = {win.name: _rows(kb.data(win.patch), comment.path) for win in wins_in(kb, push)}
    touching = [name for name in rows if rows[name]]
    # A comment made while looking at one commit names that commit.
    for win in wins_in(kb, push):
        if win.name in touching and push.commits.get(win.experiment) == comment.commit_id:
            return win.name
    # GitHub ends the hunk at the line that the comment is on.
    row = comment.diff_hunk.rstrip("\n").rpartition("\n")[2]
    changing = [name for name in touching if row.startswith(("+", "-")) and row in rows[name]]
    return next(reversed(changing or touching), None)


def _rows(patch: bytes, path: str) -> list[str]:
    """The lines of the patch that are about `path`."""
    for part in re.split(rb"(?m)^diff --git ", patch)[1:]:
        header, _, rest = part.partition(b"\n")
        # Git writes unusual names in quotes, with C's escapes.
        plain = header.removesuffix(b'"').decode("unicode_escape").encode("latin-1")
        if plain.endswith((f" b/{path}".encode(), f' "b/{path}'.encode())):
            return rest.decode(errors="replace").split("\n")
    return []
