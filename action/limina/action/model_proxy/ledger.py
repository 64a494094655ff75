"""Every admitted request is settled exactly once, however it ends."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol

from limina.action.model_proxy.calls import Call, Rejected
from limina.action.model_proxy.counting import Tally, ceiling
from limina.action.model_proxy.pricing import Tariff
from limina.kb.errors import Refused
from limina.kb.usage import Usage


class Meter(Protocol):
    """The budget. Both methods may block, and are called from several threads at once.

    `ceiling` is an upper estimate of one request. Its `cost_sources` tell whether the model is unpriced.
    """

    def admit(self, ceiling: Usage) -> None:
        """Raises Refused, with the reason, if the request may not go out."""

    def settle(self, ceiling: Usage, used: Usage) -> None:
        """Called once for each admitted request, before the caller gets the end of the reply."""


class Charge:
    """One request's account. It costs nothing until it is `sent`."""

    def __init__(self, call: Call, tariff: Tariff, meter: Meter, closed: Callable[["Charge"], None]) -> None:
        self.tally = Tally(call)
        self.ceiling = tariff.usage(ceiling(call), [call.model], call.tier)
        self._tariff, self._meter, self._closed = tariff, meter, closed
        self._sent_at: float | None = None
        self._settled = False
        self._lock = threading.Lock()

    def sent(self) -> None:
        self._sent_at = time.monotonic()

    def settle(self) -> None:
        with self._lock:
            if self._settled:
                return
            self._settled = True
            try:
                self._meter.settle(self.ceiling, self._used())
            finally:
                self._closed(self)

    def _used(self) -> Usage:
        tally, call = self.tally, self.tally.call
        if self._sent_at is None:
            return Usage()
        if tally.free:
            return Usage(requests=1)
        counts = tally.counts(time.monotonic() - self._sent_at)
        return self._tariff.usage(counts, [tally.model or call.model, call.model], tally.tier or call.tier)


class Ledger:
    """`refusals` holds the meter's reason for each request that it turned away."""

    def __init__(self, meter: Meter) -> None:
        self.refusals: list[str] = []
        self._meter = meter
        self._open: set[Charge] = set()
        self._closed = False

    def admit(self, call: Call, tariff: Tariff) -> Charge:
        charge = Charge(call, tariff, self._meter, self._open.discard)
        try:
            self._meter.admit(charge.ceiling)
        except Refused as refusal:
            self.refusals.append(str(refusal))
            raise Rejected(402, f"limina-budget: {refusal}", "billing_error") from None
        self._open.add(charge)
        if self._closed:
            charge.settle()
            raise Rejected(503, "The run has ended.", "api_error")
        return charge

    def close(self) -> None:
        """Settle what the end of the run cut short."""
        self._closed = True
        with ExitStack() as each:
            for charge in self._open.copy():
                each.callback(charge.settle)
