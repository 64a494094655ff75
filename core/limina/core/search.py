"""Keeping a mission's search index up to date with its branch."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from limina.core.git import GitError
from limina.core.store.objects import Snapshot
from limina.core.store.store import Store
from limina.kb.errors import BadInput
from limina.kb.note_files import identify_path, parse_note
from limina.kb.notes import Note
from limina.kb.search import INDEX_FORMAT, Hit, SearchIndex
from limina.kb.text import decode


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
            changed = _changed(store, indexed, snapshot.commit) if indexed else None
            files = snapshot.walk("kb") if changed is None else changed
            index.update(_notes(snapshot, files), snapshot.commit, replace_all=changed is None)
        return question(index)


def _changed(store: Store, old: str, new: str) -> list[str] | None:
    """None if only starting afresh will do: a file is gone, or the indexed commit is."""
    try:
        fields = store.branch.git.text("diff-tree", "-r", "-z", "--name-status", old, new, "--", "kb").split(
            "\0"
        )
    except GitError:
        return None
    return None if "D" in fields[::2] else fields[1::2]


def _notes(snapshot: Snapshot, files: Iterable[str]) -> Iterator[Note]:
    for file in files:
        if identify_path(path := file.removeprefix("kb/")):
            # One note that was damaged by hand must not hide the others. `kb validate` reports it.
            with suppress(BadInput):
                yield parse_note(decode(snapshot.read(file) or b"", path), path)
