"""One look at an issue: what people did on it, in order, and whether its text can be taken as an editor's."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property

from limina.core.github.client import GitHubRepository
from limina.core.github.models import Account, Comment, Edit, Issue, IssueEvent, Role
from limina.core.github.sync import notices
from limina.core.github.sync.commands import mistake
from limina.core.github.sync.issue_text import IssueText, is_form
from limina.core.github.sync.reading import Part, may_hold_a_command, read_comment
from limina.core.github.sync.record import Position
from limina.core.github.sync.starting import Check, Start
from limina.kb.errors import Refused

LABEL = "limina"
Deed = Comment | IssueEvent
Roles = Callable[[Account], Role]


@dataclass(frozen=True)
class Founding:
    """The first deed of an editor's that makes an issue a mission. A start command is its own `wish`."""

    at: Position
    login: str
    text: IssueText
    wish: Start | Check | None = None


class Conversation:
    def __init__(self, repository: GitHubRepository, issue: Issue) -> None:
        if issue.is_pull:
            raise Refused(f"#{issue.number} is a pull request. A mission is an issue.")
        self.repository, self.issue, self.role = repository, issue, cache(repository.role)
        self.comments = repository.comments(issue.number)
        self._events = repository.issue_events(issue.number)

    def is_editor(self, account: Account) -> bool:
        return self.role(account) != Role.VIEWER

    def deeds(self, elsewhere: Iterable[Comment] = ()) -> list[Deed]:
        deeds: list[Deed] = [*self.comments, *elsewhere, *self._events]
        return sorted(deeds, key=position)

    def text(self, started: datetime | None) -> IssueText:
        """The text as it is now, for a start command of that time."""
        issue = self.issue
        renames = [
            Edit(at=each.created_at, by=each.actor) for each in self._events if each.event == "renamed"
        ]
        edits = [*renames[-1:], *filter(None, [self._last_edit])]
        doubt = None
        if not all(map(self.is_editor, [issue.author, *(edit.by for edit in edits)])):
            doubt = notices.NOT_BY_AN_EDITOR
        elif started and any(edit.at > started for edit in edits):
            doubt = notices.CHANGED
        return IssueText(issue.title, issue.body, issue.updated_at, doubt)

    def founding(self) -> Founding | None:
        issue = self.issue
        if is_form(issue.body) and self.is_editor(issue.author):
            # Submitting the form is the start command, so every edit comes after it.
            text = self.text(issue.created_at - timedelta(seconds=1))
            return Founding((issue.created_at, 0, 0), issue.author.login, text, Start(text))
        for deed in self.deeds():
            if isinstance(deed, IssueEvent):
                if (deed.event, deed.label) == ("labeled", LABEL) and self.is_editor(deed.actor):
                    text = self.text(deed.created_at)
                    # A start command that follows the label says what is wrong with the text itself.
                    wish = None if any(starts(each, self.role) for each in self.comments) else Check(text)
                    return Founding(position(deed), deed.actor.login, text, wish)
            elif starts(deed, self.role):
                return Founding(position(deed), deed.author.login, self.text(deed.created_at))
        return None

    @cached_property
    def _last_edit(self) -> Edit | None:
        """Asked after the text was read, so it misses no edit that the text has."""
        return self.repository.last_edit(self.issue)


def position(deed: Deed) -> Position:
    if isinstance(deed, Comment):
        return deed.created_at, 1, deed.id
    return deed.created_at, 2 if deed.event == "closed" else 0, deed.id


def commands_in(comment: Comment, role: Roles) -> list[Part]:
    """None, unless an editor wrote it. Only a comment that looks like a command costs a request."""
    if not may_hold_a_command(comment.body) or role(comment.author) == Role.VIEWER:
        return []
    return [part for part in read_comment(comment.body) if part.verb]


def starts(comment: Comment, role: Roles, *synonyms: str) -> bool:
    parts = [] if comment.edited else commands_in(comment, role)
    return any(part.verb in ("start", *synonyms) for part in parts) and not any(map(mistake, parts))
