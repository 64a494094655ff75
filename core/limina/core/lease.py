"""Taking a mission's lease, from nobody or from a holder that is gone."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from limina.core.operations.runs import TakeLease
from limina.core.project import Host
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.kb.leases import Holder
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
    return lease_for(
        host.store(mission), TakeLease(host.holder(), deadline, None, engine, counts_time), host.is_alive
    )


def lease_for(store: Store, wish: TakeLease, is_alive: Callable[[Holder], bool]) -> int:
    store.refresh()
    held = store.read().state.lease
    operation = replace(wish, dead_epoch=held.epoch if held and not is_alive(held.holder) else None)
    return int(store.execute(Command(operation, HARNESS))["epoch"])
