"""What the backlogs do: the same sync as a workflow's, and the sweep that finds what no webhook told."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Event

from limina.app.github_app.api import AppApi
from limina.app.github_app.cover import Cover
from limina.app.github_app.events import Repository, Thread, may_command
from limina.app.github_app.folders import Folders
from limina.app.github_app.installations import Installations, NotInstalled, Purpose
from limina.app.github_app.roster import Roster
from limina.app.github_app.set_up import SET_UP_BRANCH, propose_set_up
from limina.core.github.client import GitHubRepository
from limina.core.github.errors import EmptyRepository, NoSuchRepository, NotFound, RateLimited
from limina.core.github.location import WORKFLOW
from limina.core.github.pulls.plan import mission_of
from limina.core.github.site import Site
from limina.core.github.sync.mission import MissionSync
from limina.core.github.sync.waking import next_look
from limina.core.github.sync.watchdog import RECENTLY, candidates, needs_sync
from limina.kb.errors import LiminaError
from limina.kb.leases import Holder

log = logging.getLogger(__name__)
_COMMENT_URL = re.compile(r"/(issues|pull)/(\d+)#")
# After a sync, what is still overdue waits for someone else: a queued job, or a holder of the lease.
_OVERDUE = timedelta(minutes=5)
_CLOCK_SKEW = timedelta(minutes=10)


@dataclass(frozen=True)
class Worker:
    """`later` asks for a sync or a sweep in so many seconds."""

    api: AppApi
    installations: Installations
    folders: Folders
    roster: Roster
    pin: str
    clock: Callable[[], datetime]
    later: Callable[[Thread | Repository, float], None]
    stopping: Event = field(default_factory=Event)

    def sync(self, thread: Thread) -> float | None:
        """Return in how many seconds the mission needs another sync, if nothing happens until then."""
        name = thread.repository
        if self.roster.is_crowded_out(name) and Cover(self.installations, name).since is None:
            return None  # Its workflows hear it, and have rate limits of their own.
        with self._unless_gone(name), self.installations.client(name, Purpose.SYNC) as repository:
            again = self._sync(repository, thread)
            if not self.roster.follows(name) and repository.missions() and self.roster.follow(name):
                self.later(Repository(name), 0)  # for its cover
            return again
        return None

    def sweep(self, name: str) -> None:
        with (
            self.roster.visit(name),
            self._unless_gone(name),
            self.installations.client(name, Purpose.SYNC) as repository,
        ):
            if repository.workflow(WORKFLOW):
                self._catch_up(repository)
            else:
                self._set_up(repository)

    def _set_up(self, repository: GitHubRepository) -> None:
        self.roster.drop(name := repository.name)
        if repository.pulls(SET_UP_BRANCH, state="all") or repository.info().archived:
            return
        with suppress(EmptyRepository):
            tip = repository.default_tip()
            if self.roster.may_set_up(name):
                with self.installations.client(name, Purpose.SET_UP) as writer:
                    propose_set_up(writer, tip, self.pin)
                log.info("Opened the set-up pull request in %s.", name)
                return
        self.roster.set_up_later(name)

    def _sync(self, repository: GitHubRepository, thread: Thread) -> float | None:
        if thread.is_pull:
            if mission := mission_of(repository.pull(thread.number).head_ref):
                self.later(Thread(thread.repository, mission), 0)
            return None
        began, login = self.clock(), self.api.login
        with self._site(repository, thread.number) as site:
            holder = Holder(kind="process", place=login, id=os.getpid(), start=began.timestamp())
            sync = MissionSync(site, thread.number, holder, login)
            try:
                sync.sync()
            except NotFound:
                if sync.store.exists():
                    raise
                return None  # The issue was deleted before it became a mission.
            if not sync.store.exists() or (when := next_look(sync.store.read())) is None:
                return None
        now = self.clock()
        return (_OVERDUE if when < began else max(when - now, timedelta())).total_seconds() + 1

    def _catch_up(self, repository: GitHubRepository) -> None:
        name, began, failed = repository.name, self.clock(), False
        cover = Cover(self.installations, name)
        since = min(cover.since or began - RECENTLY, began) - _CLOCK_SKEW
        missions = candidates(repository, began, since)
        followed = bool(missions or cover.since) and self.roster.follow(name)
        for thread in (threads := self._threads(repository, missions, since)):
            if self.stopping.is_set():
                return
            try:
                again = self._sync(repository, thread)
            except RateLimited:
                raise
            except LiminaError as error:  # One mission's failure stops no other.
                log.warning("%s failed in a sweep: %s", thread, error)
                again, failed = 1, True
            if again is not None:
                self.later(thread, again)
        if failed:
            return
        if threads and not missions:  # One of them may have become the first.
            missions = candidates(repository, began, since)
            followed = bool(missions) and self.roster.follow(name)
        if missions and followed:
            cover.extend(began)
        elif cover.let_go(began):
            self.roster.drop(name)

    def _threads(
        self, repository: GitHubRepository, missions: dict[int, bool], since: datetime
    ) -> list[Thread]:
        """What the watchdog would sync, and whatever people have given a command on."""
        asked = {
            Thread(repository.name, int(place[2]), place[1] == "pull")
            for comment in repository.recent_comments(since)
            if not comment.author.is_bot
            and may_command(comment.body)
            and (place := _COMMENT_URL.search(comment.html_url))
        }
        for number, changed in missions.items():
            if changed or self._needs_sync(repository, number):
                asked.add(Thread(repository.name, number))
        return sorted(asked, key=lambda thread: -thread.number)

    def _needs_sync(self, repository: GitHubRepository, number: int) -> bool:
        with self._site(repository, number) as site:
            try:
                return needs_sync(site.store(number).read(), self.clock())
            except LiminaError:  # Its sync will say why.
                return True

    @contextmanager
    def _site(self, repository: GitHubRepository, number: int) -> Iterator[Site]:
        with self.folders.use(repository.name, number) as folder:
            yield Site(repository, folder, clock=self.clock)

    @contextmanager
    def _unless_gone(self, name: str) -> Iterator[None]:
        try:
            yield
        except (NotInstalled, NoSuchRepository) as error:
            self.folders.forget(name)
            self.roster.drop(name)
            log.info("Dropped %s: %s", name, error)
