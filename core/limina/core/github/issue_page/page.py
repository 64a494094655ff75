"""Making a mission's issue agree with its kb."""

import threading
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import GitHubError, Locked, NotFound, Uncertain
from limina.core.github.issue_page.labels import STATUS_LABELS
from limina.core.github.issue_page.markers import Posted, find_posted, marked, unmarked
from limina.core.github.issue_page.pace import Pace
from limina.core.github.models import ACTIONS_BOT, Comment, Issue
from limina.core.github.sync.record import apps_of
from limina.core.store.store import Store
from limina.core.views.announcements import announcement, is_announced
from limina.core.views.status import status_comment, without_clock
from limina.kb.reader import Kb
from limina.kb.state import Event

# A look finds a deleted status comment. While the issue is unchanged it is free of the hourly limit.
BETWEEN_LOOKS = timedelta(minutes=5)
AFTER_AN_ERROR = timedelta(seconds=20)
# With fewer requests left in the hour, routine edits make way for steering.
SCARCE_REQUESTS = 200
UNCERTAIN_RETRIES = 3
_OUR_LABELS = {label.name for label in STATUS_LABELS.values()}


class IssuePage:
    """Limina posts as `bots` and as the Apps on record. A marker in anyone else's comment means nothing."""

    def __init__(
        self, repository: GitHubRepository, store: Store, bots: Collection[str] = (ACTIONS_BOT,)
    ) -> None:
        self._repository, self._store, self._bots = repository, store, frozenset(bots)
        self._lock, self._pace = threading.Lock(), Pace(store.clock())
        self._next_look = self._next_try = store.clock()
        self._posted = Posted()
        self._labels: set[str] = set()
        self._epoch: int | None = None
        self._published: Kb | None = None
        self._waiting_edit: Kb | None = None
        self._locked = False
        self._known_until: int | None = None  # the last epoch of the lease whose posts we know

    def assume(self, kb: Kb, comments: list[Comment], issue: Issue) -> None:
        """What was read after `kb`. Only a holder of the lease posts, so it holds until another has."""
        with self._lock:
            self._see(kb, comments, issue)
            self._known_until = None if kb.state.lease else kb.state.epoch

    def is_behind(self) -> bool:
        """Whether `publish` has work. It needs no lease, and only reads the issue and its comments."""
        with self._lock:
            if (kb := self._store.read()).state.epoch != self._known_until:
                self._look(kb)
            status, wanted = self._posted.status, status_comment(kb, self._repository.web_url)
            current = status and without_clock(unmarked(status.body)) == without_clock(wanted)
            unposted = not self._locked and (status is None or self._news(kb))
            return bool((status and not current) or unposted or self._posted.extra or self._mislabelled(kb))

    def publish(self, epoch: int, *, final: bool) -> None:
        """Does nothing unless `epoch` holds the lease. What it puts off or fails at, a later call does."""
        with self._lock:
            kb, now = self._store.read(), self._store.clock()
            if kb.state.lease is None or kb.state.lease.epoch != epoch:
                return
            look = final or epoch != self._epoch or now >= self._next_look
            idle = kb is self._published or (kb is self._waiting_edit and not self._may_edit())
            if not final and (now < self._next_try or (idle and not look) or not self._pace.allows(now)):
                return
            known, self._known_until = self._known_until == epoch - 1 and final, None
            try:
                self._persist(kb, look, final, known)
            except GitHubError:
                self._epoch, self._next_try = None, self._store.clock() + AFTER_AN_ERROR
                raise
            self._epoch, self._known_until = epoch, epoch if known else None

    def _persist(self, kb: Kb, look: bool, final: bool, known: bool) -> None:
        for _ in range(UNCERTAIN_RETRIES):
            with suppress(Uncertain):
                return self._catch_up(kb, look, final, known)
            look, known = True, False
        return self._catch_up(kb, look, final, known)

    def _catch_up(self, kb: Kb, look: bool, final: bool, known: bool) -> None:
        self._published = self._waiting_edit = None
        if not known and (look or (self._news(kb) and not self._locked)):
            self._look(kb)
        while self._posted.extra:
            self._repository.delete_comment(self._posted.extra.pop().id)
        urgent = final or self._mislabelled(kb)
        try:
            if (look or not self._locked) and not self._announce(kb, final):
                return
        except Locked:  # New comments wait for a look that finds it unlocked.
            self._locked = True
        self._label(kb)
        with suppress(Locked):
            if self._posted.status and not self._edit_status(kb, self._posted.status, urgent):
                self._waiting_edit = kb
                return
        self._published = kb

    def _announce(self, kb: Kb, final: bool) -> bool:
        """False if some comments have to wait."""
        self._locked = False
        if self._posted.status is None:
            self._posted.status = self._create(self._status(kb))
        for event in self._news(kb):
            if not (final or self._pace.allows(self._store.clock())):
                return False
            self._create(marked("event", event, announcement(kb, self._repository.web_url, event)))
            self._posted.announced = event
        return True

    def _look(self, kb: Kb) -> None:
        number = self._store.mission
        self._see(kb, self._repository.comments(number), self._repository.issue(number))

    def _see(self, kb: Kb, comments: list[Comment], issue: Issue) -> None:
        known = self._posted.announced
        self._posted = find_posted(comments, self._bots | apps_of(kb), kb)
        self._posted.announced = max(
            known, self._posted.announced, key=lambda event: event.seq if event else 0
        )
        self._labels = {name.lower() for name in issue.labels} & _OUR_LABELS
        self._next_look, self._published = self._store.clock() + BETWEEN_LOOKS, None

    def _news(self, kb: Kb) -> list[Event]:
        last = self._posted.announced
        return list(filter(is_announced, kb.events(last.seq if last else 0)))

    def _status(self, kb: Kb) -> str:
        return marked("status", self._posted.announced, status_comment(kb, self._repository.web_url))

    def _create(self, body: str) -> Comment:
        self._spend()
        return self._repository.create_comment(self._store.mission, body)

    def _edit_status(self, kb: Kb, comment: Comment, urgent: bool) -> bool:
        """False if the edit has to wait."""
        if not (urgent or self._may_edit()):
            return False
        body = self._status(kb)
        if without_clock(comment.body) == without_clock(body) and (not urgent or comment.body == body):
            return True
        self._spend()
        try:
            self._posted.status = self._repository.update_comment(comment.id, body)
        except NotFound:
            self._posted.status = self._create(body)
        return True

    def _may_edit(self) -> bool:
        remaining = self._repository.requests_remaining
        scarce = remaining is not None and remaining < SCARCE_REQUESTS
        return not scarce and self._pace.allows(self._store.clock(), routine=True)

    def _mislabelled(self, kb: Kb) -> bool:
        return self._labels != {STATUS_LABELS[kb.state.status].name}

    def _label(self, kb: Kb) -> None:
        wanted, number = STATUS_LABELS[kb.state.status], self._store.mission
        if wanted.name not in self._labels:
            if wanted.name not in map(str.lower, self._repository.labels()):
                self._spend()
                self._repository.ensure_label(*wanted)
            self._spend()
            self._repository.add_labels(number, [wanted.name])
        for name in sorted(self._labels - {wanted.name}):
            self._spend()
            self._repository.remove_label(number, name)
        self._labels = {wanted.name}

    def _spend(self) -> None:
        self._pace.spend(self._store.clock())
