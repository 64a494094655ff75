"""When a mission needs a sync although no event tells of it."""

from datetime import datetime

from limina.core.github.sync.record import ledger_of
from limina.core.github.sync.schedule import DISPATCH_TIME
from limina.kb.reader import Kb


def next_look(kb: Kb) -> datetime | None:
    """When it wakes, or when whoever holds its lease or is dispatching its job must be taken for dead."""
    state, attempt = kb.state, ledger_of(kb).attempt
    if state.lease:
        return state.lease.deadline
    return attempt.at + DISPATCH_TIME if attempt else state.wake_at
