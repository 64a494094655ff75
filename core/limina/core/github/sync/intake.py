"""Intake: everything that people did on a mission's issue becomes a record on its branch, once, in order."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache, cached_property, partial
from itertools import islice

from limina.core.github.client import GitHubRepository
from limina.core.github.models import Comment, Edit, Issue, IssueEvent, Role
from limina.core.github.sync import notices
from limina.core.github.sync.commands import Said, mistake, operations
from limina.core.github.sync.hearing import Close, Hear, Refuse
from limina.core.github.sync.issue_text import IssueText, is_form
from limina.core.github.sync.loss import AcceptLoss, BranchLost, Loss, find_loss
from limina.core.github.sync.reading import read_comment
from limina.core.github.sync.record import Position, disposition_of, ledger_of
from limina.core.github.sync.starting import Check, Found, NoticeEdit, Start
from limina.core.lease import HARNESS
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.core.store.transaction import Operation
from limina.kb.errors import Refused

LABEL = "limina"
# Each new author costs a request. A flood is recorded in parts, so that a rate limit loses no progress.
DEEDS_PER_PUSH = 100


def comment_name(comment: Comment) -> str:
    return f"comment-{comment.id}"


def _position(deed: Comment | IssueEvent) -> Position:
    if isinstance(deed, Comment):
        return deed.created_at, 1, deed.id
    return deed.created_at, 2 if deed.event == "closed" else 0, deed.id


@dataclass
class Intake:
    """One look at an issue, and at the conversations of its pull requests."""

    repository: GitHubRepository
    store: Store
    issue: Issue
    comments: list[Comment] = field(init=False)

    def __post_init__(self) -> None:
        if self.issue.is_pull:
            raise Refused(f"#{self.issue.number} is a pull request. A mission is an issue.")
        self.role = cache(self.repository.role)
        self.comments = self.repository.comments(self.issue.number)
        self._events = self.repository.issue_events(self.issue.number)
        self.on_the_issue = list(self.comments)

    def record(self, *, strangers: bool = True) -> None:
        """Without `strangers`, what is ignored waits to share a push with something that is not."""
        store = self.store
        self.require_branch()
        if store.exists():
            since, commands = ledger_of(store.read()).since, []
            self._add_pull_conversations()
        elif founder := self._founder():
            since, commands = founder[0], self._founding(*founder)
        else:
            return
        news = self._news(since)
        while len(heard := list(islice(news, DEEDS_PER_PUSH))) == DEEDS_PER_PUSH:
            self._execute(commands + [hear.command(author) for author, hear in heard])
            commands = []
        if strangers or commands or any(hear.operations for _, hear in heard):
            commands += [hear.command(author) for author, hear in heard]
        self._execute(commands)
        kb = store.read()
        edit = NoticeEdit(IssueText(self.issue.title, self.issue.body, self.issue.updated_at))
        if edit.matters(kb.state.status, kb.state.lineage is not None, ledger_of(kb)):
            store.execute(Command(edit, HARNESS))

    def require_branch(self) -> None:
        """Raises BranchLost if it was deleted or rewound, unless an editor has since said to go on."""
        if self._loss() is None:
            return
        self.store.refresh()  # The comments may only be newer than our copy.
        if (loss := self._loss()) is None:
            return
        later = [comment for comment in self.on_the_issue if loss.notice and comment.id > loss.notice.id]
        answers = (c for c in later if starts(c, "resume") and self.role(c.author) != Role.VIEWER)
        if loss.notice is None or (answer := next(answers, None)) is None:
            raise BranchLost(notices.lost(self.store.branch.name))
        since, login = _position(loss.notice), answer.author.login
        accept = Command(AcceptLoss(loss.stamps, loss.notice.id, since), login, f"github:loss-{answer.id}")
        anew = [] if self.store.exists() else [self._found(self._text(answer.created_at), since, login)]
        self._execute([*anew, accept])

    def _loss(self) -> Loss | None:
        return find_loss(self.on_the_issue, self.store.read() if self.store.exists() else None)

    def start(self, name: str, actor: str, engine: str | None = None, *, vouched: bool = False) -> None:
        """Start the mission for a dispatch. With `vouched`, the dispatch itself supplied the text."""
        self.record()
        text = replace(self._text(None), engine=engine)
        text = replace(text, doubt=None) if vouched else text
        latest = max(map(_position, self._deeds()), default=(self.issue.created_at, 0, 0))
        since = (self.issue.created_at, 0, 0) if vouched else (latest[0], latest[1], latest[2] + 1)
        self._execute([self._found(text, since, actor), Hear(name, (Start(text),)).command(actor)])

    def _text(self, started: datetime | None) -> IssueText:
        """The text as it is now, for a start command of that time."""
        issue, edit = self.issue, self._last_edit
        writers = [issue.author, *([edit.by] if edit else [])]
        changes = [event.created_at for event in self._events if event.event == "renamed"]
        doubt = None
        if any(self.role(writer) == Role.VIEWER for writer in writers):
            doubt = notices.NOT_BY_AN_EDITOR
        elif started and any(at > started for at in [*changes, *([edit.at] if edit else [])]):
            doubt = notices.CHANGED
        return IssueText(issue.title, issue.body, issue.updated_at, doubt)

    @cached_property
    def _last_edit(self) -> Edit | None:
        """Asked after the text was read, so it misses no edit that the text has."""
        return self.repository.last_edit(self.issue)

    def _deeds(self) -> list[Comment | IssueEvent]:
        deeds: list[Comment | IssueEvent] = [*self.comments, *self._events]
        return sorted(deeds, key=_position)

    def _founder(self) -> tuple[Position, str, IssueText, type[Start | Check] | None] | None:
        """The first deed of an editor's that makes the issue a mission, and what it asks for."""
        issue = self.issue
        if is_form(issue.body) and self.role(issue.author) != Role.VIEWER:
            # Submitting the form is the start command, so every edit comes after it.
            text = self._text(issue.created_at - timedelta(seconds=1))
            return (issue.created_at, 0, 0), issue.author.login, text, Start
        for deed in self._deeds():
            if isinstance(deed, IssueEvent):
                if (deed.event, deed.label) == ("labeled", LABEL) and self.role(deed.actor) != Role.VIEWER:
                    return _position(deed), deed.actor.login, self._text(deed.created_at), Check
            elif starts(deed) and self.role(deed.author) != Role.VIEWER:
                return _position(deed), deed.author.login, self._text(deed.created_at), None
        return None

    def _founding(
        self, since: Position, login: str, text: IssueText, wish: type[Start | Check] | None
    ) -> list[Command]:
        # A start command that follows the label says what is wrong with the text itself.
        if wish is Check and any(map(starts, self.comments)):
            wish = None
        return [
            self._found(text, since, login),
            *([Hear("issue", (wish(text),)).command(login)] if wish else []),
        ]

    def _found(self, text: IssueText, since: Position, login: str) -> Command:
        return Command(Found(self.issue.number, text, since), login, key="github:found")

    def _add_pull_conversations(self) -> None:
        for pull in self.store.read().state.publication.pulls:
            self.comments += self.repository.comments(pull.number)

    def _news(self, since: Position) -> Iterator[tuple[str, Hear]]:
        kb = self.store.read() if self.store.exists() else None
        shown: list[str] = []
        for deed in self._deeds():
            if isinstance(deed, IssueEvent) and deed.event != "closed":
                continue
            name = comment_name(deed) if isinstance(deed, Comment) else f"close-{deed.id}"
            if isinstance(deed, Comment) and deed.author.is_bot:
                shown.append(deed.body)
            elif _position(deed) < since or (kb and disposition_of(kb, name)):
                continue
            elif isinstance(deed, Comment):
                yield deed.author.login, Hear(name, tuple(self._wishes(deed, tuple(shown))))
            else:
                yield deed.actor.login, Hear(name, (Close(),))

    def _wishes(self, comment: Comment, shown: tuple[str, ...]) -> list[Operation]:
        if (role := self.role(comment.author)) == Role.VIEWER:
            return []
        parts = read_comment(comment.body)
        if comment.edited and any(part.verb for part in parts):
            return [Refuse(notices.EDITED_COMMAND)]
        text = partial(self._text, comment.created_at)
        said = Said(comment.html_url, role, text, self.repository.default_tip, self.store, shown)
        return operations(parts, said)

    def _execute(self, commands: list[Command]) -> None:
        for command, outcome in zip(commands, self.store.execute_all(commands), strict=True):
            if (error := outcome.exception()) and isinstance(hear := command.operation, Hear):
                # The evidence rules refused it. Unanswered, it would be tried again for ever.
                self.store.execute(Hear(hear.name, (Refuse(str(error)),)).command(command.actor))
            elif error:
                raise error


def starts(comment: Comment, *synonyms: str) -> bool:
    parts = [part for part in read_comment(comment.body) if part.verb]
    asks = any(part.verb in ("start", *synonyms) for part in parts)
    return asks and not comment.edited and not any(map(mistake, parts))
