"""How the referee talks to whoever called it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from limina.kb.errors import LiminaError
from limina.kb.measurement import Measurement


class Stopped(LiminaError):
    """Measuring cannot go on, through no fault of the candidate's."""


class Observer:
    """Every method may be left as it is. Setting `cancel` ends the command that is running."""

    def __init__(self) -> None:
        self.cancel = threading.Event()

    def progress(self, text: str) -> None:
        """One line on what is happening. It is safe to show to the agent."""

    def save(self, measurement: Measurement) -> None:
        """The record so far, after each pair."""

    def stop_reason(self) -> str | None:
        """Asked before each pair. A reason ends the measurement as INCONCLUSIVE."""
        return None

    @contextmanager
    def quiet(self) -> Iterator[Callable[[], bool]]:
        """Wait until the agent is suspended, and yield a function that tells whether it has stayed so."""
        yield lambda: True

    def blocked(self, hosts: Sequence[str]) -> None:
        """A command tried to reach these hosts, and was refused."""
