"""Comments that need no lease and no branch. A hidden first line is the only record of them."""

from collections.abc import Iterable
from contextlib import suppress

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Uncertain
from limina.core.github.models import Comment


def with_marker(comments: Iterable[Comment], marker: str) -> list[Comment]:
    return [comment for comment in comments if comment.author.is_bot and comment.body.startswith(marker)]


def comment_once(repository: GitHubRepository, number: int, marker: str, text: str) -> None:
    """Syncs that race may each post it, and then remove all but the first."""
    if not with_marker(repository.comments(number), marker):
        with suppress(Uncertain):
            repository.create_comment(number, f"{marker}\n{text}")
        for twin in with_marker(repository.comments(number), marker)[1:]:
            repository.delete_comment(twin.id)
