"""`mission/STATE.md`: where a mission stands, and who is working on it."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from limina.kb.measurement import Preflight
from limina.kb.settings import Budget, EngineName
from limina.kb.usage import Usage

FORMAT_VERSION = 1


class Status(StrEnum):
    CREATED = "CREATED"
    RUNNING = "RUNNING"
    WAITING = "WAITING"
    PAUSED = "PAUSED"
    STOPPED = "STOPPED"
    FAILED = "FAILED"
    COMPLETE = "COMPLETE"
    ARCHIVED = "ARCHIVED"


class Record(BaseModel):
    """A part of the state, changed in place inside a transaction."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Holder(Record):
    """Enough to ask whether a lease's holder still lives: a process, or an Actions run attempt."""

    kind: Literal["process", "actions"]
    place: str
    id: int
    start: float


class Lease(Record):
    """`reserved_*` is what this run may use in all; a lost run is charged that much."""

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


class Lineage(Record):
    """The commits that the work stands on, and their trees with any approved evaluator added.

    `patches` are the files in the kb that, applied to `base` in order, make the champion.
    """

    baseline: str
    base: str
    baseline_tree: str
    base_tree: str
    champion_tree: str
    patches: list[str] = []


class Standing(Record):
    """The goal metric at the baseline and at the champion. `source` is the record that says so."""

    baseline: float
    best: float
    source: str
    gain: float | None = None
    interval: tuple[float, float] | None = None
    target_met: bool = False


class Proposal(Record):
    """Settings and an evaluator that wait for approval. `tree` is base with the evaluator."""

    tree: str
    text: str
    preflight: Preflight


class Win(Record):
    experiment: str
    value: float
    finding: str | None = None
    fate: Literal["open", "merged", "rejected"] = "open"


Wait = Literal["answer", "approval", "budget", "sleep", "retry"]


class State(Record):
    format: int = FORMAT_VERSION
    mission: int
    status: Status = Status.CREATED
    outcome: Literal["target_met", "reported"] | None = None
    waiting_for: Wait | None = None
    wake_at: datetime | None = None
    failures: int = 0
    engine: EngineName | None = None
    unsandboxed: bool = False
    created: datetime
    created_by: str
    started_by: str | None = None
    updated: datetime
    seq: int = 0
    counts: dict[str, int] = {}
    epoch: int = 0
    lease: Lease | None = None
    budget: Budget = Budget()
    ceiling: Budget | None = None
    spend: Spend = Spend()
    largest_request: Usage = Usage()
    lineage: Lineage | None = None
    start_tree: str | None = None
    proposal: int | None = None
    approved_proposal: int | None = None
    standing: Standing | None = None
    timing: bool = False
    recent: list[float] = []
    candidates: int = 0
    holdout_used: int = 0
    wins: list[Win] = []
    measuring: list[str] = []
    pending: list[str] = []
    blocked_hosts: list[str] = []

    @property
    def limits(self) -> Budget:
        """The mission's budget, under the workflow's ceiling."""
        ours, highest = self.budget.model_dump(), self.ceiling.model_dump() if self.ceiling else {}
        given = {key: [v for v in (ours[key], highest.get(key)) if v is not None] for key in ours}
        return Budget(**{key: min(values) for key, values in given.items() if values})

    def spent(self, now: datetime | None = None) -> Spend:
        """The spend so far, with the present run's."""
        if self.lease is None:
            return self.spend
        return self.spend.plus(self.lease.used, self.lease.seconds(now or self.lease.last_write))


class Active(Record):
    """`ACTIVE.md`."""

    objective: str
    next_step: str
    blocker: str | None = None


class Event(Record):
    """One line of the log. `subject` is the id of the note that it is about."""

    seq: int
    at: datetime
    kind: str
    actor: str
    text: str
    subject: str | None = None
