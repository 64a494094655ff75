"""From an issue to a running mission. Only text that an editor wrote or approved becomes the mission."""

from contextlib import suppress
from dataclasses import dataclass

from limina.core.github.sync import notices
from limina.core.github.sync.hearing import BrokenMission, say_once
from limina.core.github.sync.issue_text import IssueText, issue_body
from limina.core.github.sync.record import LEDGER, Ledger, Offer, Position, ledger_of
from limina.core.lifecycle import move
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.operations.missions import CreateMission, EditMission, is_editable, status_of
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import BadInput, Refused
from limina.kb.mission import Mission, parse_challenge
from limina.kb.notes import GuidanceKind
from limina.kb.state import Status


@dataclass(frozen=True)
class Found:
    """Make the branch. Until a text is accepted, the mission holds none of the issue's words."""

    number: int
    text: IssueText
    since: Position

    def apply(self, kb: Transaction) -> Result:
        ledger = Ledger(since=self.since)
        mission = Mission(title=f"Mission {self.number}", sections={"Objective": "No text is accepted yet."})
        if not self.text.doubt:
            with suppress(BadInput):
                mission = self.text.mission()
                ledger.accepted, ledger.accepted_as_of = self.text.digest, self.text.as_of
        CreateMission(self.number, mission).apply(kb)
        kb.write(LEDGER, ledger)
        return {}


@dataclass(frozen=True)
class Check:
    """Say what is wrong with the issue's text, and start nothing."""

    text: IssueText

    def apply(self, kb: Transaction) -> Result:
        _read(self.text)
        return status_of(kb)


@dataclass(frozen=True)
class Accept:
    """An editor wrote `text`."""

    text: IssueText

    def apply(self, kb: Transaction) -> Result:
        ledger = ledger_of(kb)
        ledger.accepted, ledger.accepted_as_of, ledger.offer = self.text.digest, self.text.as_of, None
        kb.write(LEDGER, ledger)
        return EditMission(_read(self.text)).apply(kb)


@dataclass(frozen=True)
class Start:
    """Start or resume. Until work has begun, this takes the issue's text as it is now."""

    text: IssueText

    def apply(self, kb: Transaction) -> Result:
        text = self.text
        if is_editable(kb.state) and (text.digest != ledger_of(kb).accepted or text.engine):
            if text.doubt:
                _post_back(kb, text, text.doubt, kb.actor)
                return status_of(kb)
            Accept(text).apply(kb)
        kb.write(LEDGER, ledger_of(kb).model_copy(update={"offer": None}))
        return _go(kb)


@dataclass(frozen=True)
class Approve:
    """Approve the text that was posted back, or else a proposal. `shown` is what bots had posted by then."""

    text: str
    source: str
    shown: tuple[str, ...]

    def apply(self, kb: Transaction) -> Result:
        ledger = ledger_of(kb)
        if (offer := ledger.offer) is None:
            if ledger.accepted is None:
                raise Refused("There is nothing to approve yet. Comment `/limina start` first.")
            return Steer(self.text, GuidanceKind.APPROVAL, source=self.source).apply(kb)
        if not any(offer.digest in comment for comment in self.shown):
            raise Refused(notices.UNREAD_OFFER)
        if is_editable(kb.state):
            EditMission(parse_challenge(offer.challenge)).apply(kb)
            ledger.accepted = offer.digest
        ledger.offer = None
        kb.write(LEDGER, ledger)
        result = _go(kb)
        return Steer(self.text, source=self.source).apply(kb) if self.text else result


@dataclass(frozen=True)
class NoticeEdit:
    """The issue's text is no longer the one that was accepted."""

    text: IssueText

    def matters(self, status: Status, begun: bool, ledger: Ledger) -> bool:
        # A sync that read the issue before another accepted it holds an older text, not a newer one.
        newer = ledger.accepted_as_of is None or self.text.as_of > ledger.accepted_as_of
        if ledger.accepted in (None, self.text.digest) or not newer:
            return False
        return "frozen" not in ledger.said_once if begun else status in (Status.RUNNING, Status.WAITING)

    def apply(self, kb: Transaction) -> Result:
        if not self.matters(kb.state.status, kb.state.lineage is not None, ledger_of(kb)):
            return {}
        if kb.state.lineage:
            say_once(kb, "frozen", notices.FROZEN)
            return {}
        move(kb, "pause", "Paused, because the issue changed before work began.")
        try:
            _post_back(kb, self.text, notices.CHANGED, kb.state.started_by or "")
        except BrokenMission as error:
            kb.emit("notice", notices.broken(notices.prose(str(error))))
        return {}


def _read(text: IssueText) -> Mission:
    try:
        return text.mission()
    except BadInput as error:
        raise BrokenMission(str(error)) from error


def _post_back(kb: Transaction, text: IssueText, doubt: str, approver: str) -> None:
    ledger, mission = ledger_of(kb), _read(text)
    ledger.offer, ledger.accepted_as_of = Offer(digest=text.digest, challenge=mission.render()), text.as_of
    kb.write(LEDGER, ledger)
    kb.set_active(blocker="The mission's text needs `/limina approve`.")
    shown = notices.offer(doubt, text.digest, f"# {mission.title}\n\n{issue_body(mission)}")
    kb.emit("notice", notices.to(approver, shown))


def _go(kb: Transaction) -> Result:
    if kb.state.lineage is None and kb.state.status != Status.RUNNING:
        kb.set_active(next_step="Measure the baseline.")
    return Control("start" if kb.state.status == Status.CREATED else "resume").apply(kb)
