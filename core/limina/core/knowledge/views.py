"""Finding notes by words, kind, tag and status, which is also what a saved view does."""

import sys
from collections.abc import Iterable, Iterator

from limina.core import queries
from limina.core.operations.library import prefix_of
from limina.core.queries import Json
from limina.core.store.store import Store
from limina.kb.errors import Unknown
from limina.kb.explain import suggestion
from limina.kb.library import View, library_of, tags_of
from limina.kb.notes import KINDS, Note


def find_notes(store: Store, view: View) -> list[Json]:
    """The best matches first, or with no words the newest of each kind."""
    kb, prefix = store.read(), view.kind and prefix_of(view.kind)
    notes: Iterable[Note | None]
    if view.query.strip():
        notes = (kb.find(hit["id"]) for hit in queries.search(store, view.query, sys.maxsize))
    else:
        notes = (note for kind in KINDS.values() if prefix in (None, kind.prefix) for note in kb.newest(kind))
    return list(matching(notes, view))


def matching(notes: Iterable[Note | None], view: View) -> Iterator[Json]:
    """The notes of the view's kind, tag and status, each described only when it is asked for."""
    prefix = view.kind and prefix_of(view.kind)
    of_kind = (note for note in notes if note and prefix in (None, note.prefix))
    described = (queries.describe(note) | {"tags": tags_of(note)} for note in of_kind)
    return (note for note in described if _matches(note, view))


def open_view(store: Store, name: str) -> list[Json]:
    views = library_of(store.read()).views
    if name not in views:
        raise Unknown(
            f"There is no view `{name}`. {suggestion(name, views) if views else 'None is saved yet.'}"
        )
    return find_notes(store, views[name])


def _matches(note: Json, view: View) -> bool:
    statuses = {str(note.get(key)).upper() for key in ("status", "verdict")}
    tagged = not view.tag or view.tag.removeprefix("#").lower() in map(str.lower, note["tags"])
    return tagged and (not view.status or view.status.upper() in statuses)
