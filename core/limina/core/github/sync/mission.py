"""`sync`: the one way that a workflow, a running job or an App makes GitHub and a mission agree."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from limina.core.git import GitError
from limina.core.github.errors import NotFound
from limina.core.github.issue_page import IssuePage
from limina.core.github.location import WATCHDOG
from limina.core.github.marked_comments import with_marker
from limina.core.github.models import Comment, Issue
from limina.core.github.pulls import PullRequests
from limina.core.github.pulls.plan import awaits_review
from limina.core.github.site import Site
from limina.core.github.sync.conversation import LABEL
from limina.core.github.sync.hearing import Close, Hear
from limina.core.github.sync.intake import Intake
from limina.core.github.sync.loss import ANSWERED, UNANSWERED, BranchLost
from limina.core.github.sync.receipts import Receipts, answer_outside_a_mission
from limina.core.github.sync.record import Introduce, apps_of, ledger_of
from limina.core.github.sync.schedule import ensure_job, settle_attempt
from limina.core.github.sync.trouble import telling_trouble
from limina.core.lease import HARNESS, lease_for
from limina.core.operations.runs import LeaseHeld, ReleaseLease, TakeLease
from limina.core.store.command import Command
from limina.kb.leases import Holder
from limina.kb.reader import Kb
from limina.kb.state import Status

SHORT_LEASE = timedelta(minutes=15)
# Nobody can tell that an App has died, and a job would wait out its lease on a runner.
APP_LEASE = timedelta(minutes=2)
# Whatever a person does starts a job, so the watchdog is only a net, and each of its ticks costs a minute.
WATCHED_FOR = timedelta(days=7)
_ROUNDS = 5
_PAUSES_AFTER_A_403 = (1, 4, 15)
_LATEST_EVENTS = 100


def is_watched(kb: Kb, now: datetime) -> bool:
    state = kb.state
    if state.status == Status.RUNNING or state.wake_at or state.lease or ledger_of(kb).attempt:
        return True
    if state.status != Status.WAITING and not awaits_review(kb):
        return False
    # What strangers write is recorded too, and must not keep the watchdog on.
    latest = kb.events(state.seq - _LATEST_EVENTS)
    return any(now - event.at < WATCHED_FOR for event in latest if event.kind != "ignored")


class MissionSync:
    """`app` is the App's login, if the token is one's. Only a job pushes findings, so it asks for one."""

    def __init__(self, site: Site, number: int, holder: Holder, app: str | None = None) -> None:
        self.site, self.repository, self.number = site, site.repository, number
        self.store = site.store(number)
        self._holder, self._app = holder, app
        self._receipts = Receipts(site.repository)
        self._comments: list[Comment] = []
        self.comments_seen = 0  # on the issue itself, by the last intake
        self.halted = False  # whether the last sync found the branch deleted or rewound

    @cached_property
    def page(self) -> IssuePage:
        return IssuePage(self.repository, self.store)

    @cached_property
    def pulls(self) -> PullRequests:
        return PullRequests(self.repository, self.store, self.site.code_to_publish)

    def sync(self) -> None:
        """Safe to call at any time, any number of times, and beside other syncs."""
        self.halted = False
        try:
            with telling_trouble(self.site, self.number):
                self._sync_despite_bare_refusals()
        except BranchLost:
            self.halted = True

    def _sync_despite_bare_refusals(self) -> None:
        """Git hides why a push got a 403, so only trying again tells a rate limit from a lasting refusal."""
        for seconds in _PAUSES_AFTER_A_403:
            try:
                return self._sync()
            except GitError as error:
                if "RPC failed; HTTP 403" not in str(error):
                    raise
            self.repository.sleep(seconds)
        return self._sync()

    def _sync(self) -> None:
        self.store.refresh()
        before = self.store.read() if self.store.exists() else None
        try:
            issue = self.repository.issue(self.number)
        except NotFound:
            if not self.store.exists():
                raise
            self.store.execute(Hear("deleted", (Close(),)).command(HARNESS))
            return
        intake = Intake(self.repository, self.store, issue)
        intake.require_branch()
        if before:
            self.page.assume(before, intake.conversation.comments, issue)
        if self.store.exists():
            # First, so that `/limina resume` after a cancel comes after the pause.
            settle_attempt(self.repository, self.store)
            self.pulls.intake()
        self._record(intake)
        if not self.store.exists():
            answer_outside_a_mission(intake.conversation)
            return
        # The net goes up first: it finishes whatever this sync fails at.
        self._watch()
        try:
            self._mark_losses_answered()
            self.acknowledge()
            if LABEL not in issue.labels and self.store.read().state.status != Status.ARCHIVED:
                self.repository.add_labels(self.number, [LABEL])
            self._publish_while_idle()
        finally:
            # After publishing, so that the job does not have to wait for this sync's lease.
            ensure_job(self.repository, self.store, even_at_rest=bool(self._app) and self.pulls.is_behind())
        self._publish_while_idle()
        self._watch()

    def intake(self, issue: Issue, *, strangers: bool = True) -> None:
        self._record(Intake(self.repository, self.store, issue), strangers=strangers)

    def _record(self, intake: Intake, *, strangers: bool = True) -> None:
        intake.record(strangers=strangers)
        on_the_issue = intake.conversation.comments
        self._comments, self.comments_seen = on_the_issue + intake.on_pulls, len(on_the_issue)

    def _mark_losses_answered(self) -> None:
        """The issue must know it too, or the same answer would undo the branch's next loss."""
        for notice in with_marker(self._comments, UNANSWERED):
            if notice.id <= ledger_of(self.store.read()).answered_loss:
                self.repository.update_comment(notice.id, notice.body.replace(UNANSWERED, ANSWERED, 1))

    def acknowledge(self) -> None:
        self._receipts.send(self.store.read(), self._comments)
        self.pulls.acknowledge()

    def publish(self, epoch: int, *, final: bool) -> None:
        if self._app and self._app not in apps_of(self.store.read()):
            self.store.execute(Command(Introduce(self._app), HARNESS, epoch=epoch))
        try:
            if not self._app:
                self.pulls.publish(epoch, final=final)
        finally:
            self.page.publish(epoch, final=final)

    def _publish_while_idle(self) -> None:
        """Whoever holds the lease looks again after releasing it, so a sync that finds it held may leave."""
        store = self.store
        for _ in range(_ROUNDS):
            if (lease := store.read().state.lease) and lease.deadline > store.clock():
                if self.site.is_alive(lease.holder):
                    return
            elif not (lease or self.page.is_behind() or (not self._app and self.pulls.is_behind())):
                return
            try:
                deadline = store.clock() + (APP_LEASE if self._app else SHORT_LEASE)
                wish = TakeLease(self._holder, deadline, counts_time=False)
                epoch = lease_for(store, wish, self.site.is_alive)
            except LeaseHeld:
                return
            try:
                self.publish(epoch, final=True)
            finally:
                store.execute(Command(ReleaseLease(), HARNESS, epoch=epoch))

    def _watch(self) -> None:
        if is_watched(self.store.read(), self.store.clock()):
            with suppress(NotFound):  # a team may do without the watchdog
                self.repository.set_workflow_enabled(WATCHDOG, True)
