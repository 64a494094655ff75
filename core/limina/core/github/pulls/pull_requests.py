"""The two halves of a sync, for the findings pull request."""

import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from limina.core.code import Code
from limina.core.github.client import GitHubRepository
from limina.core.github.pulls.branch import Overtaken
from limina.core.github.pulls.intake import Intake
from limina.core.github.pulls.plan import is_behind
from limina.core.github.pulls.publishing import Publishing
from limina.core.store.store import Store

# Publishing makes three pushes, two of them to the kb. GitHub advises at most six a minute.
PAUSE = timedelta(seconds=60)


class PullRequests:
    """`code` gives a bare clone of the repository. Only `publish` calls it, and only when it has work."""

    def __init__(self, repository: GitHubRepository, store: Store, code: Callable[[], Code]) -> None:
        self._repository, self._store, self._code = repository, store, code
        self._intake = Intake(repository, store)
        self._publishing = threading.Lock()
        self._not_before: datetime | None = None

    def intake(self) -> None:
        """Record every review, line comment, merge and close. Anyone may call it, at any time."""
        self._intake.take()

    def acknowledge(self) -> None:
        """React to the line comments of the last intake that the agent has had since."""
        self._intake.receipts.send()

    def open_number(self) -> int | None:
        """As of the last intake."""
        pull = self._store.read().state.publication.open
        return pull.number if pull else None

    def is_behind(self) -> bool:
        """Whether `publish` has work. It asks nothing of GitHub."""
        return is_behind(self._store.read())

    def publish(self, epoch: int, *, final: bool) -> None:
        """For the holder of the lease. Only a `final` call does not wait for the pause to pass."""
        with self._publishing:
            now = self._store.clock()
            if (not final and self._not_before and now < self._not_before) or not self.is_behind():
                return
            self._not_before = now + PAUSE
            # An approval, a push or a merge that nobody has recorded yet changes what may be pushed.
            self.intake()
            if self.is_behind():
                with suppress(Overtaken):
                    Publishing(self._repository, self._store, epoch, self.intake).publish(self._code)
