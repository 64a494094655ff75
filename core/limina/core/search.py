"""Keeping a mission's search index up to date with its branch."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from limina.core.git import GitError
from limina.core.store.objects import Snapshot
from limina.core.store.store import Store
from limina.kb.errors import BadInput
from limina.kb.note_files import identify_path, parse_note
from limina.kb.notes import KINDS, Note
from limina.kb.search import INDEX_FORMAT, Hit, SearchIndex
from limina.kb.text import decode

_FOLDERS = sorted({f"kb/{kind.folder}" for kind in KINDS.values()})


def ask_index(store: Store, question: Callable[[SearchIndex], list[Hit]]) -> list[Hit]:
    store.read()
    path = store.branch.git.directory / "limina" / f"{store.mission}.v{INDEX_FORMAT}.sqlite"
    path.parent.mkdir(exist_ok=True)
    try:
        return _ask(store, path, question)
    except sqlite3.DatabaseError:
        path.unlink(missing_ok=True)
        return _ask(store, path, question)


def _ask(store: Store, path: Path, question: Callable[[SearchIndex], list[Hit]]) -> list[Hit]:
    snapshot = store.snapshot()
    assert snapshot.commit
    with closing(SearchIndex(path)) as index:
        if (indexed := index.version) != snapshot.commit:
            changed = _changed(snapshot, Snapshot(snapshot.objects, indexed)) if indexed else None
            files = changed
            if files is None:
                files = {path: data for folder in _FOLDERS for path, data in snapshot.files(folder).items()}
            index.update(_notes(files), snapshot.commit, replace_all=changed is None)
        return question(index)


def _changed(snapshot: Snapshot, indexed: Snapshot) -> dict[str, bytes] | None:
    """None if only starting afresh will do: a file is gone, or the indexed commit is."""
    try:
        paths = [
            f"{folder}/{name}" for folder in _FOLDERS for name in snapshot.changed_since(indexed, folder)
        ]
    except GitError:
        return None
    files = {path: data for path in sorted(paths) if (data := snapshot.read(path)) is not None}
    return files if len(files) == len(paths) else None


def _notes(files: dict[str, bytes]) -> Iterator[Note]:
    for file, data in files.items():
        if identify_path(path := file.removeprefix("kb/")):
            # One note that was damaged by hand must not hide the others. `kb validate` reports it.
            with suppress(BadInput):
                yield parse_note(decode(data, path), path)
