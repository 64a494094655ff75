"""Noticing that a mission's branch was deleted or rewound: the issue remembers what the branch forgot.

From then on nothing is recorded or dispatched, until an editor answers the notice.
"""

from dataclasses import dataclass
from itertools import takewhile

from limina.core.github.issue_page.markers import is_recorded, stamp_in
from limina.core.github.marked_comments import with_marker
from limina.core.github.models import ACTIONS_BOT, Comment
from limina.core.github.sync.record import LEDGER, Position, apps_of, ledger_of
from limina.core.store.store import BranchRewritten
from limina.core.store.transaction import Result, Transaction
from limina.kb.reader import Kb

UNANSWERED, ANSWERED = "<!-- limina:lost -->", "<!-- limina:lost, and answered -->"


class BranchLost(BranchRewritten):
    pass


@dataclass(frozen=True)
class Loss:
    """`stamps` are those of the events that are missing."""

    stamps: list[tuple[int, int]]
    notice: Comment | None


def find_loss(comments: list[Comment], kb: Kb | None) -> Loss | None:
    """`kb` must have been fetched after `comments` were read."""
    # Only the branch knows which Apps are ours.
    bots = {ACTIONS_BOT, *apps_of(kb)} if kb else {c.author.login for c in comments if c.author.is_bot}
    stamps = {stamp for c in comments if c.author.login in bots and (stamp := stamp_in(c))}
    notices = with_marker(comments, UNANSWERED)
    if kb:
        ledger = ledger_of(kb)
        newest = sorted(stamps - set(ledger.lost_events), key=lambda stamp: stamp[::-1], reverse=True)
        stamps = set(takewhile(lambda stamp: not is_recorded(kb, stamp), newest))
        notices = [notice for notice in notices if notice.id > ledger.answered_loss]
    return Loss(sorted(stamps), notices[0] if notices else None) if stamps or notices else None


@dataclass(frozen=True)
class AcceptLoss:
    """What people did before the `notice` was for the record that is gone, so it is not heard again."""

    stamps: list[tuple[int, int]]
    notice: int
    since: Position

    def apply(self, kb: Transaction) -> Result:
        ledger = ledger_of(kb)
        ledger.lost_events += self.stamps
        ledger.answered_loss, ledger.since = self.notice, self.since
        kb.write(LEDGER, ledger)
        return {}
