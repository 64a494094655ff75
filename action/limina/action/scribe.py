"""A run's hand on the branch: it writes under the run's lease, and reports what was logged."""

import threading
from contextlib import suppress
from dataclasses import replace

from limina.action.options import Report
from limina.core.lease import HARNESS
from limina.core.store.command import Command, LeaseLost
from limina.core.store.store import Store
from limina.core.store.transaction import Operation, Result
from limina.kb.leases import Lease
from limina.kb.reader import Kb


class Scribe:
    def __init__(self, store: Store, report: Report, epoch: int | None = None) -> None:
        self.store, self.epoch = store, epoch
        self._report, self._lock = report, threading.Lock()
        self._relayed = store.read().state.seq

    @property
    def kb(self) -> Kb:
        return self.store.read()

    def do(
        self, operation: Operation, actor: str = HARNESS, key: str | None = None, *, paced: bool = True
    ) -> Result:
        command = Command(operation, actor, epoch=self.epoch, paced=paced)
        result = self.store.execute(replace(command, key=key) if key else command)
        self.relay()
        return result

    def require_lease(self) -> Lease:
        if (lease := self.kb.state.lease) is None or lease.epoch != self.epoch:
            raise LeaseLost("Another run has taken this mission over, so this one writes nothing more.")
        return lease

    def say(self, kind: str, text: str) -> None:
        with suppress(OSError):  # A terminal that has closed must not keep the run from saving.
            self._report(kind, self.store.redactor.text(text))

    def relay(self) -> None:
        """Report the events that are new, whoever logged them."""
        with self._lock:
            for event in self.kb.events(self._relayed):
                self._relayed = event.seq
                self.say(event.kind, event.text)
