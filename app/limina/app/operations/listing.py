"""Missions as lists show them, in one project or across many."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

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

T = TypeVar("T")
R = TypeVar("R")
Show = Literal["current", "drafts", "archived", "all"]
_SHOWN = {
    "current": set(Status) - {Status.ARCHIVED},
    "drafts": {Status.CREATED},
    "archived": {Status.ARCHIVED},
    "all": set(Status),
}
AT_ONCE = 8


def several_at_once(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """For what may wait for GitHub. Results keep their order, and few are made beyond those taken."""
    for first in range(0, len(items), AT_ONCE):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            results = list(pool.map(function, items[first : first + AT_ONCE]))
        yield from results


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
        return self.of(filter(None, several_at_once(enter, ahead)))

    def _missions(self, project: Access) -> Iterator[Json]:
        def read(number: int) -> Json | None:
            try:
                return summary(project, project.store(number))
            except LiminaError as error:
                self._skip(f"{project.name}#{number}", error)
                return None

        ahead = [
            each for each in reversed(project.missions()) if _position(project.name, each) > self._cursor
        ]
        return (
            found for found in several_at_once(read, ahead) if found and found["status"] in self._statuses
        )

    def _skip(self, what: str, error: LiminaError) -> None:
        if isinstance(error, BadToken | Unavailable):
            raise error
        self._unreadable.append(f"{what}: {error}")
