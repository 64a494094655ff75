"""A note among its neighbours: what it rests on, what refers to it, and how it came to be."""

import re

from limina.core import queries
from limina.core.queries import Json
from limina.core.store.store import Store
from limina.kb.library import tags_of
from limina.kb.notes import Guidance, GuidanceKind, Note
from limina.kb.reader import Kb

MAX_MENTIONS = 200


def note_in_context(store: Store, name: str) -> Json:
    kb = store.read()
    note = kb.note(name, Note)
    about = [each for each in kb.all(Guidance) if each.about == note.id]
    linked = [other for other in map(kb.find, note.links) if other]
    mentioning = [other for other in _mentions(store, note) if other.id not in note.parents]
    referring = [other for other in linked if note.id in other.links and other.id not in note.parents]
    return queries.artifact(kb, note.id) | {
        "tags": tags_of(note),
        "relations": [_brief(other) | {"relation": _relation(note, other)} for other in linked],
        "backlinks": list({other.id: _brief(other) for other in (*referring, *mentioning, *about)}.values()),
        "comments": [_comment(each) for each in about if each.kind == GuidanceKind.COMMENT],
        "revisions": revisions(store, note),
    }


def revisions(store: Store, note: Note) -> list[Json]:
    """The commits that changed the note, oldest first."""
    store.branch.fetch_history()
    commit = store.snapshot().commit or ""
    options = ("--reverse", "--remove-empty", "--no-follow", "--no-show-signature", "--format=%H %cI %s")
    log = store.branch.git.text("log", *options, commit, "--", f":(literal)kb/{note.path}")
    return [
        dict(zip(("commit", "at", "summary"), line.split(" ", 2), strict=False)) for line in log.splitlines()
    ]


def _mentions(store: Store, note: Note) -> list[Note]:
    kb: Kb = store.read()
    hits = (
        kb.find(hit["id"]) for hit in queries.search(store, note.id, MAX_MENTIONS) if hit["id"] != note.id
    )
    named = re.compile(rf"\b{note.id}\b")
    return [hit for hit in hits if hit and any(map(named.search, [hit.title, *hit.sections.values()]))]


def _relation(note: Note, other: Note) -> str:
    return "parent" if other.id in note.parents else "child" if note.id in other.parents else "related"


def _brief(note: Note) -> Json:
    return {"id": note.id, "title": note.title}


def _comment(note: Guidance) -> Json:
    return {
        "id": note.id,
        "author": note.author,
        "at": note.received.isoformat(),
        "text": note.text("Message"),
    }
