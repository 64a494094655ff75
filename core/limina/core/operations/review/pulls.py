"""The record of the findings pull request: what was pushed, and what people did and said there."""

from dataclasses import dataclass
from typing import Literal

from limina.core.lifecycle import move
from limina.core.operations.guidance import Steer
from limina.core.operations.review.rest import hold, release_held
from limina.core.operations.review.settling import adopt, contents, push_of, wins_in
from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.notes import Guidance, GuidanceKind
from limina.kb.publication import Push
from limina.kb.state import Status
from limina.kb.text import MAX_TEXT

Stance = Literal["approves", "requests changes", "comments"]
_FROZEN = {"approved": "was approved", "pushed": "has a person's commits", "reopened": "was reopened"}


@dataclass(frozen=True)
class Notice:
    """`text` is ready Markdown, for the mission's issue."""

    text: str

    def apply(self, kb: Transaction) -> Result:
        kb.emit("notice", self.text)
        return {}


@dataclass(frozen=True)
class HoldsLease:
    """Under an epoch, it is refused once another run has taken over."""

    def apply(self, kb: Transaction) -> Result:
        return {}


@dataclass(frozen=True)
class PlanPush:
    """Recorded before the push, so that nobody ever takes Limina's commits for a person's."""

    head: str
    push: Push

    def apply(self, kb: Transaction) -> Result:
        kb.write(layout.push_path(self.head), self.push)
        return {}


@dataclass(frozen=True)
class Published:
    shown: str
    head: str | None = None
    number: int | None = None

    def apply(self, kb: Transaction) -> Result:
        publication = kb.state.publication
        publication.shown, publication.head = self.shown, self.head or publication.head
        if self.number:
            adopt(kb, self.number)
        return {}


@dataclass(frozen=True)
class SeePull:
    """Adopt a pull request from the findings branch."""

    number: int
    head: str

    def apply(self, kb: Transaction) -> Result:
        if kb.state.publication.pull(self.number) is None:
            adopt(kb, self.number)
            kb.state.publication.shown = None  # Its title and body are still to be written.
        if push_of(kb, self.head) is None:
            _freeze(kb, self.number, "pushed")
        return {}


@dataclass(frozen=True)
class Reopen:
    """Its wins stay as the close left them. If it holds rejected ones, it is now for people to finish."""

    number: int
    head: str

    def apply(self, kb: Transaction) -> Result:
        if (pull := adopt(kb, self.number)).state == "closed":
            pull.state = "open"
            kb.emit("pull_reopened", f"{kb.actor} reopened #{self.number}.")
            if any(win.rejected_by for win in wins_in(kb, contents(kb, self.head))):
                _freeze(kb, self.number, "reopened")
        return {}


@dataclass(frozen=True)
class Reviewed:
    """A review or a line comment. With no `stance` it is ignored, and its text is not kept."""

    number: int
    source: str
    stance: Stance | None = None
    text: str = ""
    about: str | None = None

    def apply(self, kb: Transaction) -> Result:
        state = kb.state
        if self.stance is None or state.status == Status.ARCHIVED:
            kb.emit("ignored", f"Ignored {self.source}, from {kb.actor}.")
            return {"disposition": "ignored"}
        kb.emit("review", f"On #{self.number}, {kb.actor} {self.stance}.")
        if self.stance == "approves":
            _freeze(kb, self.number, "approved")
        if self.stance == "requests changes":
            if state.status == Status.COMPLETE:
                move(kb, "reopen", f"{kb.actor} requested changes, so work goes on.")
            release_held(kb)
        if not (text := self.text.strip()[:MAX_TEXT]):
            return {"disposition": "recorded"}
        rest = state.chores.rest
        if self.stance != "requests changes" and (state.status == Status.COMPLETE or (rest and rest.outcome)):
            told = any(kb.note(name, Guidance).source for name in state.chores.held)
            if self.stance == "comments" and not told:
                kb.emit(
                    "notice",
                    f"The mission is complete, so the comments on #{self.number} are only recorded. "
                    "Submit a review with **Request changes** to have the agent take them up.",
                )
            return {"disposition": "held", "id": hold(kb, text, self.about, self.source)}
        # Always a STEER: approving code neither approves a proposal nor answers a question.
        steer = Steer(text, GuidanceKind.STEER, self.about, self.source)
        return {"disposition": "guidance", "id": steer.apply(kb)["id"]}


def _freeze(kb: Transaction, number: int, why: Literal["approved", "pushed", "reopened"]) -> None:
    pull = adopt(kb, number)
    if pull.state == "open" and pull.frozen is None:
        pull.frozen = why
        kb.emit("frozen", f"#{number} {_FROZEN[why]}, so it stays as it is. New wins wait for the next one.")
