"""Sync while a job runs: it asks GitHub often, in ways that are free for as long as nothing changes."""

import threading
import time
from collections.abc import Callable

from limina.core.github.issue_page import STATUS_LABELS
from limina.core.github.models import Issue
from limina.core.github.sync.mission import MissionSync
from limina.core.store.pace import Pace
from limina.kb.state import Status

POLL_SECONDS, PULL_SECONDS, SWEEP_SECONDS, CENSUS_SECONDS = 1, 5, 60, 300
# Free requests still count toward 900 a minute, for all of a repository's jobs. More missions poll slower.
MISSIONS_AT_FULL_SPEED = 8


class LiveSync:
    """It polls the mission's own issue: in a busy repository, any list of issues changes all the time."""

    def __init__(self, sync: MissionSync, pace: Pace, clock: Callable[[], float] = time.monotonic) -> None:
        self._sync, self._pace, self._clock = sync, pace, clock
        self._next: dict[float, float] = {}
        self._seen: dict[int, Issue] = {}
        self._look_again = False
        self._publishing = threading.Lock()

    def intake(self) -> None:
        if not self._is_time(POLL_SECONDS):
            return
        sync, repository = self._sync, self._sync.repository
        if sweep := self._is_time(SWEEP_SECONDS):
            sync.store.refresh()
        threads = {sync.number: repository.issue(sync.number)}
        if (pull := sync.pulls.open_number()) and self._is_time(PULL_SECONDS):
            threads[pull] = repository.issue(pull)
        changed = {number for number, thread in threads.items() if thread != self._seen.get(number)}
        if changed or sweep or self._look_again:
            sync.intake(issue := threads[sync.number], strangers=sweep)
            # The list of comments can lag behind the issue's count of them.
            self._look_again = bool(changed) and sync.comments_seen < issue.comments
        if changed - {sync.number} or sweep:
            sync.pulls.intake()
        self._seen |= threads

    def publish(self, epoch: int, *, final: bool) -> None:
        """Reactions are sent from here, so that a wait for GitHub's limit on writes holds up no steering."""
        with self._publishing:
            try:
                self._sync.acknowledge()
            finally:
                self._sync.publish(epoch, final=final)
            if not final and self._is_time(CENSUS_SECONDS):
                running = self._sync.repository.issues(label=STATUS_LABELS[Status.RUNNING].name)
                self._pace.sharers = max(len(running), 1)

    def _is_time(self, every: float) -> bool:
        if (now := self._clock()) < self._next.get(every, now):
            return False
        self._next[every] = now + every * max(self._pace.sharers / MISSIONS_AT_FULL_SPEED, 1)
        return True
