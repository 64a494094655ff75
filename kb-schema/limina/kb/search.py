"""Ranked full-text search over notes. The index is derived, and may be deleted at any time."""

import re
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from limina.kb.notes import Note

MAX_TERMS = 64
_SCHEMA = """
CREATE TABLE IF NOT EXISTS version (name TEXT);
CREATE TABLE IF NOT EXISTS ids (id TEXT PRIMARY KEY);
CREATE VIRTUAL TABLE IF NOT EXISTS notes
    USING fts5(id, title, body, prefix UNINDEXED, status UNINDEXED, tokenize='porter unicode61');
"""
_STOP_WORD = re.compile("an?|and|are|as|at|be|by|for|from|if|in|is|it|of|on|or|that|the|this|to|will|with")
# These are the same in every note of a kind.
_UNSEARCHED = ("Links", "Setup", "Expected Outcome")


@dataclass(frozen=True)
class Hit:
    id: str
    title: str
    status: str
    excerpt: str


class SearchIndex:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, timeout=60)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    @property
    def version(self) -> str | None:
        row = self._db.execute("SELECT name FROM version").fetchone()
        return str(row[0]) if row else None

    def update(self, notes: Iterable[Note], version: str, *, replace_all: bool) -> None:
        with self._db as db:
            for table in ("version", "ids", "notes") if replace_all else ("version",):
                db.execute(f"DELETE FROM {table}")
            db.execute("INSERT INTO version VALUES (?)", (version,))
            for note in notes:
                db.execute("INSERT OR IGNORE INTO ids VALUES (?)", (note.id,))
                body = "\n".join(
                    note.text(heading) for heading in note.sections if heading not in _UNSEARCHED
                )
                db.execute(
                    "REPLACE INTO notes (rowid, id, title, body, prefix, status) "
                    "SELECT rowid, id, ?, ?, ?, ? FROM ids WHERE id = ?",
                    (note.title, body, note.prefix, _status(note), note.id),
                )

    def search(self, query: str, prefix: str | None = None, limit: int = 10) -> list[Hit]:
        """The query is only words: nothing in it is an operator."""
        words = list(dict.fromkeys(re.findall(r"\w+", query.lower())))
        terms = [word for word in words if not _STOP_WORD.fullmatch(word)] or words
        if not terms:
            return []
        rows = self._db.execute(
            "SELECT id, title, status, snippet(notes, 2, '', '', '…', 24) FROM notes "
            "WHERE notes MATCH ?1 AND (?2 IS NULL OR prefix = ?2) ORDER BY bm25(notes, 5, 3, 1) LIMIT ?3",
            (" OR ".join(f'"{term}"' for term in terms[:MAX_TERMS]), prefix, limit),
        )
        return [Hit(name, title, status, " ".join(excerpt.split())) for name, title, status, excerpt in rows]


def _status(note: Note) -> str:
    fields = note.model_dump(mode="json", include={"verdict", "status"})
    return str(fields.get("verdict") or fields.get("status") or "")
