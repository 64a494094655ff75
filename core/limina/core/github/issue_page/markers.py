"""The hidden first line of our comments: the only record of what was posted, so posting needs no commit.

An event's comment names that event. The status comment names the last event that was announced, so that a
comment which someone deletes stays deleted.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from limina.core.github.models import Comment
from limina.kb.reader import Kb
from limina.kb.state import Event

_MARKER = re.compile(r"<!-- limina:(status|event) (\d{1,9})@(\d{1,12}) -->")


def _stamp(event: Event | None) -> tuple[int, int]:
    """The time tells an event from one that had its number before the branch was rewound or made anew."""
    return (event.seq, int(event.at.timestamp())) if event else (0, 0)


def stamp_in(comment: Comment) -> tuple[int, int] | None:
    marker = _MARKER.match(comment.body)
    return (int(marker[2]), int(marker[3])) if marker else None


def is_recorded(kb: Kb, stamp: tuple[int, int]) -> bool:
    return stamp == _stamp(None) or stamp == _stamp(next(kb.events(stamp[0] - 1), None))


def marked(kind: str, event: Event | None, body: str) -> str:
    return "<!-- limina:{} {}@{} -->\n{}".format(kind, *_stamp(event), body)


def unmarked(body: str) -> str:
    return body.partition("\n")[2]


@dataclass
class Posted:
    """`extra` are copies: a request whose answer was lost can land after we have looked for it."""

    status: Comment | None = None
    announced: Event | None = None
    extra: list[Comment] = field(default_factory=list)


def find_posted(comments: Iterable[Comment], bots: Collection[str], kb: Kb) -> Posted:
    posted, stamps, seen = Posted(), set(), set()
    for comment in comments:
        if comment.author.login not in bots or not (marker := _MARKER.match(comment.body)):
            continue
        stamps.add((int(marker[2]), int(marker[3])))
        identity = marker[0] if marker[1] == "event" else "status"
        if identity in seen:
            posted.extra.append(comment)
        elif identity == "status":
            posted.status = comment
        seen.add(identity)
    # Events are announced in order, so the latest speaks for all before it.
    for stamp in sorted(stamps, reverse=True):
        if _stamp(event := next(kb.events(stamp[0] - 1), None)) == stamp:
            posted.announced = event
            break
    return posted
