"""The scheduled pass over a repository, which catches what events missed and then switches itself off."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import GitHubError
from limina.core.github.location import WATCHDOG
from limina.core.github.models import Account, Role
from limina.core.github.pulls.plan import awaits_review
from limina.core.github.site import Site
from limina.core.github.sync.intake import LABEL, starts
from limina.core.github.sync.mission import WATCHED_FOR, MissionSync, is_watched
from limina.kb.errors import LiminaError
from limina.kb.state import Holder

RECENTLY = timedelta(days=1)


def watch_over(repository: GitHubRepository, sender: Account) -> None:
    """Before an editor's event is read: if that fails, the next tick makes up for it."""
    with suppress(GitHubError):
        if repository.role(sender) != Role.VIEWER:
            repository.set_workflow_enabled(WATCHDOG, True)


def sweep(site: Site, holder: Holder, app: str | None = None) -> list[str]:
    """Sync every mission that may need it, and return what went wrong. One failure stops no other mission."""
    problems, watched, halted = [], False, set()
    for number, recent in (dict(candidates(site)) | dict.fromkeys(_asked_to_start(site), True)).items():
        try:
            # A review leaves no trace on the issue.
            if recent or _is_watched(site, number) or _awaits_review(site, number):
                (sync := MissionSync(site, number, holder, app)).sync()
                if sync.halted:
                    halted.add(number)
                else:
                    watched |= _is_watched(site, number)
        except LiminaError as error:
            problems.append(f"Mission {number}: {error}")
    if not (watched or problems):
        site.repository.set_workflow_enabled(WATCHDOG, False)
        needed = True
        try:
            # A mission that started meanwhile found the watchdog on, and left it at that.
            needed = any(_is_watched(site, number) for number, _ in candidates(site) if number not in halted)
        finally:
            if needed:
                site.repository.set_workflow_enabled(WATCHDOG, True)
    return problems


def _is_watched(site: Site, number: int) -> bool:
    (store := site.store(number)).refresh()
    return store.exists() and is_watched(store.read(), site.clock())


def _awaits_review(site: Site, number: int) -> bool:
    return (store := site.store(number)).exists() and awaits_review(store.read())


def _asked_to_start(site: Site) -> Iterator[int]:
    """An issue has neither the label nor a branch until its start command is recorded."""
    role = cache(site.repository.role)
    for comment in site.repository.recent_comments(site.clock() - RECENTLY):
        issue = re.search(r"/issues/(\d+)#", comment.html_url)
        if issue and not comment.author.is_bot and starts(comment) and role(comment.author) != Role.VIEWER:
            yield int(issue[1])


def candidates(site: Site, since: datetime | None = None) -> Iterator[tuple[int, bool]]:
    """Each mission's number, and whether its issue changed recently. Those long closed cost nothing."""
    now = site.clock()
    since = since or now - RECENTLY
    issues = {issue.number: issue for issue in site.repository.issues(state="all", label=LABEL)}
    recent = {number for number, issue in issues.items() if issue.updated_at > since}
    for number in sorted({*site.missions(), *recent}):
        issue = issues.get(number)
        if issue is None or issue.state == "open" or issue.updated_at > min(since, now - WATCHED_FOR):
            yield number, number in recent
