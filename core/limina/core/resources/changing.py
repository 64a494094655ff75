"""Setting or removing a variable or a secret. A run reads them once, so a change restarts it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from limina.core.operations.runs import Restart
from limina.core.resources.rules import Kind, Resources
from limina.core.store.store import Store
from limina.kb.state import Status


@dataclass(frozen=True)
class Change:
    """With no `kind`, the resource is removed."""

    name: str
    kind: Kind | None
    value: str = field(default="", repr=False)

    def make(
        self,
        resources: Resources,
        missions: Iterable[Store],
        submit: Callable[[int, Restart], object],
        offer: Callable[[str, Kind | None], bool] = lambda name, kind: False,
    ) -> bool:
        """`offer` changes the workflow's line, where there is one. Return whether it had to."""
        if self.kind is None:
            resources.remove(self.name)
            self._restart(missions, submit)  # First: a run must lose it even if its line has to stay.
            return offer(self.name, None)
        (resources.set_secret if self.kind == "secret" else resources.set_variable)(self.name, self.value)
        offered = offer(self.name, self.kind)
        self._restart(missions, submit)
        return offered

    def _restart(self, missions: Iterable[Store], submit: Callable[[int, Restart], object]) -> None:
        restart = Restart(f"{self.name} changed, so the work restarts with a fresh environment.")
        for store in missions:
            if store.read().state.status == Status.RUNNING:
                submit(store.mission, restart)
