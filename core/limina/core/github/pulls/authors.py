"""Whose pull request may carry the findings. Its author can rewrite the claim, and anyone can open one."""

from contextlib import suppress

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Locked
from limina.core.github.marked_comments import comment_once
from limina.core.github.models import ACTIONS_BOT, Pull, Role
from limina.core.github.pulls import notices
from limina.core.github.sync.record import apps_of
from limina.kb.reader import Kb


def is_trusted(repository: GitHubRepository, kb: Kb, pull: Pull) -> bool:
    ours = pull.author.login in {ACTIONS_BOT, *apps_of(kb)}
    return ours or bool(kb.state.publication.pull(pull.number)) or repository.role(pull.author) != Role.VIEWER


def turn_away(repository: GitHubRepository, pull: Pull) -> None:
    """While it is open, nobody else can open one from the branch."""
    text = notices.not_an_editors(repository.compare_url(pull.base_ref, pull.head_ref))
    with suppress(Locked):
        comment_once(repository, pull.number, "<!-- limina:turned-away -->", text)
    repository.update_pull(pull.number, state="closed")
