"""Missions as lists show them, in one project or across many."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from limina.app.identity.access import Access
from limina.app.operations.define import Visit
from limina.app.operations.paging import page, position
from limina.core import queries
from limina.core.github.errors import BadToken, Unavailable
from limina.core.queries import Json
from limina.core.store.store import Store
from limina.core.views.headline import headline
from limina.kb.errors import LiminaError
from limina.kb.state import Status

Show = Literal["current", "drafts", "archived", "all"]
_SHOWN = {
    "current": set(Status) - {Status.ARCHIVED},
    "drafts": {Status.CREATED},
    "archived": {Status.ARCHIVED},
    "all": set(Status),
}
AT_ONCE = 8


def summary(project: Access, store: Store) -> Json:
    kb = store.read()
    return queries.status(kb, store.clock()) | {
        "project": project.name,
        "url": project.url and f"{project.url}/issues/{store.mission}",
        "draft": kb.state.status == Status.CREATED,
        "headline": headline(kb),
        "updated": kb.state.updated,
        "seq": kb.state.seq,
    }


def _position(project: str, mission: int) -> str:
    """By project, and there the newest first."""
    return position(project.lower(), 10**10 - mission)


class Listing:
    """One damaged mission, or one repository that has just gone, hides no other."""

    def __init__(self, show: Show, cursor: str, limit: int) -> None:
        self._statuses, self._cursor, self._limit = _SHOWN[show], cursor, limit
        self._unreadable: list[str] = []

    def of(self, projects: Iterable[Access]) -> Json:
        found = (each for project in projects for each in self._missions(project))
        shown = page(
            found, lambda each: _position(each["project"], each["mission"]), self._cursor, self._limit
        )
        return shown | {"unreadable": self._unreadable}

    def everywhere(self, visit: Visit) -> Json:
        def enter(name: str) -> Access | None:
            try:
                return visit.directory.open(visit.caller, name)
            except LiminaError as error:
                self._skip(name, error)
                return None

        names = sorted(visit.directory.projects(visit.caller), key=str.lower)
        ahead = [name for name in names if _position(name, 0) > self._cursor]
        with ThreadPoolExecutor(AT_ONCE) as pool:
            batches = (pool.map(enter, ahead[at : at + AT_ONCE]) for at in range(0, len(ahead), AT_ONCE))
            return self.of(project for batch in batches for project in batch if project)

    def _missions(self, project: Access) -> Iterator[Json]:
        for number in reversed(project.missions()):
            try:
                if _position(project.name, number) > self._cursor:
                    found = summary(project, project.store(number))
                    yield from [found] * (found["status"] in self._statuses)
            except LiminaError as error:
                self._skip(f"{project.name}#{number}", error)

    def _skip(self, what: str, error: LiminaError) -> None:
        if isinstance(error, BadToken | Unavailable):
            raise error
        self._unreadable.append(f"{what}: {error}")
