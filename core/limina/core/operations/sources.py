"""Adding and removing a mission's sources: addresses and uploads."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from limina.core.operations.guidance import Steer
from limina.core.operations.library import checked_name, known_name
from limina.core.operations.runs import Restart
from limina.core.redaction import MASK, Redactor
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import BadInput, Refused
from limina.kb.library import LIBRARY, Library, Source, library_of
from limina.kb.notes import GuidanceKind
from limina.kb.state import Status
from limina.kb.text import checked_text

MAX_UPLOAD, MAX_UPLOADS = 5_000_000, 50_000_000
MAX_SOURCES, MAX_ADDRESS = 100, 2000
_LOGIN = re.compile(r"://(?:[^/]*@|[^/]*:.*@)")
_SECRET_NAME = re.compile(
    r"(token|secret|pass(word|wd|phrase)?|pwd|sig(nature)?|credentials?|auth(orization)?|jwt|key)(?![a-z])",
    re.IGNORECASE,
)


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
        path = f"library/uploads/{checked_name(self.name, 'file name')}"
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
    if checked_name(name, "source's name") in library.sources:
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
        source = library.sources.pop(known_name(self.name, library.sources, "source"))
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
