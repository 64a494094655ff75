"""The hard budget. In a run, money is reserved on the branch before a request may spend it."""

import math
import threading
from abc import ABC, abstractmethod
from contextlib import suppress

from limina.action.scribe import Scribe
from limina.core import budget
from limina.core.operations.control import WaitFor
from limina.core.operations.runs import Reserve
from limina.kb.errors import LiminaError, Refused
from limina.kb.leases import Spend
from limina.kb.settings import Budget
from limina.kb.state import State, Status
from limina.kb.usage import CostSource, Usage

# Each reservation takes this share of the budget beyond what is needed now, so that few are written.
SLICE = 0.05
# After this long without a request the reserve is handed back, so a run lost meanwhile forfeits nothing.
IDLE_SECONDS = {"local": 2, "remote": 30}
UNPRICED = "This model has no known price, so the mission needs a `price` or a token budget."


class _Turnstile(ABC):
    """A Meter that lets at most one request cross the budget. `refusal` is why it last turned one away."""

    def __init__(self, largest: Usage) -> None:
        self.used = Usage()
        self.refusal: str | None = None
        self._settled, self._largest = threading.Condition(), largest
        self._in_flight: list[Usage] = []

    def admit(self, ceiling: Usage) -> None:
        with self._settled:
            # A request waits while those under way could use up the budget.
            self._settled.wait_for(
                lambda: not self._in_flight or not self._used_up(self._exposure(self._in_flight))
            )
            unpriced = CostSource.UNPRICED in ceiling.cost_sources
            self.refusal = refusal = self._used_up(self.used) or (self._needs_price() if unpriced else None)
            if refusal:
                raise Refused(refusal)
            self._reserve([*self._in_flight, ceiling])
            self._in_flight.append(ceiling)

    def settle(self, ceiling: Usage, used: Usage) -> None:
        with self._settled:
            self._in_flight.remove(ceiling)
            self.used += used
            self._largest = _larger(self._largest, used)
            self._settled.notify_all()
            self._reserve(self._in_flight)

    def _exposure(self, requests: list[Usage]) -> Usage:
        """What has been used if each of `requests` turns out as large as it can."""
        return sum((_larger(request, self._largest) for request in requests), self.used)

    @abstractmethod
    def _used_up(self, used: Usage) -> str | None:
        """If `used` reaches the budget, the sentence that says so and how to raise it."""

    @abstractmethod
    def _needs_price(self) -> str | None:
        """Why a model without a price may not be called."""

    @abstractmethod
    def _reserve(self, requests: list[Usage]) -> None: ...


class Allowance(_Turnstile):
    """Outside a run, where nothing is recorded, an evaluator may spend the mission's budget."""

    def __init__(self, limits: Budget) -> None:
        super().__init__(Usage())
        self._limits = limits

    def _used_up(self, used: Usage) -> str | None:
        if used.usd < self._limits.usd - 1e-9 and used.tokens < (self._limits.tokens or float("inf")):
            return None
        return "The evaluator has used the mission's whole budget. Raise `budget` in the mission."

    def _needs_price(self) -> str | None:
        return None if self._limits.tokens else UNPRICED

    def _reserve(self, requests: list[Usage]) -> None:
        """No later run inherits this spend."""


class Purse(_Turnstile):
    """The Meter of a run, or of its measuring `job`. Once it turns a request away, the mission waits."""

    def __init__(self, scribe: Scribe, job: int | None = None) -> None:
        super().__init__(scribe.kb.state.largest_request)
        self._scribe, self._job = scribe, job
        self._reserved = Usage()
        self._idle: threading.Timer | None = None

    def empty(self) -> str | None:
        """Why no more can be spent, and how to change that."""
        return self._used_up(self.used)

    def admit(self, ceiling: Usage) -> None:
        with self._settled:
            try:
                super().admit(ceiling)
            finally:
                if (refusal := self.refusal) and self._scribe.kb.state.status == Status.RUNNING:
                    with suppress(Refused):  # Someone paused it just now.
                        self._scribe.do(WaitFor("budget", refusal))

    def _used_up(self, used: Usage) -> str | None:
        return budget.exhausted(self._scribe.kb.state, self._spoken_for().plus(used, 0), "usd", "tokens")

    def _spoken_for(self) -> Spend:
        """What earlier runs spent, and what other jobs may have: they write only after using a slice."""
        state = self._scribe.kb.state
        spend, own, share = state.spend, state.lease_of(self._job), _share(state)
        for other in (lease for lease in state.leases if lease is not own):
            usd = min(other.reserved_usd, other.used.usd + share * state.limits.usd)
            tokens = min(other.reserved_tokens, other.used.tokens + share * (state.limits.tokens or 0))
            spend = spend.plus(_larger(other.used, Usage(usd=usd, input=int(tokens))), 0)
        return spend

    def _needs_price(self) -> str | None:
        state = self._scribe.kb.state
        return (
            None if state.limits.tokens else f"{UNPRICED} {budget.how_to_raise(state, 'tokens', 20_000_000)}"
        )

    def _reserve(self, requests: list[Usage]) -> None:
        kb, needed, gone = self._scribe.kb, self._exposure(requests), self._spoken_for()
        limits, reserved, share = kb.state.limits, self._reserved, _share(kb.state)
        usd = _slice(needed.usd, self.used.usd, limits.usd, gone.usd, share)
        tokens = (
            _slice(needed.tokens, self.used.tokens, limits.tokens, gone.tokens, share) if limits.tokens else 0
        )
        outgrown = min(needed.usd, usd) > reserved.usd or min(needed.tokens, tokens) > reserved.tokens
        if outgrown or self._is_news():
            self._scribe.do(Reserve(self.used, usd, int(tokens), self._largest, self._job))
            self._reserved = Usage(usd=usd, input=int(tokens))
        if self._idle:
            self._idle.cancel()
        if not requests:
            seconds = IDLE_SECONDS["remote" if self._scribe.store.branch.is_remote else "local"]
            self._idle = threading.Timer(seconds, self._hand_back)
            self._idle.daemon = True
            self._idle.start()

    def _is_news(self) -> bool:
        """Whether this has used a slice that the mission's other jobs do not know of."""
        state = self._scribe.kb.state
        if not state.crew or (lease := state.lease_of(self._job)) is None:
            return False
        unknown, limits, share = self.used - lease.used, state.limits, _share(state)
        return unknown.usd > share * limits.usd or unknown.tokens > share * (limits.tokens or math.inf)

    def _hand_back(self) -> None:
        # If the write fails, or the run has ended, the larger reserve stands and the bound with it.
        with self._settled, suppress(LiminaError):
            if not self._in_flight:
                self._reserved = Usage()
                self._scribe.do(Reserve(self.used, 0, 0, self._largest, self._job))


def _share(state: State) -> float:
    return SLICE / (len(state.crew) + 1)


def _larger(one: Usage, other: Usage) -> Usage:
    return Usage(input=max(one.tokens, other.tokens), usd=max(one.usd, other.usd))


def _slice(needed: float, used: float, limit: float, spent_before: float, share: float) -> float:
    """What is needed and a slice more, within what the budget has left, and never less than was used."""
    return max(used, min(needed + share * limit, limit - spent_before))
