"""What the team keeps beside the research: tags on notes, saved views and sources."""

from typing import Annotated, Literal

from pydantic import Field

from limina.kb.mission import Mission
from limina.kb.notes import Note
from limina.kb.reader import Kb
from limina.kb.record import Record

LIBRARY = "library/library.json"
NAME = r"\w[\w.-]{0,79}"


class View(Record):
    """A named search. `kind` is a note's prefix, and `status` a status or a verdict."""

    query: str = ""
    kind: str | None = None
    tag: str | None = None
    status: str | None = None


class Source(Record):
    """`address` is a URL, a connector's URI, or an upload's path in the kb."""

    kind: Literal["url", "connector", "upload"]
    address: str
    added_by: str
    about: str = ""
    host: str | None = None


class Library(Record):
    views: dict[str, View] = {}
    sources: dict[Annotated[str, Field(pattern=rf"^{NAME}$")], Source] = {}

    @property
    def hosts(self) -> list[str]:
        """The mission may reach its sources."""
        return sorted({source.host for source in self.sources.values() if source.host})


def library_of(kb: Kb) -> Library:
    return kb.record(LIBRARY, Library) if kb.files.read(LIBRARY) else Library()


def with_sources(kb: Kb) -> Mission:
    """The mission, with the hosts of the sources that were added since among its own."""
    listed = [kb.mission.sections.get("Sources", ""), *(f"https://{host}" for host in library_of(kb).hosts)]
    return kb.mission.model_copy(update={"sections": kb.mission.sections | {"Sources": "\n".join(listed)}})


def uploads_of(kb: Kb) -> dict[str, bytes]:
    sources = library_of(kb).sources.items()
    return {name: kb.data(source.address) for name, source in sources if source.kind == "upload"}


def tags_of(note: Note) -> list[str]:
    tags = (note.model_extra or {}).get("tags", [])
    return [str(tag) for tag in tags] if isinstance(tags, list) else [str(tags)]
