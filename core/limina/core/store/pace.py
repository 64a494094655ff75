"""How often a run may push. GitHub advises at most six pushes a minute to one repository."""

import threading
import time
from collections.abc import Callable

PUSHES_PER_MINUTE = 5  # The rest is for bursts, and for the findings branch.
BURST = 40
# Urgent pushes are paid back, but never by a wait of more than a minute.
MOST_OWED = 4
_LOOK_EVERY = 0.1


class Pace:
    """A token bucket. `sharers` is how many missions divide the rate. Once `hurry` is set, nothing waits."""

    def __init__(self, hurry: threading.Event, clock: Callable[[], float] = time.monotonic) -> None:
        self.sharers = 1
        self._hurry, self._clock = hurry, clock
        self._left, self._counted = float(BURST), clock()

    @property
    def has_room(self) -> bool:
        return self._available() >= 1

    def wait(self, excused: Callable[[], bool]) -> None:
        while not self.has_room and not excused() and not self._hurry.wait(_LOOK_EVERY):
            pass

    def spend(self) -> None:
        self._left, self._counted = max(self._available() - 1, -MOST_OWED), self._clock()

    def _available(self) -> float:
        earned = (self._clock() - self._counted) / 60 * PUSHES_PER_MINUTE / self.sharers
        return min(self._left + earned, BURST)
