"""Telling a mission's issue of a fault that its branch may be unable to record."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from limina.core.github.errors import GitHubError, is_passing
from limina.core.github.marked_comments import comment_once
from limina.core.github.site import Site
from limina.core.github.sync import notices
from limina.core.github.sync.loss import UNANSWERED
from limina.core.store.branch import kb_branch
from limina.core.store.store import BranchRewritten
from limina.kb.errors import LiminaError, Refused


@contextmanager
def telling_trouble(site: Site, number: int) -> Iterator[None]:
    """A lasting error is posted once, and raised all the same."""
    try:
        yield
    except BranchRewritten:
        with suppress(GitHubError):
            comment_once(site.repository, number, UNANSWERED, notices.lost(kb_branch(number)))
        raise
    except LiminaError as error:
        if is_passing(error) or isinstance(error, Refused):
            raise
        cause = site.redactor.text(str(error))
        with suppress(GitHubError):
            comment_once(site.repository, number, _marker(cause), notices.trouble(cause))
        raise


def _marker(cause: str) -> str:
    """The same for each try: git's first lines name temporary folders, and any line may name a commit."""
    gist = re.sub(r"[0-9a-f]{7,}|\d+", "", cause.strip().rpartition("\n")[2])
    return f"<!-- limina:trouble {hashlib.sha256(gist.encode()).hexdigest()[:12]} -->"
