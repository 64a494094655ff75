"""The end of a pull request: merging accepts its wins, and an editor's close rejects them."""

from dataclasses import dataclass
from typing import Literal

from limina.core.operations.experiments import lineage_of
from limina.core.operations.missions import status_of
from limina.core.operations.review.rest import make_due
from limina.core.operations.review.rewinding import names, outdate_champion, reject, set_next_base
from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.lineage import Win
from limina.kb.notes import Finding
from limina.kb.publication import PullRequest, Push
from limina.kb.reader import Kb


def push_of(kb: Kb, head: str) -> Push | None:
    """What Limina pushed as `head`. None for a person's commit."""
    return kb.record(path, Push) if kb.files.read(path := layout.push_path(head)) else None


def contents(kb: Kb, head: str) -> Push:
    """What a pull request at `head` holds. A person's commits stand on Limina's last push."""
    last = kb.state.publication.head
    return push_of(kb, head) or (push_of(kb, last) if last else None) or Push()


def wins_in(kb: Kb, push: Push) -> list[Win]:
    return [win for win in kb.state.wins if push.commits.keys() & win.experiments]


def adopt(kb: Transaction, number: int) -> PullRequest:
    publication = kb.state.publication
    if (pull := publication.pull(number)) is None:
        publication.pulls.append(pull := PullRequest(number=number))
        kb.emit("pull_opened", f"The findings are in pull request #{number}.")
    return pull


@dataclass(frozen=True)
class Merge:
    """`head` is what was merged, and `commit` what that made of the default branch, by whichever method.

    It starts no run: the champion is rebuilt when the mission works next.
    """

    number: int
    head: str
    commit: str

    def apply(self, kb: Transaction) -> Result:
        state, chores = kb.state, kb.state.chores
        if adopt(kb, self.number).state == "merged":
            return status_of(kb)
        # Whoever pushed to the branch may have taken a rejected win out.
        untouched = push_of(kb, self.head) is not None
        wins = [win for win in _end(kb, self.number, self.head, "merged") if untouched or not win.rejected_by]
        kb.emit("merged", f"{kb.actor} merged #{self.number}{f', which accepts {names(wins)}' * bool(wins)}.")
        if state.proposal:
            return status_of(kb)
        outdate_champion(kb)
        for win in wins:
            win.fate, win.rejected_by = "merged", None
        chores.again = [name for name in chores.again if name not in (win.experiment for win in wins)]
        set_next_base(kb, self.commit)
        return status_of(kb)


@dataclass(frozen=True)
class Close:
    number: int
    head: str
    by_editor: bool = True

    def apply(self, kb: Transaction) -> Result:
        state = kb.state
        if adopt(kb, self.number).state != "open":
            return status_of(kb)
        wins = [win for win in _end(kb, self.number, self.head, "closed") if win.fate == "open"]
        if not (wins and self.by_editor):
            kb.emit("closed", f"{kb.actor} closed #{self.number}, which rejects nothing.")
            if wins:
                kb.emit(
                    "notice",
                    f"#{self.number} was closed, but not by someone with write access, so {names(wins)} "
                    "still stands. Reopen it, or wait for the next pull request.",
                )
            return status_of(kb)
        kb.emit("closed", f"{kb.actor} closed #{self.number}, which rejects {names(wins)}.")
        reject(kb, wins, f"closed pull request #{self.number}")
        if state.chores.again or lineage_of(state).unconfirmed:
            make_due(kb, "What is left of the champion must be measured.")
        # Whoever closes the pull request of a complete mission is not asking for more research.
        if state.chores.rest and state.chores.rest.outcome:
            state.chores.rest.outcome = "reported"
        return status_of(kb)


@dataclass(frozen=True)
class Retarget:
    """With another base than the default branch it is over, and neither accepts nor rejects its wins."""

    number: int
    head: str
    notice: str | None

    def apply(self, kb: Transaction) -> Result:
        if adopt(kb, self.number).state == "open":
            _end(kb, self.number, self.head, "closed")
            kb.emit("closed", f"#{self.number} no longer goes to the default branch.")
            if self.notice:
                kb.emit("notice", self.notice)
        return {}


def _end(kb: Transaction, number: int, head: str, how: Literal["merged", "closed"]) -> list[Win]:
    publication, push = kb.state.publication, contents(kb, head)
    adopt(kb, number).state = how
    # Whoever closes it does not want the report of what was found meanwhile either.
    reported = push.findings if how == "merged" else kb.state.counts.get(Finding.prefix, 0)
    publication.reported = max(publication.reported or 0, reported)
    return wins_in(kb, push)
