"""Measuring jobs come and go. Each is recorded before it is asked for, and is charged for its time."""

from dataclasses import dataclass
from datetime import datetime

from limina.core.board import BOARD, Hire, board_of, job_lane
from limina.core.operations.runs import close_lease, forfeit_lease
from limina.core.store.transaction import Result, Transaction
from limina.kb.leases import Holder, Lease
from limina.kb.usage import Usage


@dataclass(frozen=True)
class HireJobs:
    count: int

    def apply(self, kb: Transaction) -> Result:
        board = board_of(kb)
        numbers = list(range(board.hired + 1, board.hired + self.count + 1))
        board.hired += self.count
        board.jobs += [Hire(number=number, at=kb.now) for number in numbers]
        kb.write(BOARD, board)
        kb.emit("hired", f"Asked GitHub for {self.count} measuring job{'s' * (self.count > 1)}.")
        return {"jobs": numbers}


@dataclass(frozen=True)
class Arrive:
    """`began` is when its runner took it. A job that nobody waits for, such as a re-run, gets no lease."""

    job: int
    holder: Holder
    began: datetime
    deadline: datetime

    def apply(self, kb: Transaction) -> Result:
        if expected := board_of(kb).job(self.job) is not None and kb.state.lease_of(self.job) is None:
            times = {"taken": min(self.began, kb.now), "last_write": kb.now, "deadline": self.deadline}
            kb.state.crew.append(Lease(epoch=self.job, holder=self.holder, **times))
        return {"expected": expected}


@dataclass(frozen=True)
class Leave:
    """A job signs off, with `failure` if it could not do its work."""

    job: int
    used: Usage
    failure: str | None = None

    def apply(self, kb: Transaction) -> Result:
        if lease := kb.state.lease_of(self.job):
            close_lease(kb, lease, self.used, kb.now)
            _strike_off(kb, self.job, self.failure and f"Measuring job {self.job} gave up: {self.failure}")
        return {}


@dataclass(frozen=True)
class Lose:
    """A job ended without signing off, or never began. `seen` is when it was last known to run."""

    job: int
    why: str
    seen: datetime | None = None

    def apply(self, kb: Transaction) -> Result:
        if lease := kb.state.lease_of(self.job):
            lease.last_write = max(lease.last_write, self.seen or lease.last_write)
            forfeit_lease(kb, lease)
        _strike_off(kb, self.job, f"Measuring job {self.job} was lost: {self.why}")
        return {}


def _strike_off(kb: Transaction, number: int, failure: str | None) -> None:
    board = board_of(kb)
    if (job := board.job(number)) is None:
        return
    board.jobs.remove(job)
    board.release(job_lane(number), lost=bool(failure))
    board.failures += bool(failure) and not job.proven
    kb.write(BOARD, board)
    if failure:
        kb.emit("warning", f"{failure.rstrip('.')}. Its runs are made again elsewhere.")
