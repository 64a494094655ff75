"""The referee: it measures git trees in the sandbox, and leaves the verdict to `limina.kb.verdict`."""

from limina.action.referee.observer import Observer, Stopped
from limina.action.referee.referee import Measured, Referee

__all__ = ["Measured", "Observer", "Referee", "Stopped"]
