"""`mission/STATE.md`: where a mission stands, and who is working on it."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from limina.kb import layout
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


class Overlay(Record):
    """An evaluator that changed and was approved: `paths` as they are in `commit` with `patches`."""

    commit: str
    patches: list[str] = []
    paths: list[str]


class Lineage(Record):
    """The commits that the work stands on, and their trees with any approved evaluator added.

    `patches` are the files in the kb that, applied to `base` in order, make the champion. `overlays` go
    over the baseline, so that it is measured as the champion is. `unconfirmed` marks a champion that a
    review made, and that has not met the baseline yet.
    """

    baseline: str
    base: str
    baseline_tree: str
    base_tree: str
    champion_tree: str
    patches: list[str] = []
    overlays: list[Overlay] = []
    unconfirmed: bool = False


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


class Carried(Record):
    """A win on a base that has moved: `patch` applies to the tree `onto`."""

    patch: str
    onto: str


class Win(Record):
    """`earlier` are the experiments that measured this change before `experiment` did so again.

    A win that is rejected, but by nobody, no longer applied or no longer won, and went back to the agent.
    """

    experiment: str
    value: float
    finding: str | None = None
    fate: Literal["open", "merged", "rejected"] = "open"
    rejected_by: str | None = None
    earlier: list[str] = []
    carried: Carried | None = None

    @property
    def experiments(self) -> list[str]:
        return [*self.earlier, self.experiment]

    @property
    def name(self) -> str:
        """What a reviewer calls it."""
        return self.finding or self.experiment

    @property
    def patch(self) -> str:
        """The file that stands for it in `Lineage.patches`."""
        return self.carried.patch if self.carried else layout.patch_path(self.experiment)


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


class PullRequest(Record):
    number: int
    state: Literal["open", "merged", "closed"] = "open"
    frozen: Literal["approved", "pushed", "reopened"] | None = None


class Push(Record):
    """One version of the findings branch: each win's commit, and how many findings its report has."""

    commits: dict[str, str] = {}
    findings: int = 0


class Publication(Record):
    """The findings on GitHub. `head` was pushed last, and `shown` is a digest of what was published last.

    `reported` is how many findings the pull requests that were merged or closed had.
    """

    head: str | None = None
    shown: str | None = None
    reported: int | None = None
    pulls: list[PullRequest] = []

    @property
    def open(self) -> PullRequest | None:
        return next((pull for pull in reversed(self.pulls) if pull.state == "open"), None)

    def pull(self, number: int) -> PullRequest | None:
        return next((pull for pull in self.pulls if pull.number == number), None)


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
