"""Which chore a run does next."""

from enum import Enum, auto
from itertools import takewhile

from limina.kb.notes import Guidance, GuidanceKind, note_id
from limina.kb.reader import Kb
from limina.kb.state import Status


class Chore(Enum):
    WAKE = auto()
    VERIFY = auto()
    MOVE_BASE = auto()
    MEASURE_AGAIN = auto()
    END = auto()


def next_chore(kb: Kb) -> Chore | None:
    state, chores, rest = kb.state, kb.state.chores, kb.state.chores.rest
    if state.status != Status.RUNNING:
        return Chore.WAKE if chores.verify and state.status in (Status.WAITING, Status.COMPLETE) else None
    if rest is None or rest.rebuild:
        unanswered = chores.asked is not None and rest is not None and not evaluator_answers(kb)
        if chores.base and not unanswered:
            return Chore.MOVE_BASE
        if chores.again:
            return Chore.MEASURE_AGAIN
    if chores.verify:
        return Chore.VERIFY
    return Chore.END if rest or chores.held else None


def evaluator_answers(kb: Kb) -> list[Guidance]:
    """What people have told the agent since they were asked about the evaluator."""
    if (asked := kb.state.chores.asked) is None:
        return []
    since = takewhile(lambda note: note.id != note_id(Guidance, asked), kb.newest(Guidance))
    return [note for note in since if note.kind != GuidanceKind.COMMENT]
