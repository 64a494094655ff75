"""Intake: everything that people did on a mission's issue becomes a record on its branch, once, in order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from limina.core.github.client import GitHubRepository
from limina.core.github.models import Comment, Issue, IssueEvent, Role
from limina.core.github.sync import notices
from limina.core.github.sync.commands import Said, operations
from limina.core.github.sync.conversation import Conversation, position, starts
from limina.core.github.sync.hearing import Close, Hear, Refuse
from limina.core.github.sync.issue_text import IssueText
from limina.core.github.sync.loss import AcceptLoss, BranchLost, Loss, find_loss
from limina.core.github.sync.reading import read_comment
from limina.core.github.sync.record import Position, disposition_of, ledger_of
from limina.core.github.sync.starting import Found, NoticeEdit, Start
from limina.core.lease import HARNESS
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.core.store.transaction import Operation

# Each new author costs a request. A flood is recorded in parts, so that a rate limit loses no progress.
DEEDS_PER_PUSH = 100


def comment_name(comment: Comment) -> str:
    return f"comment-{comment.id}"


class Intake:
    """It hears the conversation on the issue, and the comments on the mission's pull requests."""

    def __init__(self, repository: GitHubRepository, store: Store, issue: Issue) -> None:
        self._repository, self._store, self._issue = repository, store, issue
        self.conversation = Conversation(repository, issue)
        self.on_pulls: list[Comment] = []

    def record(self, *, strangers: bool = True) -> None:
        """Without `strangers`, what is ignored waits to share a push with something that is not."""
        store, issue, commands = self._store, self._issue, []
        self.require_branch()
        if store.exists():
            since, pulls = ledger_of(store.read()).since, store.read().state.publication.pulls
            self.on_pulls = [each for pull in pulls for each in self._repository.comments(pull.number)]
        elif founding := self.conversation.founding():
            since = founding.at
            commands.append(self._found(founding.text, since, founding.login))
            if founding.wish:
                commands.append(Hear("issue", (founding.wish,)).command(founding.login))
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
        edit = NoticeEdit(IssueText(issue.title, issue.body, issue.updated_at))
        if edit.matters(kb.state.status, kb.state.lineage is not None, ledger_of(kb)):
            store.execute(Command(edit, HARNESS))

    def require_branch(self) -> None:
        """Raises BranchLost if it was deleted or rewound, unless an editor has since said to go on."""
        store, conversation = self._store, self.conversation
        if self._loss() is None:
            return
        store.refresh()  # The comments may only be newer than our copy.
        if (loss := self._loss()) is None:
            return
        later = [comment for comment in conversation.comments if loss.notice and comment.id > loss.notice.id]
        answers = (c for c in later if starts(c, conversation.role, "resume"))
        if loss.notice is None or (answer := next(answers, None)) is None:
            raise BranchLost(notices.lost(store.branch.name))
        since, login = position(loss.notice), answer.author.login
        accept = Command(AcceptLoss(loss.stamps, loss.notice.id, since), login, f"github:loss-{answer.id}")
        anew = [] if store.exists() else [self._found(conversation.text(answer.created_at), since, login)]
        self._execute([*anew, accept])

    def start(self, name: str, actor: str, engine: str | None = None, *, vouched: bool = False) -> None:
        """Start the mission for a dispatch. With `vouched`, the dispatch itself supplied the text."""
        self.record()
        text, opening = replace(self.conversation.text(None), engine=engine), (self._issue.created_at, 0, 0)
        text = replace(text, doubt=None) if vouched else text
        latest = max(map(position, self.conversation.deeds()), default=opening)
        since = opening if vouched else (latest[0], latest[1], latest[2] + 1)
        self._execute([self._found(text, since, actor), Hear(name, (Start(text),)).command(actor)])

    def _loss(self) -> Loss | None:
        return find_loss(self.conversation.comments, self._store.read() if self._store.exists() else None)

    def _found(self, text: IssueText, since: Position, login: str) -> Command:
        return Command(Found(self._issue.number, text, since), login, key="github:found")

    def _news(self, since: Position) -> Iterator[tuple[str, Hear]]:
        kb = self._store.read() if self._store.exists() else None
        shown: list[str] = []
        for deed in self.conversation.deeds(self.on_pulls):
            if isinstance(deed, IssueEvent) and deed.event != "closed":
                continue
            name = comment_name(deed) if isinstance(deed, Comment) else f"close-{deed.id}"
            if isinstance(deed, Comment) and deed.author.is_bot:
                shown.append(deed.body)
            elif position(deed) < since or (kb and disposition_of(kb, name)):
                continue
            elif isinstance(deed, Comment):
                yield deed.author.login, Hear(name, tuple(self._wishes(deed, tuple(shown))))
            else:
                yield deed.actor.login, Hear(name, (Close(),))

    def _wishes(self, comment: Comment, shown: tuple[str, ...]) -> list[Operation]:
        if (role := self.conversation.role(comment.author)) == Role.VIEWER:
            return []
        parts = read_comment(comment.body)
        if comment.edited and any(part.verb for part in parts):
            return [Refuse(notices.EDITED_COMMAND)]
        text = partial(self.conversation.text, comment.created_at)
        said = Said(comment.html_url, role, text, self._repository.default_tip, self._store, shown)
        return operations(parts, said)

    def _execute(self, commands: list[Command]) -> None:
        for command, outcome in zip(commands, self._store.execute_all(commands), strict=True):
            if (error := outcome.exception()) and isinstance(hear := command.operation, Hear):
                # The evidence rules refused it. Unanswered, it would be tried again for ever.
                self._store.execute(Hear(hear.name, (Refuse(str(error)),)).command(command.actor))
            elif error:
                raise error
