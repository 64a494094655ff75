"""How often one mission may write. GitHub allows a repository's jobs 80 writes a minute and 500 an hour."""

from datetime import datetime

BURST = 30
SECONDS_PER_WRITE = 30
# Routine edits of the status comment leave this many writes for what people wait for.
RESERVE = 20
SECONDS_BETWEEN_EDITS = 5


class Pace:
    """A token bucket: at most 150 writes in the first hour, and 120 in each one after."""

    def __init__(self, now: datetime) -> None:
        self._left, self._last_write = float(BURST), now

    def allows(self, now: datetime, *, routine: bool = False) -> bool:
        if routine and self._since(now) < SECONDS_BETWEEN_EDITS:
            return False
        return self._available(now) >= (RESERVE if routine else 0) + 1

    def spend(self, now: datetime) -> None:
        self._left, self._last_write = self._available(now) - 1, now

    def _since(self, now: datetime) -> float:
        return max((now - self._last_write).total_seconds(), 0)

    def _available(self, now: datetime) -> float:
        return min(self._left + self._since(now) / SECONDS_PER_WRITE, BURST)
