"""How long to wait for GitHub after an outage or a rate limit, and when to give up."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import tenacity

from limina.core.github.errors import RateLimited, Unavailable

T = TypeVar("T")
_LONGEST_PAUSE = 60


@dataclass(frozen=True)
class Retries:
    """`patience` is how many seconds one request may wait between its `attempts`, in all."""

    sleep: Callable[[float], None]
    patience: float
    attempts: float

    def of(self, attempt: Callable[[], T]) -> T:
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            wait=_wait,
            stop=self._are_used_up,
            sleep=self.sleep,
            reraise=True,
        )(attempt)

    def _are_used_up(self, state: tenacity.RetryCallState) -> bool:
        return state.attempt_number >= self.attempts or state.idle_for + state.upcoming_sleep > self.patience


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if not isinstance(error, RateLimited):
        return tenacity.wait_exponential_jitter(max=_LONGEST_PAUSE)(state)
    if error.seconds is None:
        return tenacity.wait_exponential(multiplier=60)(state)
    return max(error.seconds, 1)  # A pause of nothing would never use up the patience.
