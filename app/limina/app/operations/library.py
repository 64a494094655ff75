"""Notes, and what the team keeps beside them: comments, tags, saved views and sources."""

import base64
from typing import Annotated

from pydantic import Field

from limina.app.operations.define import Api, InMission
from limina.app.operations.missions import NoteId, Text
from limina.app.operations.paging import LIMIT, Cursor, Limit, Page, by_name, in_order, page, position
from limina.app.operations.shapes import library as shapes
from limina.app.operations.shapes.missions import GuidanceReceipt
from limina.app.operations.shapes.projects import Named
from limina.core.knowledge import views
from limina.core.knowledge.relations import note_in_context
from limina.core.operations import library, sources
from limina.core.operations.guidance import Steer
from limina.core.queries import Json
from limina.kb.errors import BadInput
from limina.kb.library import View, library_of
from limina.kb.note_files import identify_path
from limina.kb.notes import KINDS, GuidanceKind, note_id

api = Api("Notes and sources")
Label = Annotated[str, Field(min_length=1, max_length=80)]
Line = Annotated[str, Field(max_length=sources.MAX_ADDRESS)]
Kind = Annotated[str, Field(max_length=80, description="Such as hypothesis, experiment or finding.")]
State = Annotated[str, Field(max_length=80, description="A status or a verdict, such as WIN.")]
Labels = Annotated[tuple[Label, ...], Field(max_length=library.MAX_TAGS)]


def _notes(at: InMission, view: View, cursor: str, limit: int) -> Json:
    """With no words, only as many notes are read as fill the page."""
    if view.query.strip():
        return in_order(views.find_notes(at.store, view), cursor, limit)
    kb, prefixes = at.kb, [library.prefix_of(view.kind)] if view.kind else sorted(KINDS)
    names = (
        note_id(KINDS[prefix], number)
        for prefix in prefixes
        for number in range(kb.state.counts.get(prefix, 0), 0, -1)
    )
    ahead = (kb.find(name) for name in names if _newest_first(name) > cursor)
    return page(views.matching(ahead, view), lambda note: _newest_first(note["id"]), cursor, limit)


def _newest_first(name: str) -> str:
    prefix = name.rstrip("0123456789")
    return position(prefix, 10**10 - int(name.removeprefix(prefix)))


@api("GET /notes", Page[shapes.Note])
def list_notes(
    at: InMission,
    query: Line = "",
    kind: Kind = "",
    tag: Line = "",
    status: State = "",
    cursor: Cursor = "",
    limit: Limit = LIMIT,
) -> Json:
    """Find notes by words, kind, tag and status: the best match first, or else each kind's newest."""
    return _notes(
        at, View(query=query, kind=kind or None, tag=tag or None, status=status or None), cursor, limit
    )


@api("GET /notes/{note}", shapes.FullNote, resource=True)
def get_note(at: InMission, note: NoteId) -> Json:
    """Read a note in full, with its relations, comments and revisions. An experiment has its patch."""
    return note_in_context(at.store, note)


@api("POST /notes/{note}/comments", GuidanceReceipt, status=201)
def comment_on_note(at: InMission, note: NoteId, text: Text) -> Json:
    """Keep a remark about a note. It is for people: the agent does not get it."""
    return at.submit(Steer(text, GuidanceKind.COMMENT, note))


@api("PATCH /notes/{note}/tags", shapes.Tags)
def tag_note(at: InMission, note: NoteId, add: Labels = (), remove: Labels = ()) -> Json:
    """Add and remove a note's tags."""
    if not add and not remove:
        raise BadInput("Give tags to `add` or to `remove`.")
    return at.submit(library.Tag(note, add, remove))


@api("GET /tags", Page[shapes.TagUse])
def list_tags(at: InMission, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List the tags in use, each with its notes."""
    used: dict[str, list[str]] = {}
    files = (
        item for kind in KINDS.values() for item in at.store.snapshot().files(f"kb/{kind.folder}").items()
    )
    # Parsing is most of the time, and few notes have tags.
    found = (identify_path(path.removeprefix("kb/")) for path, data in files if b"tags" in data)
    for note in views.matching((at.kb.find(each[1]) for each in found if each), View()):
        for tag in note["tags"]:
            used.setdefault(tag, []).append(note["id"])
    return by_name(({"tag": tag, "notes": notes} for tag, notes in used.items()), "tag", cursor, limit)


@api("GET /views", Page[shapes.View])
def list_views(at: InMission, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List the saved searches."""
    saved = ({"name": name} | dict(view) for name, view in library_of(at.kb).views.items())
    return by_name(saved, "name", cursor, limit)


@api("GET /views/{view}", Page[shapes.Note])
def open_view(at: InMission, view: Label, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List the notes that a saved search finds now."""
    return in_order(views.open_view(at.store, view), cursor, limit)


@api("PUT /views/{view}", shapes.View)
def save_view(
    at: InMission, view: Label, query: Line = "", kind: Kind = "", tag: Line = "", status: State = ""
) -> Json:
    """Save a search under a name."""
    saved = View(query=query, kind=kind or None, tag=tag or None, status=status or None)
    return at.submit(library.SaveView(view, saved))


@api("DELETE /views/{view}", Named)
def remove_view(at: InMission, view: Label) -> Json:
    """Remove a saved search."""
    return at.submit(library.RemoveView(view))


@api("GET /sources", Page[shapes.Source])
def list_sources(at: InMission, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List the addresses and files that the agent was given."""
    given = ({"name": name} | dict(source) for name, source in library_of(at.kb).sources.items())
    return by_name(given, "name", cursor, limit)


@api("POST /sources", shapes.Source, status=201)
def add_source(at: InMission, address: Line, source: Label | None = None, about: Line = "") -> Json:
    """Give the agent a URL or a connector's URI, whose host it may then reach. `source` names it."""
    return at.submit(sources.AddSource(address, source, about))


@api("POST /uploads", shapes.Source, status=201)
def upload_source(
    at: InMission,
    source: Annotated[Label, Field(description="The file's name.")],
    content: Annotated[str, Field(description="The file in base64, up to 5 MB before encoding.")],
    about: Line = "",
) -> Json:
    """Give the agent a file. It is committed to the mission's branch."""
    try:
        data = base64.b64decode("".join(content.split()), validate=True)
    except ValueError:
        raise BadInput("`content` is not base64.") from None
    return at.submit(sources.Upload(source, data, about))


@api("DELETE /sources/{source}", Named)
def remove_source(at: InMission, source: Label) -> Json:
    """Remove a source. An upload stays in the branch's history."""
    return at.submit(sources.RemoveSource(source))
