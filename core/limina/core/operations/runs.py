"""The lease: one run at a time works on a mission, and accounts for what it spends."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from limina.core.headway import HEADWAY, Idleness, headway_of
from limina.core.store.command import LeaseLost
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import Refused
from limina.kb.leases import Holder, Lease
from limina.kb.notes import Run
from limina.kb.settings import Budget, EngineName
from limina.kb.usage import Usage

# A lost run is charged for this long after its last write, at most.
TIME_SLICE = timedelta(minutes=10)


class LeaseHeld(Refused):
    pass


@dataclass(frozen=True)
class TakeLease:
    """`dead_epoch` is a lease whose holder the caller found gone. With `engine`, the run gets a note."""

    holder: Holder
    deadline: datetime
    dead_epoch: int | None = None
    engine: EngineName | None = None
    counts_time: bool = True

    def apply(self, kb: Transaction) -> Result:
        state = kb.state
        if lease := state.lease:
            if lease.epoch != self.dead_epoch and lease.deadline > kb.now:
                who = f"{'process' if lease.holder.kind == 'process' else 'Actions run'} {lease.holder.id}"
                raise LeaseHeld(f"Mission {state.mission} is being worked on by {who}.")
            forfeit_lease(kb, lease)
        state.epoch += 1
        times = {"taken": kb.now, "last_write": kb.now, "deadline": self.deadline}
        state.lease = Lease(epoch=state.epoch, holder=self.holder, counts_time=self.counts_time, **times)
        if self.engine:
            model, attempt = kb.mission.settings.model, state.failures + 1
            run = kb.add(
                Run(title=self.engine, engine=self.engine, model=model, attempt=attempt, started=kb.now)
            )
            state.lease.run = run.id
            kb.emit("run_started", f"{run.id} started, with the {self.engine} engine.", run.id)
        return {"epoch": state.epoch, "run": state.lease.run}


@dataclass(frozen=True)
class Configure:
    """What this machine or workflow decides: the engine, the sandbox and the highest budget."""

    engine: EngineName
    unsandboxed: bool = False
    ceiling: Budget | None = None

    def apply(self, kb: Transaction) -> Result:
        kb.state.engine, kb.state.unsandboxed, kb.state.ceiling = self.engine, self.unsandboxed, self.ceiling
        return {}


@dataclass(frozen=True)
class Reserve:
    """Record what the run, or its measuring `job`, has used, and how much it may use before it asks again."""

    used: Usage
    usd: float
    tokens: int
    largest_request: Usage
    job: int | None = None

    def apply(self, kb: Transaction) -> Result:
        lease = lease_held(kb, self.job)
        lease.used, lease.reserved_usd, lease.reserved_tokens = self.used, self.usd, self.tokens
        kb.state.largest_request = self.largest_request
        return {}


@dataclass(frozen=True)
class EndTurn:
    """`usage` is this turn's; `used` is the whole run's. A turn that `worked` ends a row of failures."""

    usage: Usage
    used: Usage
    idleness: Idleness = Idleness.NONE
    worked: bool = True
    model: str | None = None
    resumed: bool | None = None

    def apply(self, kb: Transaction) -> Result:
        lease, headway = lease_held(kb), headway_of(kb)
        lease.used, headway.idle = self.used, headway.idle + self.idleness
        kb.write(HEADWAY, headway)
        if self.worked:
            kb.state.failures = 0
        run = kb.note(lease.run or "", Run)
        run.turns, run.usage, run.model = run.turns + 1, self.used, self.model or run.model
        if self.resumed is not None:
            run.conversation = "resumed" if self.resumed else "fresh"
        run.append("Turns", f"{run.turns}. {_describe(self.usage)}", "\n")
        kb.save(run)
        return {"turns": run.turns}


@dataclass(frozen=True)
class Recover:
    """New evidence ends a row of failures, even in a turn that never ends."""

    def apply(self, kb: Transaction) -> Result:
        kb.state.failures = 0
        return {}


@dataclass(frozen=True)
class Warn:
    """Put on the record what a run had to do without."""

    text: str

    def apply(self, kb: Transaction) -> Result:
        kb.emit("warning", self.text)
        return {}


@dataclass(frozen=True)
class Restart:
    """Ask the present run, if there is one, to hand over to a fresh one."""

    why: str

    def apply(self, kb: Transaction) -> Result:
        if (lease := kb.state.lease) and lease.run:
            lease.restart = True
            kb.emit("restart", self.why)
        return {}


@dataclass(frozen=True)
class ReleaseLease:
    ending: str = ""
    used: Usage | None = None

    def apply(self, kb: Transaction) -> Result:
        lease = lease_held(kb)
        close_lease(kb, lease, self.used or lease.used, kb.now, self.ending)
        return {}


def lease_held(kb: Transaction, job: int | None = None) -> Lease:
    if lease := kb.state.lease_of(job):
        return lease
    if job is None:
        raise Refused("No run holds this mission's lease.")
    raise LeaseLost(f"Measuring job {job} was given up for lost, so it writes nothing more.")


def forfeit_lease(kb: Transaction, lease: Lease) -> None:
    """Nobody knows how much of its reserve a lost run used, so all of it counts."""
    usd, tokens = (
        max(lease.reserved_usd - lease.used.usd, 0),
        max(lease.reserved_tokens - lease.used.tokens, 0),
    )
    ending = f"lost, and forfeited its reserve of ${usd:.2f}" if usd else "lost"
    close_lease(kb, lease, lease.used, min(kb.now, lease.deadline, lease.last_write + TIME_SLICE), ending)
    kb.state.spend.usd += usd
    kb.state.spend.tokens += tokens


def close_lease(kb: Transaction, lease: Lease, used: Usage, ended: datetime, ending: str = "") -> None:
    state = kb.state
    state.spend = state.spend.plus(used, lease.seconds(ended))
    if lease is state.lease:
        state.lease = None
    else:
        state.crew.remove(lease)
    if lease.run:
        run = kb.note(lease.run, Run)
        run.ended, run.ending, run.usage = ended, ending, used
        kb.save(run)
        kb.emit("run_ended", f"{run.id} ended: {ending}.", run.id)


def _describe(usage: Usage) -> str:
    if not usage.requests:
        return "No model request."
    return (
        f"{usage.requests} requests; tokens: {usage.input:,} input, {usage.cached:,} cached, "
        f"{usage.output:,} output ({usage.reasoning:,} reasoning); "
        f"${usage.usd:.4f} ({', '.join(usage.cost_sources)})."
    )
