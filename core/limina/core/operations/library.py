"""Tagging notes, saving views and adding sources."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from limina.core.operations.guidance import Steer
from limina.core.operations.runs import Restart
from limina.core.redaction import MASK, Redactor
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import BadInput, Refused, Unknown
from limina.kb.explain import suggestion
from limina.kb.library import LIBRARY, NAME, Library, Source, View, library_of, tags_of
from limina.kb.notes import KINDS, GuidanceKind, Note
from limina.kb.state import Status
from limina.kb.text import checked_text, shorten

MAX_TAGS, MAX_VIEWS, MAX_SOURCES = 32, 100, 100
MAX_UPLOAD, MAX_UPLOADS = 5_000_000, 50_000_000
MAX_ADDRESS = 2000
_LOGIN = re.compile(r"://(?:[^/]*@|[^/]*:.*@)")
_SECRET_NAME = re.compile(
    r"(token|secret|pass(word|wd|phrase)?|pwd|sig(nature)?|credentials?|auth(orization)?|jwt|key)(?![a-z])",
    re.IGNORECASE,
)


def _name(text: str, what: str) -> str:
    if not re.fullmatch(NAME, text):
        raise BadInput(
            f"A {what} has up to 80 letters, digits, dots and hyphens; `{shorten(text, 40)}` will not do."
        )
    return text


def _known(name: str, names: dict[str, View] | dict[str, Source], what: str) -> str:
    if name not in names:
        raise Unknown(
            f"There is no {what} `{shorten(name, 40)}`. {suggestion(name, names) if names else ''}".strip()
        )
    return name


@dataclass(frozen=True)
class Tag:
    note: str
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()

    def apply(self, kb: Transaction) -> Result:
        note = kb.note(self.note, Note)
        add, remove = (
            {_name(tag.removeprefix("#"), "tag").lower() for tag in tags} for tags in (self.add, self.remove)
        )
        if len(tags := sorted({*tags_of(note), *add} - remove)) > MAX_TAGS:
            raise BadInput(f"A note has at most {MAX_TAGS} tags.")
        if tags != sorted(tags_of(note)):
            kb.save(note.model_copy(update={"tags": tags}))
            kb.emit("tagged", f"{note.id} is tagged {', '.join(tags) or 'with nothing'}.", note.id)
        return {"id": note.id, "tags": tags}


@dataclass(frozen=True)
class SaveView:
    name: str
    view: View

    def apply(self, kb: Transaction) -> Result:
        library, view = library_of(kb), self.view.model_copy()
        if not (view.query.strip() or view.kind or view.tag or view.status):
            raise BadInput("A view needs words to search for, a kind, a tag or a status.")
        view.kind = view.kind and prefix_of(view.kind)
        view.tag = view.tag and _name(view.tag.removeprefix("#"), "tag")
        view.status = view.status and _name(view.status, "status")
        checked_text(view.model_dump_json(), "view", MAX_ADDRESS)
        library.views[_name(self.name, "view's name")] = view
        if len(library.views) > MAX_VIEWS:
            raise Refused(f"A mission has at most {MAX_VIEWS} views. Remove one first.")
        kb.write(LIBRARY, library)
        kb.emit("view", f"Saved the view {self.name}.")
        return {"name": self.name} | view.model_dump()


def prefix_of(kind: str) -> str:
    """`finding`, `Findings` and `F` all mean F."""
    names = {note.type_name: prefix for prefix, note in KINDS.items()}
    spelled = names | {f"{name}s": prefix for name, prefix in names.items()} | {"hypotheses": "H"}
    if prefix := spelled.get(kind.lower()) or (kind.upper() if kind.upper() in KINDS else None):
        return prefix
    raise BadInput(f"`{shorten(kind, 40)}` is not a kind of note. {suggestion(kind, names)}")


@dataclass(frozen=True)
class RemoveView:
    name: str

    def apply(self, kb: Transaction) -> Result:
        library = library_of(kb)
        del library.views[_known(self.name, library.views, "view")]
        kb.write(LIBRARY, library)
        kb.emit("view", f"Removed the view {self.name}.")
        return {"name": self.name}


@dataclass(frozen=True)
class AddSource:
    """An `http(s)` address is a URL. Any other, such as `postgres://example.org/runs`, is a connector."""

    address: str
    name: str | None = None
    about: str = ""

    def apply(self, kb: Transaction) -> Result:
        scheme, host = checked_address(self.address)
        kind = "url" if scheme in ("http", "https") else "connector"
        source = Source(kind=kind, address=self.address, added_by=kb.actor, about=self.about, host=host)
        taken, stem = library_of(kb).sources, (host or scheme).partition(":")[0][:70]
        free = next(
            name for n in range(1, MAX_SOURCES + 2) if (name := f"{stem}-{n}".removesuffix("-1")) not in taken
        )
        return _add(kb, self.name or free, source)


def checked_address(address: str) -> tuple[str, str | None]:
    """The scheme, and the host to allow. The address is never repeated, since it may hold a credential."""
    names = " ".join(re.findall(r"[?&;#]([\w.-]+)=", address[:MAX_ADDRESS]))
    if _LOGIN.search(address) or _SECRET_NAME.search(names) or Redactor().finds(address) or MASK in address:
        raise BadInput("That address holds a credential. Leave it out, and use `limina resource secret`.")
    try:
        parts = urlsplit(address)
        port = parts.port
    except ValueError as error:
        raise BadInput("That address cannot be read. Write it as `https://example.org/page`.") from error
    named = re.fullmatch(r"[\w-]+(\.[\w-]+)*", parts.hostname or "")
    if not named or not parts.scheme or len(address) > MAX_ADDRESS or re.search(r"[\s<>]", address):
        raise BadInput(
            "A source is one address with a host, such as `https://example.org/page`, or a file to upload."
        )
    # The runner's own services are opened only by the mission's `network` setting.
    public = re.fullmatch(r"([\w-]+\.)+[a-z]{2,}", named[0]) and not named[0].endswith(".localhost")
    return parts.scheme, f"{named[0]}{f':{port}' if port else ''}" if public else None


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    about: str = ""

    def apply(self, kb: Transaction) -> Result:
        path = f"library/uploads/{_name(self.name, 'file name')}"
        if len(self.content) > MAX_UPLOAD:
            raise BadInput(f"An upload has at most {MAX_UPLOAD // 10**6} MB. Add a larger file by its URL.")
        others = (kb.data(f"library/uploads/{name}") for name in kb.files.names("library/uploads"))
        if len(self.content) + sum(map(len, others)) > MAX_UPLOADS:
            raise Refused(f"A mission's uploads have at most {MAX_UPLOADS // 10**6} MB in all.")
        if Redactor().finds(self.content):
            raise BadInput(f"{self.name} holds a credential, and uploads are committed. Take it out first.")
        kb.write(path, self.content)
        return _add(kb, self.name, Source(kind="upload", address=path, added_by=kb.actor, about=self.about))


def _add(kb: Transaction, name: str, source: Source) -> Result:
    library = library_of(kb)
    if _name(name, "source's name") in library.sources:
        raise Refused(f"There is a source `{name}` already. Remove it first, or use another name.")
    if len(library.sources) >= MAX_SOURCES:
        raise Refused(f"A mission has at most {MAX_SOURCES} sources. Remove one first.")
    source.about = source.about and checked_text(source.about, "description", MAX_ADDRESS)
    library.sources[name] = source
    _changed(kb, library, f"The source {name} was added. {describe_source(name, source)}")
    return {"name": name} | source.model_dump()


def describe_source(name: str, source: Source) -> str:
    """For the agent."""
    where = (
        f"`read {name}` opens it; a confined agent also has ~/sources/{name}."
        if source.kind == "upload"
        else source.address
    )
    return f"{where} {source.about}".strip()


@dataclass(frozen=True)
class RemoveSource:
    """An upload stays in the branch's history."""

    name: str

    def apply(self, kb: Transaction) -> Result:
        library = library_of(kb)
        source = library.sources.pop(_known(self.name, library.sources, "source"))
        if source.kind == "upload":
            kb.write(source.address, b"")
        _changed(kb, library, f"The source {self.name} was removed.")
        return {"name": self.name}


def _changed(kb: Transaction, library: Library, news: str) -> None:
    kb.write(LIBRARY, library)
    kb.emit("source", news)
    if kb.state.lineage and kb.state.status not in (Status.COMPLETE, Status.ARCHIVED):
        Steer(news, GuidanceKind.STEER).apply(kb)
    Restart("The sources changed, so the work restarts with them.").apply(kb)
