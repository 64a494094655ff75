"""Keeping as many measuring jobs as there is work for, and noticing those that are gone."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Protocol

from limina.action.crew.lookout import Lookout
from limina.action.scribe import Scribe
from limina.core.board import Board, Hire
from limina.core.operations.crew import HireJobs, Lose
from limina.core.operations.runs import Warn
from limina.kb.errors import LiminaError
from limina.kb.forecast import forecast
from limina.kb.state import Status

SECONDS_BETWEEN_ROLL_CALLS = 5
MOST_FAILURES = 3
GAVE_UP = f"{MOST_FAILURES} measuring jobs in a row failed, so this run goes on with the runners that it has."
# GitHub lists a run within seconds of its dispatch, even one that waits for a runner.
LISTED_WITHIN = timedelta(minutes=5)


class Recruiter(Protocol):
    def ask_for(self, job: int) -> None: ...

    def endings(self, jobs: Sequence[Hire]) -> dict[int, str | None]:
        """How each of these that can be found has ended, with None for one that has not."""


class Hiring:
    def __init__(self, scribe: Scribe, lookout: Lookout, recruiter: Recruiter) -> None:
        self._scribe, self._lookout, self._recruiter = scribe, lookout, recruiter
        self._called_at, self._seen = 0.0, dict[int, datetime]()
        self._failures = lookout.board.failures  # Each run tries afresh.
        self._gave_up = False
        self._staffed: Board | None = None

    def tick(self) -> None:
        if self._lookout.board.jobs:
            self._lookout.look()
            if time.monotonic() - self._called_at > SECONDS_BETWEEN_ROLL_CALLS:
                self.call_the_roll()
        board = self._lookout.board
        if (
            board is not self._staffed
            and not self._gave_up
            and self._scribe.kb.state.status == Status.RUNNING
        ):
            self._staff(board)
            self._staffed = board

    def call_the_roll(self) -> None:
        jobs, now = self._lookout.board.jobs, self._scribe.store.clock()
        self._called_at, endings = time.monotonic(), self._recruiter.endings(jobs) if jobs else {}
        for job in jobs:
            unlisted = "GitHub has no such run" if now - job.at > LISTED_WITHIN else None
            if why := endings.get(job.number, unlisted):
                self._scribe.do(Lose(job.number, why, self._seen.pop(job.number, None)))
            else:
                self._seen[job.number] = now

    def _staff(self, board: Board) -> None:
        self._failures = min(self._failures, board.failures)
        if board.failures - self._failures >= MOST_FAILURES:
            self._gave_up = True
            self._scribe.do(Warn(GAVE_UP))
            return
        orders = sum(len(forecast(sheet)) for sheet in board.sheets.values())
        lanes = min(self._scribe.kb.mission.settings.parallel, orders)
        if (missing := lanes - 1 - len(board.jobs)) > 0:
            for job in self._scribe.do(HireJobs(missing))["jobs"]:
                try:
                    self._recruiter.ask_for(job)
                except LiminaError as error:
                    self._scribe.do(Lose(job, str(error)))
