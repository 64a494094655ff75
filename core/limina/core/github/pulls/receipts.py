"""🚀 on an editor's line comment, once the agent has it."""

import json
from contextlib import suppress

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Forbidden, NotFound
from limina.core.github.models import LineComment
from limina.core.store.command import key_path
from limina.core.store.store import Store


def line_comment_key(comment: LineComment) -> str:
    return f"pull-line-comment:{comment.id}"


class LineReceipts:
    def __init__(self, repository: GitHubRepository, store: Store) -> None:
        self._repository, self._store = repository, store
        self._seen: set[int] = set()
        self._waiting: dict[str, LineComment] = {}  # by the guidance that each became

    def expect(self, comments: list[LineComment]) -> None:
        for comment in comments:
            if comment.id in self._seen or "rocket" in comment.reactions:
                continue
            if answer := self._store.snapshot().read(key_path(line_comment_key(comment))):
                self._seen.add(comment.id)
                if guidance := json.loads(answer)["result"].get("id"):
                    self._waiting[guidance] = comment

    def send(self) -> None:
        # In this order, since an intake may add guidance that is newer than the state.
        waiting, state = set(self._waiting), self._store.read().state
        for guidance in waiting - {*state.pending, *state.chores.held}:
            with suppress(NotFound, Forbidden):  # deleted, or the conversation is locked
                self._repository.react(self._waiting[guidance], "rocket")
            del self._waiting[guidance]
