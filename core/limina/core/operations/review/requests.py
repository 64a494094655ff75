"""`/limina reject`, `/limina rebase` and `/limina verify`. Each answers with a `text` in plain words."""

import re
from dataclasses import dataclass

from limina.core.operations.experiments import lineage_of
from limina.core.operations.missions import status_of
from limina.core.operations.review.rest import make_due
from limina.core.operations.review.rewinding import names, outdate_champion, reject, set_next_base
from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.errors import BadInput, Refused
from limina.kb.lineage import Win
from limina.kb.notes import Experiment, Finding, Note
from limina.kb.publication import Push
from limina.kb.reader import Kb
from limina.kb.state import Status
from limina.kb.text import shorten


@dataclass(frozen=True)
class Reject:
    """`finding` may also be the id of the experiment that won."""

    finding: str

    def apply(self, kb: Transaction) -> Result:
        _require_unarchived(kb)
        name, experiment = experiment_behind(kb, self.finding)
        if (win := kb.state.win_of(experiment.id)) is None:
            known = names([win for win in kb.state.wins if win.fate == "open"]) or "none"
            raise Refused(f"{name} is not a win, so it changed no code. The open wins are: {known}.")
        if win.fate == "merged":
            raise Refused(f"{name} is merged already. Revert its commit, then rebase the mission.")
        if win.fate == "rejected":
            return status_of(kb) | {"text": f"{name} is out of the champion already."}
        make_due(kb, f"{kb.actor} rejected {name}, so the champion is rebuilt.")
        later = reject(kb, [win], f"rejected {name}")
        text = f"Rejected {name}." + f" {names(later)} came later, and will be measured again." * bool(later)
        if number := _frozen_pull_with(kb, win):
            warning = (
                f"#{number} is frozen and still holds {name}. Revert that commit there before you merge."
            )
            kb.emit("notice", warning)
        return _answer(kb, "rejected", text, name)


@dataclass(frozen=True)
class Rebase:
    """`commit` is the full id of the default branch's tip."""

    commit: str

    def apply(self, kb: Transaction) -> Result:
        state, lineage = kb.state, lineage_of(kb.state)
        _require_unarchived(kb)
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", self.commit):
            raise BadInput(f"`{shorten(self.commit, 70)}` is not the full id of a commit.")
        if state.proposal:
            raise Refused(f"Proposal {state.proposal} was tried on the present base. Approve it first.")
        if self.commit == lineage.base and not state.chores.base:
            return status_of(kb) | {"text": f"The mission stands on {self.commit[:10]} already."}
        make_due(kb, f"{kb.actor} asked for a rebase.")
        outdate_champion(kb)
        set_next_base(kb, self.commit)
        return _answer(kb, "rebase", f"The champion will be rebuilt on {self.commit[:10]}.")


@dataclass(frozen=True)
class RequestVerification:
    finding: str

    def apply(self, kb: Transaction) -> Result:
        _require_unarchived(kb)
        name, experiment = experiment_behind(kb, self.finding)
        if experiment.verdict is None or kb.measurement(experiment.id).invalid:
            raise Refused(f"{name} claims no result from the referee, so there is nothing to verify.")
        if name not in kb.state.chores.verify:
            kb.state.chores.verify.append(name)
        make_due(kb, f"{kb.actor} asked to verify {name}.", rebuild=False)
        return _answer(kb, "verify", f"{name} will be measured again.", name)


def experiment_behind(kb: Kb, name: str) -> tuple[str, Experiment]:
    """The id that `name` means, and its experiment."""
    note = kb.note(name, Note)
    if not isinstance(note, Experiment | Finding):
        raise Refused(f"{note.id} is a {note.type_name}. Name a finding or an experiment, such as F001.")
    return note.id, kb.note(note.experiment, Experiment) if isinstance(note, Finding) else note


def _require_unarchived(kb: Kb) -> None:
    if kb.state.status == Status.ARCHIVED:
        raise Refused(f"Mission {kb.state.mission} is ARCHIVED, so its record no longer changes.")


def _frozen_pull_with(kb: Kb, win: Win) -> int | None:
    pull, head = kb.state.publication.open, kb.state.publication.head
    if not (pull and pull.frozen and head):
        return None
    return pull.number if kb.record(layout.push_path(head), Push).commits.keys() & win.experiments else None


def _answer(kb: Transaction, kind: str, text: str, subject: str | None = None) -> Result:
    if kb.state.status != Status.RUNNING:
        text += f" The mission stays {kb.state.status}, and nothing is measured until it is resumed."
    kb.emit(kind, text, subject)
    return status_of(kb) | {"text": text}
