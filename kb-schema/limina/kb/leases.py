"""Who is working on a mission, and what its runs have spent."""

from datetime import datetime, timedelta
from typing import Literal

from limina.kb.record import Record
from limina.kb.usage import Usage


class Holder(Record):
    """Enough to ask whether a lease's holder still lives: a process, or an Actions run attempt."""

    kind: Literal["process", "actions"]
    place: str
    id: int
    start: float


class Lease(Record):
    """`reserved_*` is what this run may use in all; a lost run is charged that much.

    A measuring job holds one too, with its number as `epoch`. It accounts for the job, and grants nothing.
    """

    epoch: int
    holder: Holder
    taken: datetime
    last_write: datetime
    deadline: datetime
    run: str | None = None
    counts_time: bool = True
    restart: bool = False
    used: Usage = Usage()
    reserved_usd: float = 0
    reserved_tokens: int = 0

    def seconds(self, until: datetime) -> float:
        return max(until - self.taken, timedelta()).total_seconds() if self.counts_time else 0


class Spend(Record):
    """`usd` and `tokens` include what lost runs forfeited; `usage` is only what was counted."""

    usd: float = 0
    tokens: int = 0
    seconds: float = 0
    experiments: int = 0
    usage: Usage = Usage()

    def plus(self, used: Usage, seconds: float) -> "Spend":
        sums = {"usd": self.usd + used.usd, "tokens": self.tokens + used.tokens, "usage": self.usage + used}
        return self.model_copy(update=sums | {"seconds": self.seconds + seconds})
