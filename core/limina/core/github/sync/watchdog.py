"""The scheduled pass over a repository, which catches what events missed and then switches itself off."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from limina.core.github.location import WATCHDOG
from limina.core.github.site import Site
from limina.core.github.sync.intake import LABEL
from limina.core.github.sync.mission import WATCHED_FOR, MissionSync, is_watched
from limina.kb.errors import LiminaError
from limina.kb.state import Holder

RECENTLY = timedelta(days=1)


def sweep(site: Site, holder: Holder, app: str | None = None) -> list[str]:
    """Sync every mission that may need it, and return what went wrong. One failure stops no other mission."""
    problems, watched = [], False
    for number, recent in candidates(site):
        try:
            if recent or _is_watched(site, number):
                MissionSync(site, number, holder, app).sync()
                watched |= _is_watched(site, number)
        except LiminaError as error:
            problems.append(f"Mission {number}: {error}")
    if not (watched or problems):
        site.repository.set_workflow_enabled(WATCHDOG, False)
        needed = True
        try:
            # A mission that started meanwhile found the watchdog on, and left it at that.
            needed = any(_is_watched(site, number) for number, _ in candidates(site))
        finally:
            if needed:
                site.repository.set_workflow_enabled(WATCHDOG, True)
    return problems


def _is_watched(site: Site, number: int) -> bool:
    (store := site.store(number)).refresh()
    return store.exists() and is_watched(store.read(), site.clock())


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
