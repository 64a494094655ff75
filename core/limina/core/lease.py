"""Taking a mission's lease, from nobody or from a holder that is gone."""

from datetime import datetime

from limina.core.operations.runs import TakeLease
from limina.core.project import Host
from limina.core.store.command import Command
from limina.kb.settings import EngineName

HARNESS = "limina"


def take_lease(
    host: Host,
    mission: int,
    deadline: datetime,
    *,
    engine: EngineName | None = None,
    counts_time: bool = True,
) -> int:
    """Return the epoch to write under. Raises LeaseHeld."""
    store = host.store(mission)
    store.refresh()
    held = store.read().state.lease
    dead = held.epoch if held and not host.is_alive(held.holder) else None
    operation = TakeLease(host.holder(), deadline, dead, engine, counts_time)
    return int(store.execute(Command(operation, HARNESS))["epoch"])
