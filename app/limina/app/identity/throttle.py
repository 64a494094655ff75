"""Slowing down whoever guesses tokens."""

import threading
import time
from collections import deque
from collections.abc import Callable

from cachetools import LRUCache
from starlette.exceptions import HTTPException

WINDOW, PER_CLIENT, OVERALL = 60, 10, 100
_TRUSTED_CLIENTS = 10_000


class Throttle:
    """A client that has signed in before answers only for itself, so that others cannot lock it out."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._failures: deque[tuple[float, str]] = deque()
        self._trusted: LRUCache[str, bool] = LRUCache(_TRUSTED_CLIENTS)

    def check(self, client: str) -> None:
        with self._lock:
            now = self._clock()
            while self._failures and self._failures[0][0] <= now - WINDOW:
                self._failures.popleft()
            own = [at for at, who in self._failures if who == client]
            if len(own) >= PER_CLIENT:
                oldest = own[0]
            elif len(self._failures) >= OVERALL and client not in self._trusted:
                oldest = self._failures[0][0]
            else:
                return
        wait = str(int(oldest + WINDOW - now) + 1)
        raise HTTPException(429, f"Too many failed sign-ins. Try again in {wait} s.", {"Retry-After": wait})

    def failed(self, client: str) -> None:
        with self._lock:
            self._failures.append((self._clock(), client))

    def succeeded(self, client: str) -> None:
        with self._lock:
            self._trusted[client] = True
