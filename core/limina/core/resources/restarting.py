"""A run reads its variables and secrets once, so a change restarts it."""

from collections.abc import Iterable, Iterator

from limina.core.operations.runs import Restart
from limina.core.store.store import Store
from limina.kb.state import Status


def restarts(stores: Iterable[Store], name: str) -> Iterator[tuple[int, Restart]]:
    """Each mission that is at work, and what to ask of it."""
    for store in stores:
        if store.read().state.status == Status.RUNNING:
            yield store.mission, Restart(f"{name} changed, so the work restarts with a fresh environment.")
