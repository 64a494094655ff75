"""What people say to a mission, and what is said back."""

from dataclasses import dataclass

from limina.core.lifecycle import move
from limina.core.operations.missions import status_of
from limina.core.operations.proposals import approve, last_withdrawn, withdraw
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import Refused
from limina.kb.notes import Guidance, GuidanceKind, Note
from limina.kb.state import Status
from limina.kb.text import checked_text, quote, shorten


@dataclass(frozen=True)
class Steer:
    """With no `kind`, it is an ANSWER when a question is open, and a STEER otherwise."""

    text: str
    kind: GuidanceKind | None = None
    about: str | None = None
    source: str | None = None

    def apply(self, kb: Transaction) -> Result:
        state = kb.state
        kind = self.kind or (GuidanceKind.ANSWER if state.waiting_for == "answer" else GuidanceKind.STEER)
        for_agent = kind != GuidanceKind.COMMENT
        if for_agent and state.status in (Status.COMPLETE, Status.ARCHIVED):
            raise Refused(f"Mission {state.mission} is {state.status}, so no agent would read this.")
        text = checked_text(self.text or ("Approved." if kind == GuidanceKind.APPROVAL else ""), "guidance")
        note = Guidance(
            title=shorten(text, 80),
            kind=kind,
            status="pending" if for_agent else "acknowledged",
            author=kb.actor,
            received=kb.now,
            about=kb.note(self.about, Note).id if self.about else None,
            source=self.source,
            sections={"Message": quote(text)},
        )
        kb.add(note)
        kb.emit("guidance", f"{note.id} {kind} from {kb.actor}: {shorten(text, 400)}", note.id)
        if for_agent:
            state.pending.append(note.id)
        result = {"id": note.id, "kind": kind.value}
        if kind == GuidanceKind.APPROVAL and state.proposal:
            approve(kb, state.proposal)
        elif kind == GuidanceKind.APPROVAL and (withdrawn := last_withdrawn(kb)):
            result["text"] = f"Proposal {withdrawn} was withdrawn, so nothing is frozen. Wait for the next."
        elif for_agent and state.proposal:
            withdraw(kb, state.proposal, note.id)
        if for_agent and state.waiting_for in ("answer", "approval", "sleep"):
            move(kb, "wake", f"{note.id} arrived, so work goes on.")
        if kind == GuidanceKind.BLOCKER:
            kb.set_active(blocker=text)
        return status_of(kb) | result


@dataclass(frozen=True)
class Acknowledge:
    """The agent has these messages."""

    ids: tuple[str, ...]

    def apply(self, kb: Transaction) -> Result:
        for name in (name for name in self.ids if name in kb.state.pending):
            kb.state.pending.remove(name)
            note = kb.note(name, Guidance)
            note.status = "acknowledged"
            kb.save(note)
            kb.emit("acknowledged", f"{name} reached the agent.", name)
        return {}


@dataclass(frozen=True)
class Reply:
    guidance: str
    text: str

    def apply(self, kb: Transaction) -> Result:
        note, text = kb.note(self.guidance, Guidance), checked_text(self.text, "reply")
        note.append("Replies", quote(text))
        kb.save(note)
        kb.emit("reply", text, note.id)
        return {"id": note.id}


@dataclass(frozen=True)
class ReportBlockedHosts:
    """Each host is reported once. `fix` is the line of the mission file that would allow them."""

    hosts: tuple[str, ...]
    fix: str

    def apply(self, kb: Transaction) -> Result:
        if new := [host for host in self.hosts if host not in kb.state.blocked_hosts]:
            kb.state.blocked_hosts += new
            kb.emit(
                "blocked_host", f"The sandbox blocked {', '.join(new)}. This line would allow it: {self.fix}"
            )
        return {}
