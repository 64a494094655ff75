"""Answers that need no lease: reactions, and replies on an issue that has no branch to log them on."""

from contextlib import suppress

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Forbidden, Locked, NotFound
from limina.core.github.marked_comments import comment_once, with_marker
from limina.core.github.models import Comment, Reaction
from limina.core.github.sync import notices
from limina.core.github.sync.commands import help_text, mistake
from limina.core.github.sync.conversation import Conversation, commands_in
from limina.core.github.sync.intake import comment_name
from limina.core.github.sync.reading import Part
from limina.core.github.sync.record import Disposition, disposition_of
from limina.kb.reader import Kb


class Receipts:
    """👀 once a comment is recorded, and 🚀 once the agent has it. GitHub itself tells which were sent."""

    def __init__(self, repository: GitHubRepository) -> None:
        self._repository = repository
        self._sent: set[tuple[int, Reaction]] = set()
        self._heard: dict[int, Disposition] = {}

    def send(self, kb: Kb, comments: list[Comment]) -> None:
        for comment in comments:
            for reaction in self._earned(kb, comment):
                if reaction not in comment.reactions and (comment.id, reaction) not in self._sent:
                    with suppress(NotFound, Forbidden):  # deleted, or the conversation is locked
                        self._repository.react(comment, reaction)
                    self._sent.add((comment.id, reaction))

    def _earned(self, kb: Kb, comment: Comment) -> list[Reaction]:
        if comment.author.is_bot:
            return []
        if (heard := self._heard.get(comment.id) or disposition_of(kb, comment_name(comment))) is None:
            return []
        self._heard[comment.id] = heard
        if heard.ignored:
            return []
        if heard.refusals and not heard.result:
            return ["confused"]
        delivered = heard.guidance and not set(heard.guidance) & set(kb.state.pending)
        return ["eyes", "rocket"] if delivered else ["eyes"]


def answer_outside_a_mission(conversation: Conversation) -> None:
    repository, number = conversation.repository, conversation.issue.number
    for comment in conversation.comments:
        marker = f"<!-- limina:answer {comment.id} -->"
        if with_marker(conversation.comments, marker):
            continue
        if parts := commands_in(comment, conversation.role):
            answer = notices.to(comment.author.login, _answer(comment, parts))
            with suppress(Locked):
                comment_once(repository, number, marker, answer)


def _answer(comment: Comment, parts: list[Part]) -> str:
    if problem := next(filter(None, map(mistake, parts)), None):
        return notices.prose(problem)
    if parts[0].verb == "help":
        return help_text()
    return notices.EDITED_COMMAND if comment.edited else notices.NOT_A_MISSION
