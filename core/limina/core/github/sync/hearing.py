"""Recording what a person did on GitHub, together with all that follows from it."""

from dataclasses import dataclass

from limina.core.github.sync import notices
from limina.core.github.sync.record import LEDGER, Disposition, disposition_path, ledger_of
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.operations.missions import SetBudget, status_of
from limina.core.operations.review.rest import hold
from limina.core.store.command import Command
from limina.core.store.transaction import Operation, Result, Transaction
from limina.kb.errors import BadInput, LiminaError
from limina.kb.state import State, Status


class BrokenMission(BadInput):
    pass


@dataclass(frozen=True)
class Hear:
    """Each operation succeeds or is refused alone, and a refusal is answered. With none, it is ignored."""

    name: str
    operations: tuple[Operation, ...] = ()

    def command(self, author: str) -> Command:
        return Command(self, author, key=f"github:{self.name}")

    def apply(self, kb: Transaction) -> Result:
        heard = Disposition(author=kb.actor, ignored=not self.operations)
        earlier = set(kb.state.pending)
        for operation in self.operations:
            kb.close()
            try:
                # A refusal can come after changes, so each is first tried on a copy.
                operation.apply(Transaction(kb.files, kb.actor, kb.now))
            except LiminaError as error:
                heard.refusals.append(str(error))
                text = notices.prose(str(error))
                Answer(notices.broken(text) if isinstance(error, BrokenMission) else text).apply(kb)
            else:
                result = operation.apply(kb)
                heard.result = result or heard.result
                if "text" in result:
                    Answer(notices.prose(result["text"])).apply(kb)
        heard.guidance = [name for name in kb.state.pending if name not in earlier]
        kb.write(disposition_path(self.name), heard)
        return {}


@dataclass(frozen=True)
class Answer:
    """`text` is ready to post."""

    text: str

    def apply(self, kb: Transaction) -> Result:
        kb.emit("notice", notices.to(kb.actor, self.text))
        return {}


@dataclass(frozen=True)
class Refuse:
    reason: str

    def apply(self, kb: Transaction) -> Result:
        raise BadInput(self.reason)


def say_once(kb: Transaction, topic: str, text: str) -> None:
    ledger = ledger_of(kb)
    if topic not in ledger.said_once:
        ledger.said_once.append(topic)
        kb.write(LEDGER, ledger)
        kb.emit("notice", text)


def is_finished(state: State) -> bool:
    """A complete mission that was woken only to work in a review is still finished."""
    rest = state.chores.rest
    return state.status in (Status.COMPLETE, Status.ARCHIVED) or bool(rest and rest.outcome)


@dataclass(frozen=True)
class Remark:
    """A plain comment. Thanks on a finished mission are no mistake, so they are kept and not refused."""

    text: str
    source: str

    def apply(self, kb: Transaction) -> Result:
        if not is_finished(kb.state):
            return Steer(self.text, source=self.source).apply(kb)
        say_once(kb, "finished", notices.FINISHED)
        hold(kb, self.text, source=self.source)
        return status_of(kb)


@dataclass(frozen=True)
class Close:
    def apply(self, kb: Transaction) -> Result:
        return {} if kb.state.status in (Status.COMPLETE, Status.ARCHIVED) else Control("stop").apply(kb)


@dataclass(frozen=True)
class TellStatus:
    def apply(self, kb: Transaction) -> Result:
        return Answer(notices.status(kb, kb.now)).apply(kb)


@dataclass(frozen=True)
class AskForBudget:
    """The ceiling on record is the last run's. It may have been raised since, so it refuses nothing here."""

    changes: tuple[str, ...]

    def apply(self, kb: Transaction) -> Result:
        result = SetBudget(self.changes).apply(kb)
        for limit in (change.partition("=")[0].lower() for change in self.changes):
            if (allowed := getattr(kb.state.limits, limit)) < getattr(kb.state.budget, limit):
                Answer(notices.above_ceiling(limit, allowed)).apply(kb)
        return result
