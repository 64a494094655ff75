"""The scheduled pass over a repository, which catches what events missed and then switches itself off."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import GitHubError
from limina.core.github.issue_page import STATUS_LABELS
from limina.core.github.location import WATCHDOG
from limina.core.github.models import Account, Issue, Role
from limina.core.github.pulls.plan import awaits_review, mission_of
from limina.core.github.site import Site
from limina.core.github.sync.conversation import LABEL, starts
from limina.core.github.sync.mission import WATCHED_FOR, MissionSync, is_watched
from limina.kb.errors import LiminaError
from limina.kb.leases import Holder
from limina.kb.reader import Kb
from limina.kb.state import Status

RECENTLY = timedelta(days=1)
_ACTIVE = {STATUS_LABELS[status].name for status in (Status.RUNNING, Status.WAITING)}
_AT_REST = {label.name for label in STATUS_LABELS.values()} - _ACTIVE


def watch_over(repository: GitHubRepository, sender: Account) -> None:
    """Before an editor's event is read: if that fails, the next tick makes up for it."""
    with suppress(GitHubError):
        if repository.role(sender) != Role.VIEWER:
            repository.set_workflow_enabled(WATCHDOG, True)


def sweep(site: Site, holder: Holder) -> list[str]:
    """Sync every mission that may need it, and return what went wrong. One failure stops no other mission."""
    repository, problems, watched, halted = site.repository, [], False, set()
    missions = candidates(repository, site.clock()) | dict.fromkeys(_asked_to_start(site), True)
    for number, recent in missions.items():
        try:
            if recent or ((store := site.store(number)).exists() and needs_sync(store.read(), site.clock())):
                (sync := MissionSync(site, number, holder)).sync()
                if sync.halted:
                    halted.add(number)
                else:
                    watched |= _is_watched(site, number)
        except LiminaError as error:
            problems.append(f"Mission {number}: {error}")
    if not (watched or problems):
        repository.set_workflow_enabled(WATCHDOG, False)
        needed = True
        try:
            # A mission that started meanwhile found the watchdog on, and left it at that.
            tips, again = repository.tips(), candidates(repository, site.clock()).keys() - halted
            needed = any(_is_watched(site, number, tips[number]) for number in again & tips.keys())
        finally:
            if needed:
                repository.set_workflow_enabled(WATCHDOG, True)
    return problems


def needs_sync(kb: Kb, now: datetime) -> bool:
    """Whether it does although its issue is quiet: a review leaves no trace there."""
    return is_watched(kb, now) or awaits_review(kb)


def _is_watched(site: Site, number: int, tip: str | None = None) -> bool:
    store = site.store(number)
    if tip and tip != store.snapshot().commit:
        store.refresh()
    return store.exists() and is_watched(store.read(), site.clock())


def _asked_to_start(site: Site) -> Iterator[int]:
    """An issue has neither the label nor a branch until its start command is recorded."""
    role = cache(site.repository.role)
    for comment in site.repository.recent_comments(site.clock() - RECENTLY):
        issue = re.search(r"/issues/(\d+)#", comment.html_url)
        if issue and starts(comment, role):
            yield int(issue[1])


def candidates(repository: GitHubRepository, now: datetime, since: datetime | None = None) -> dict[int, bool]:
    """The missions that may need a sync, each with whether its issue or its pull request changed `since`.

    Those that have rested for long cost nothing, however many they are.
    """
    since, missions = since or now - RECENTLY, repository.missions()
    issues = {issue.number: issue for issue in repository.issues(state="all", label=LABEL)}
    recent = {number for number, issue in issues.items() if issue.updated_at > since}
    heads = (pull.head_ref for pull in (repository.recent_pulls(since) if missions else ()))
    recent |= set(missions) & {mission_of(head) for head in heads}
    resting = {number for number, issue in issues.items() if _has_rested(issue, now)}
    return {number: number in recent for number in sorted((set(missions) - resting) | recent)}


def _has_rested(issue: Issue, now: datetime) -> bool:
    """Whatever sets a mission going changes its issue or its pull request, so an old label is believed."""
    if _ACTIVE.intersection(issue.labels):  # A closed issue's mission can be resumed.
        return False
    at_rest = issue.state == "closed" or _AT_REST.intersection(issue.labels)
    return bool(at_rest) and now - issue.updated_at > WATCHED_FOR
