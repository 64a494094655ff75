"""From what GitHub shows to commands, each keyed by kind and id, so that a repeat changes nothing."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache

from limina.core.findings import findings_branch, has_findings
from limina.core.github.client import GitHubRepository
from limina.core.github.errors import GitHubError
from limina.core.github.models import Account, IssueEvent, LineComment, Pull, Review, Role
from limina.core.github.pulls import notices
from limina.core.github.pulls.authors import is_trusted, turn_away
from limina.core.github.pulls.receipts import LineReceipts, line_comment_key
from limina.core.github.pulls.tying import subject_of
from limina.core.lease import HARNESS
from limina.core.operations.review import Close, Merge
from limina.core.operations.review.pulls import Notice, Reopen, Reviewed, SeePull, Stance
from limina.core.operations.review.settling import Retarget, push_of
from limina.core.store.command import Command, key_path
from limina.core.store.store import Store

_STANCES: dict[str, Stance] = {
    "APPROVED": "approves",
    "CHANGES_REQUESTED": "requests changes",
    "COMMENTED": "comments",
}
IsEditor = Callable[[Account], bool]


class Intake:
    def __init__(self, repository: GitHubRepository, store: Store) -> None:
        self._repository, self._store, self._lock = repository, store, threading.Lock()
        self._read: dict[int, datetime] = {}
        self._default = ""
        self.receipts = LineReceipts(repository, store)

    def take(self) -> None:
        if not has_findings(self._store.read()):
            return
        repository = self._repository
        is_editor = cache(lambda account: repository.role(account) != Role.VIEWER)
        with self._lock:
            pulls = sorted(self._ours(), key=lambda pull: pull.number)
            for pull in pulls:
                # Times are whole seconds, so they are trusted only for pull requests that are long over.
                if (
                    pull is pulls[-1]
                    or pull.state == "open"
                    or self._read.get(pull.number) != pull.updated_at
                ):
                    self._take(pull, is_editor)
                    self._read[pull.number] = pull.updated_at

    def _ours(self) -> Iterator[Pull]:
        """Those that the kb knows or may adopt. A stranger's is closed."""
        repository, kb = self._repository, self._store.read()
        listed = repository.pulls(findings_branch(self._store.mission), state="all")
        if any(pull.base_ref != self._default for pull in listed):  # It may have been renamed.
            self._default = repository.info().default_branch
        for pull in listed:
            if pull.base_ref != self._default and not kb.state.publication.pull(pull.number):
                continue
            if pull.merged_at or is_trusted(repository, kb, pull):
                yield pull
            elif pull.state == "open":
                turn_away(repository, pull)

    def _take(self, pull: Pull, is_editor: IsEditor) -> None:
        # Comments first: a review that is submitted in between is then never missed behind its comments.
        comments = self._repository.line_comments(pull.number)
        retargeted = pull.base_ref != self._default
        commands, accepted = [*(self._retargeting if retargeted else self._sighting)(pull)], []
        for review in self._repository.reviews(pull.number):
            if self._is_new(key := f"pull-review:{review.id}"):
                commands.append(Command(_review(pull, review, is_editor), review.author.login, key))
            for comment in (comment for comment in comments if comment.review_id == review.id):
                if self._is_new(key := line_comment_key(comment)):
                    operation = self._line_comment(pull, review, comment, is_editor)
                    commands.append(Command(operation, comment.author.login, key))
                    accepted += [comment] * bool(operation.stance)
        if not retargeted:
            commands += self._ending(pull, is_editor)
        for outcome in self._store.execute_all(commands) if commands else ():
            outcome.result()
        for comment in accepted:
            with suppress(GitHubError):  # It is only a receipt.
                self._repository.react(comment, "eyes")
        self.receipts.expect(comments)

    def _retargeting(self, pull: Pull) -> Iterator[Command]:
        known = self._store.read().state.publication.pull(pull.number)
        about = pull.number, pull.base_ref, self._default
        if known is None or known.state == "merged":
            return
        if pull.merged_at and self._is_new(key := f"pull-notice:elsewhere:{pull.number}"):
            yield Command(Notice(notices.merged_elsewhere(*about)), HARNESS, key)
        if known.state == "open":
            notice = None if pull.merged_at else notices.retargeted(*about)
            yield Command(Retarget(pull.number, pull.head_sha, notice), HARNESS)

    def _sighting(self, pull: Pull) -> Iterator[Command]:
        kb = self._store.read()
        known = kb.state.publication.pull(pull.number)
        if known and known.state == "closed" and pull.state == "open":
            # With no such event, its base was changed and then changed back.
            if (event := self._last_turn(pull)) is None or event.event == "reopened":
                key = f"pull-reopen:{event.id if event else pull.number}:{pull.updated_at}"
                yield Command(
                    Reopen(pull.number, pull.head_sha), event.actor.login if event else HARNESS, key
                )
        elif known is None or (known.state == "open" and not known.frozen and not push_of(kb, pull.head_sha)):
            yield Command(SeePull(pull.number, pull.head_sha), HARNESS)
        elif known.state == pull.state == "open" and not known.frozen:
            key = f"pull-notice:unmergeable:{pull.head_sha}"
            if self._is_new(key) and self._repository.pull(pull.number).mergeable is False:
                yield Command(Notice(notices.conflict(f"#{pull.number}", self._default)), HARNESS, key)

    def _ending(self, pull: Pull, is_editor: IsEditor) -> Iterator[Command]:
        known = self._store.read().state.publication.pull(pull.number)
        if pull.merged_at and self._is_new(key := f"pull-merge:{pull.number}"):
            # A merge is a fact, whoever made it: a merge queue is a bot.
            merged = self._repository.pull(pull.number)
            if merged.merge_commit_sha:
                actor = merged.merged_by.login if merged.merged_by else "ghost"
                yield Command(Merge(pull.number, merged.head_sha, merged.merge_commit_sha), actor, key)
        elif pull.state == "closed" and not pull.merged_at and (known is None or known.state == "open"):
            event = self._last_turn(pull)
            if event and event.event == "closed":
                close = Close(pull.number, pull.head_sha, is_editor(event.actor))
                yield Command(close, event.actor.login, f"pull-close:{event.id}")

    def _last_turn(self, pull: Pull) -> IssueEvent | None:
        """None if it has been merged since it was listed, which also counts as closing it."""
        events = self._repository.issue_events(pull.number)
        if any(event.event == "merged" for event in events):
            return None
        return next((event for event in reversed(events) if event.event in ("closed", "reopened")), None)

    def _line_comment(
        self, pull: Pull, review: Review, comment: LineComment, is_editor: IsEditor
    ) -> Reviewed:
        if not is_editor(comment.author):
            return Reviewed(pull.number, comment.html_url)
        where = f"`{comment.path}`" + f", line {comment.line}" * bool(comment.line)
        stance: Stance = "requests changes" if review.state == "CHANGES_REQUESTED" else "comments"
        text = f"On {where}, in pull request #{pull.number}:\n\n{comment.body}"
        return Reviewed(pull.number, comment.html_url, stance, text, subject_of(self._store.read(), comment))

    def _is_new(self, key: str) -> bool:
        return self._store.snapshot().read(key_path(key)) is None


def _review(pull: Pull, review: Review, is_editor: IsEditor) -> Reviewed:
    if review.state not in _STANCES or not is_editor(review.author):
        return Reviewed(pull.number, review.html_url)
    stance, body = _STANCES[review.state], review.body.strip()
    said = f"A review of pull request #{pull.number} {stance}"
    text = f"{said}:\n\n{body}" if body else f"{said}." * (stance == "requests changes")
    return Reviewed(pull.number, review.html_url, stance, text)
