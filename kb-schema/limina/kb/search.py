"""Ranked full-text search over notes. The index is derived, and may be deleted at any time."""

import re
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from limina.kb.notes import KINDS, Guidance, GuidanceKind, Hypothesis, Note, qualified

MAX_TERMS = 64
MANY_CLAIMS, FEWEST_TERMS = 100, 20
# Part of the index's file name, so that two versions of Limina never share one.
INDEX_FORMAT = 3
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS version (name TEXT);
CREATE TABLE IF NOT EXISTS notes (id TEXT, title TEXT, status TEXT, remark INTEGER);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(id, title, body, tokenize='porter unicode61');
CREATE VIRTUAL TABLE IF NOT EXISTS claims USING fts5(title, statement, tokenize='porter unicode61');
"""
_STOP_WORD = re.compile(
    "an?|and|are|as|at|be|by|can|for|from|if|in|into|is|it|its|of|on|or|our|should|so|than|that|the|them"
    "|they|this|to|we|when|will|with|would"
)
# These are the same in every note of a kind.
_UNSEARCHED = ("Links", "Setup", "Expected Outcome")


@dataclass(frozen=True)
class Hit:
    id: str
    title: str
    status: str
    excerpt: str


class SearchIndex:
    """A query is only words: nothing in it is an operator."""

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
            for table in ("version", "notes", "words", "claims") if replace_all else ("version",):
                db.execute(f"DELETE FROM {table}")
            db.execute("INSERT INTO version VALUES (?)", (version,))
            for note in notes:
                self._put(note)

    def search(self, query: str, limit: int, *, remarks: bool) -> list[Hit]:
        """`remarks` are the comments that people did not mean for the agent."""
        return self._hits(
            "SELECT notes.id, notes.title, status, snippet(words, 2, '', '', '…', 24) "
            "FROM words JOIN notes ON notes.rowid = words.rowid "
            f"WHERE words MATCH ? AND remark <= {int(remarks)} ORDER BY bm25(words, 5, 3, 1) LIMIT ?",
            terms(query),
            limit,
        )

    def similar(self, claim: str, limit: int) -> list[Hit]:
        """Hypotheses that claim the like. Dead ends get a head start, and of equals the oldest is first."""
        return self._hits(
            "SELECT id, notes.title, status, snippet(claims, 1, '', '', '…', 32) "
            "FROM claims JOIN notes ON notes.rowid = claims.rowid WHERE claims MATCH ? "
            "ORDER BY bm25(claims, 2, 1) * (1 + 0.2 * (status LIKE 'REJECTED%')), notes.rowid "
            "LIMIT ?",
            self._telling(terms(claim)),
            limit,
        )

    def _telling(self, words: list[str]) -> list[str]:
        """Without the words that many claims share: they take most of the time, and change little."""
        count = "SELECT count(*) FROM claims WHERE claims MATCH ?"
        found = sorted((self._db.execute(count, (_any_of([word]),)).fetchone()[0], word) for word in words)
        shared = [word for claims, word in found if claims > 1][:FEWEST_TERMS]
        return [word for claims, word in found if claims <= MANY_CLAIMS or word in shared]

    def _hits(self, select: str, words: list[str], limit: int) -> list[Hit]:
        rows = self._db.execute(select, (_any_of(words), limit)).fetchall() if words else []
        return [Hit(name, title, status, " ".join(excerpt.split())) for name, title, status, excerpt in rows]

    def _put(self, note: Note) -> None:
        status = next(filter(None, (getattr(note, key, "") for key in ("verdict", "status", "decision"))), "")
        self._db.execute(
            "REPLACE INTO notes (rowid, id, title, status, remark) VALUES (?, ?, ?, ?, ?)",
            (
                row := _row_of(note),
                note.id,
                note.title,
                qualified(str(status), note.imported),
                is_remark(note),
            ),
        )
        body = "\n".join(note.text(heading) for heading in note.sections if heading not in _UNSEARCHED)
        self._db.execute(
            "REPLACE INTO words (rowid, id, title, body) VALUES (?, ?, ?, ?)",
            (row, note.id, note.title, body),
        )
        if isinstance(note, Hypothesis):
            self._db.execute(
                "REPLACE INTO claims (rowid, title, statement) VALUES (?, ?, ?)",
                (row, note.title, note.text("Statement")),
            )


def _row_of(note: Note) -> int:
    return list(KINDS).index(note.prefix) * 10**9 + int(note.id.removeprefix(note.prefix))


def is_remark(note: Note) -> bool:
    return isinstance(note, Guidance) and note.kind == GuidanceKind.COMMENT


def terms(text: str) -> list[str]:
    words = list(dict.fromkeys(re.findall(r"\w+", text.lower())))
    return ([word for word in words if not _STOP_WORD.fullmatch(word)] or words)[:MAX_TERMS]


def _any_of(words: list[str]) -> str:
    return " OR ".join(f'"{spelling}"' for word in words for spelling in _spellings(word))


def _spellings(word: str) -> list[str]:
    """The stemmer takes `vectorise` and `vectorize` for different words."""
    if match := re.fullmatch(r"(\w{3,}i)[sz](e[ds]?|ing|ations?)", word):
        return [f"{match[1]}{letter}{match[2]}" for letter in "sz"]
    return [word]
