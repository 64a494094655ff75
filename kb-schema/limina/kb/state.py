"""`mission/STATE.md`: where a mission stands, and who is working on it."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from limina.kb.leases import Lease, Spend
from limina.kb.lineage import Lineage, Standing, Win
from limina.kb.measurement import Preflight
from limina.kb.publication import Publication
from limina.kb.record import Record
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


class Proposal(Record):
    """Settings and an evaluator that wait for approval. `tree` is base with the evaluator."""

    tree: str
    text: str
    preflight: Preflight


Wait = Literal["answer", "approval", "budget", "sleep", "retry"]
Outcome = Literal["target_met", "reported"]


class Rest(Record):
    """Where a mission stood, at event `seq`, before it was woken only for chores.

    Without `rebuild` it was woken only to verify, and its champion is left as it is.
    """

    seq: int
    rebuild: bool = False
    outcome: Outcome | None = None
    waiting_for: Wait | None = None
    wake_at: datetime | None = None
    blocker: str | None = None


class Chores(Record):
    """What reviews have left for a run to do before the agent's next turn.

    `base` is the commit to move to, and `asked` the count of guidance when a person was asked about its
    evaluator. `again` are experiments whose change must duel again, the first of them as `attempt`.
    `held` is guidance that waits until the agent works anyway. `verified` counts the verifications done.
    """

    base: str | None = None
    asked: int | None = None
    again: list[str] = []
    attempt: str | None = None
    verify: list[str] = []
    verified: int = 0
    held: list[str] = []
    rest: Rest | None = None

    @property
    def champion_is_outdated(self) -> bool:
        return bool(self.base or self.again)


class State(Record):
    format: int = FORMAT_VERSION
    mission: int
    status: Status = Status.CREATED
    outcome: Outcome | None = None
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
    crew: list[Lease] = []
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
    chores: Chores = Chores()
    publication: Publication = Publication()
    measuring: list[str] = []
    pending: list[str] = []
    blocked_hosts: list[str] = []

    @property
    def limits(self) -> Budget:
        """The mission's budget, under the workflow's ceiling."""
        ours, highest = self.budget.model_dump(), self.ceiling.model_dump() if self.ceiling else {}
        given = {key: [v for v in (ours[key], highest.get(key)) if v is not None] for key in ours}
        return Budget(**{key: min(values) for key, values in given.items() if values})

    @property
    def open_wins(self) -> list[Win]:
        """The wins in the champion that nobody has merged, in order."""
        patches = self.lineage.patches if self.lineage else []
        return [win for win in self.wins if win.fate == "open" and win.patch in patches]

    def win_of(self, experiment: str) -> Win | None:
        return next((win for win in self.wins if experiment in win.experiments), None)

    def spent(self, now: datetime | None = None) -> Spend:
        """The spend so far, with that of the present run and its measuring jobs."""
        # With no run, a job that is still listed was lost, and its time ends at its last write.
        spend, now = self.spend, now if self.lease else None
        for lease in self.leases:
            spend = spend.plus(lease.used, lease.seconds(min(now or lease.last_write, lease.deadline)))
        return spend

    @property
    def leases(self) -> list[Lease]:
        return [self.lease, *self.crew] if self.lease else self.crew

    def lease_of(self, job: int | None) -> Lease | None:
        """That measuring job's, or the run's own."""
        return self.lease if job is None else next((each for each in self.crew if each.epoch == job), None)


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
