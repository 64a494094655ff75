"""What the caller of a run decides."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from limina.kb.settings import Budget

# The kind is an event's, an Activity's, or `progress` for a line that the next one replaces.
Report = Callable[[str, str], None]


@dataclass(frozen=True)
class RunOptions:
    """Setting `stop` makes the run save and end, as it does by itself at `deadline`."""

    environ: Mapping[str, str] = field(repr=False)
    report: Report = lambda kind, text: None
    unsandboxed: bool = False
    ceiling: Budget | None = None
    deadline: datetime | None = None
    stop: threading.Event = field(default_factory=threading.Event)
