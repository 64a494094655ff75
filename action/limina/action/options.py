"""What the caller of a run decides."""

import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from limina.core.operations.control import RETRY_SECONDS
from limina.kb.errors import BadInput
from limina.kb.settings import Budget

if TYPE_CHECKING:
    from limina.action.crew.hiring import Recruiter

RETRY_VARIABLE = "LIMINA_RETRY_SECONDS"
MOST_RETRIES = 20

# The kind is an event's, an Activity's, or `progress` for a line that the next one replaces.
Report = Callable[[str, str], None]


@dataclass(frozen=True)
class RunOptions:
    """Setting `stop` makes the run save and end, as it does by itself at `deadline`.

    Only a run with a `recruiter` can measure on other runners.
    """

    environ: Mapping[str, str] = field(repr=False)
    report: Report = lambda kind, text: None
    unsandboxed: bool = False
    ceiling: Budget | None = None
    deadline: datetime | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    retry_seconds: tuple[float, ...] | None = None
    recruiter: "Recruiter | None" = None

    def retry_delays(self) -> tuple[float, ...]:
        """The wait before each further attempt: `retry_seconds`, else the variable's, else the usual."""
        if self.retry_seconds is not None:
            return self.retry_seconds
        words = self.environ.get(RETRY_VARIABLE, "").replace(",", " ").split()
        if len(words) > MOST_RETRIES or not all(re.fullmatch(r"\d{1,6}(\.\d+)?", word) for word in words):
            raise BadInput(
                f"{RETRY_VARIABLE} must be at most {MOST_RETRIES} numbers of seconds, such as `30,120,600`."
            )
        return tuple(map(float, words)) or RETRY_SECONDS
