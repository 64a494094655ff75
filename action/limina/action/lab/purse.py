"""The hard budget. Money is reserved on the branch before a request may spend it."""

import threading

from limina.action.scribe import Scribe
from limina.core import budget
from limina.core.operations.runs import Reserve
from limina.kb.errors import Refused
from limina.kb.state import State
from limina.kb.usage import CostSource, Usage

# Each reservation takes this share of the budget beyond what is needed now, so that few are written.
SLICE = 0.05


class Purse:
    """The model proxy's Meter. `refusal` is why it last turned a request away."""

    def __init__(self, scribe: Scribe) -> None:
        self.used = Usage()
        self.refusal: str | None = None
        self._scribe, self._settled = scribe, threading.Condition()
        self._in_flight: list[Usage] = []
        self._largest = scribe.kb.state.largest_request

    def empty(self) -> str | None:
        """Why no more can be spent, and how to change that."""
        state = self._scribe.kb.state
        return budget.exhausted(state, state.spend.plus(self.used, 0), "usd", "tokens")

    def admit(self, ceiling: Usage) -> None:
        with self._settled:
            # A request waits while those under way could use up the budget, so only one can cross it.
            self._settled.wait_for(self._room_beside_others)
            self.refusal = self.empty() or self._unpriced(ceiling)
            if self.refusal:
                raise Refused(self.refusal)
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
        """What the run has used if each of `requests` turns out as large as it can."""
        return sum((_larger(request, self._largest) for request in requests), self.used)

    def _room_beside_others(self) -> bool:
        state = self._scribe.kb.state
        worst = state.spend.plus(self._exposure(self._in_flight), 0)
        return not self._in_flight or not budget.exhausted(state, worst, "usd", "tokens")

    def _reserve(self, requests: list[Usage]) -> None:
        state, needed = self._scribe.kb.state, self._exposure(requests)
        limits, lease = state.limits, state.lease
        usd = _slice(needed.usd, self.used.usd, limits.usd, state.spend.usd)
        tokens = (
            _slice(needed.tokens, self.used.tokens, limits.tokens, state.spend.tokens) if limits.tokens else 0
        )
        if (
            lease is None
            or min(needed.usd, usd) > lease.reserved_usd
            or min(needed.tokens, tokens) > lease.reserved_tokens
        ):
            self._scribe.do(Reserve(self.used, usd, int(tokens), self._largest))

    def _unpriced(self, ceiling: Usage) -> str | None:
        state: State = self._scribe.kb.state
        if CostSource.UNPRICED not in ceiling.cost_sources or state.limits.tokens:
            return None
        fix = budget.how_to_raise(state, "tokens", 20_000_000)
        return f"This model has no known price, so the mission needs a `price` or a token budget. {fix}"


def _larger(one: Usage, other: Usage) -> Usage:
    return Usage(input=max(one.tokens, other.tokens), usd=max(one.usd, other.usd))


def _slice(needed: float, used: float, limit: float, spent_before: float) -> float:
    """What is needed and a slice more, within what the budget has left, and never less than was used."""
    return max(used, min(needed + SLICE * limit, limit - spent_before))
