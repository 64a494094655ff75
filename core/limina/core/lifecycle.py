"""The statuses of a mission, and the only ways between them."""

from datetime import datetime

from limina.core.store.transaction import Transaction
from limina.kb.errors import Refused
from limina.kb.state import State, Status

_S = Status
TRANSITIONS: dict[str, tuple[tuple[Status, ...], Status]] = {
    "start": ((_S.CREATED,), _S.RUNNING),
    "wait": ((_S.RUNNING,), _S.WAITING),
    "wake": ((_S.WAITING,), _S.RUNNING),
    "pause": ((_S.RUNNING, _S.WAITING), _S.PAUSED),
    "resume": ((_S.PAUSED, _S.WAITING, _S.STOPPED, _S.FAILED), _S.RUNNING),
    "stop": ((_S.CREATED, _S.RUNNING, _S.WAITING, _S.PAUSED, _S.FAILED), _S.STOPPED),
    "fail": ((_S.RUNNING,), _S.FAILED),
    "finish": ((_S.RUNNING,), _S.COMPLETE),
    "reopen": ((_S.COMPLETE,), _S.RUNNING),
    "archive": ((_S.CREATED, _S.WAITING, _S.PAUSED, _S.STOPPED, _S.FAILED, _S.COMPLETE), _S.ARCHIVED),
}
_FOR_PEOPLE = ("start", "resume", "pause", "stop", "archive")


def choices(status: Status) -> list[str]:
    """What a person can do to a mission with this status."""
    return [move for move in _FOR_PEOPLE if status in TRANSITIONS[move][0]]


def move(kb: Transaction, how: str, text: str, kind: str | None = None) -> None:
    """Change the status, and log `text` as an event of that `kind`."""
    sources, target = TRANSITIONS[how]
    state = kb.state
    if state.status not in sources:
        raise Refused(f"Mission {state.mission} is {state.status}, so it cannot {how}.{_hint(state)}")
    state.status, state.waiting_for, state.wake_at = target, None, None
    if target == Status.RUNNING:
        state.outcome = None
        kb.set_active(blocker=None)
    kb.emit(kind or how, text)


def require_running(state: State) -> None:
    if state.status != Status.RUNNING:
        raise Refused(f"Mission {state.mission} is {state.status}, so it takes no work now.{_hint(state)}")


def is_due(state: State, now: datetime) -> bool:
    """Whether a run should be working on the mission."""
    return state.status == Status.RUNNING or (state.wake_at is not None and state.wake_at <= now)


def _hint(state: State) -> str:
    possible = choices(state.status)
    return f" A person can {' or '.join(f'`{move}`' for move in possible)} it." if possible else ""
