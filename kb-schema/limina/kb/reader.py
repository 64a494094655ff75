"""Reading a kb as typed values, from a folder or from wherever its files are."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from limina.kb import layout
from limina.kb.errors import FileProblem, LiminaError, Unknown
from limina.kb.fixed_notes import parse_active, parse_state
from limina.kb.links import ACTIVE, CHALLENGE, STATE
from limina.kb.measurement import Measurement, Preflight
from limina.kb.mission import Mission, parse_challenge
from limina.kb.note_files import identify_path, read_note
from limina.kb.notes import Note, identify, note_id
from limina.kb.state import Active, Event, State
from limina.kb.text import decode, shorten

SMALL_NOTE = 8192
N = TypeVar("N", bound=Note)
M = TypeVar("M", bound=BaseModel)


class Files(Protocol):
    def read(self, path: str) -> bytes | None: ...

    def names(self, folder: str) -> list[str]:
        """The names directly inside `folder`, which need not exist."""


@dataclass(frozen=True)
class Folder:
    root: Path

    def read(self, path: str) -> bytes | None:
        # With pathlib and file objects, a small file takes three times as long. A pipe must not block.
        try:
            file = os.open(f"{self.root}/{path}", os.O_RDONLY | os.O_NONBLOCK)
        except (FileNotFoundError, NotADirectoryError):
            return None
        try:
            status = os.fstat(file)
            return os.read(file, status.st_size) if stat.S_ISREG(status.st_mode) else None
        finally:
            os.close(file)

    def names(self, folder: str) -> list[str]:
        name = f"{self.root}/{folder}"
        real = os.path.isdir(name) and not os.path.islink(name)  # noqa: PTH112, PTH114
        return os.listdir(name) if real else []  # noqa: PTH208


class InMemory:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._names: dict[str, dict[str, None]] = defaultdict(dict)
        for path in files:
            while path:
                path, _, name = path.rpartition("/")
                self._names[path][name] = None

    def read(self, path: str) -> bytes | None:
        return self._files.get(path)

    def names(self, folder: str) -> list[str]:
        return list(self._names.get(folder, ()))


def walk(files: Files, folder: str = "") -> Iterator[str]:
    """The path of every file under `folder`, apart from what git and Obsidian keep for themselves."""
    for name in sorted(name for name in files.names(folder) if name.lower() not in (".git", ".obsidian")):
        path = f"{folder}/{name}".lstrip("/")
        yield from walk(files, path) if files.names(path) else [path]


def parse_record(data: bytes, path: str, model: type[M]) -> M:
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise FileProblem(path, 1, f"this record is damaged ({error.errors()[0]['msg']}).") from error


_shared_note = lru_cache(maxsize=128)(read_note)


@cache
def _indexer(folder: str) -> Callable[[tuple[str, ...]], dict[str, str]]:
    """It remembers the folder's latest listing, which is mostly the same in the next version of a kb."""
    return lru_cache(maxsize=1)(lambda files: {file.partition("-")[0]: file for file in files})


class Kb:
    """One version of a kb. Each note is read when it is asked for, so size costs little."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._paths: dict[str, dict[str, str]] = {}

    def data(self, path: str) -> bytes:
        if (data := self.files.read(path)) is None:
            raise LiminaError(f"The kb has no {path}. `limina kb validate` lists what is missing.")
        return data

    def text(self, path: str) -> str:
        return decode(self.data(path), path)

    def record(self, path: str, model: type[M]) -> M:
        return parse_record(self.data(path), path, model)

    @cached_property
    def state(self) -> State:
        return parse_state(self.text(STATE))

    @cached_property
    def mission(self) -> Mission:
        return parse_challenge(self.text(CHALLENGE))

    @cached_property
    def active(self) -> Active:
        return parse_active(self.text(ACTIVE))

    @property
    def preflight(self) -> Preflight | None:
        return self.record(layout.PREFLIGHT, Preflight) if self.files.read(layout.PREFLIGHT) else None

    def measurement(self, experiment: str) -> Measurement:
        return self.record(layout.measurement_path(experiment), Measurement)

    def patch(self, experiment: str) -> bytes:
        return self.files.read(layout.patch_path(experiment)) or b""

    def path_of(self, kind: type[Note], name: str) -> str | None:
        if kind.folder not in self._paths:
            self._paths[kind.folder] = _indexer(kind.folder)(tuple(self.files.names(kind.folder)))
        file = self._paths[kind.folder].get(name)
        return f"{kind.folder}/{file}" if file and identify_path(f"{kind.folder}/{file}") else None

    def find(self, name: str) -> Note | None:
        identity = identify(name)
        path = self.path_of(*identity) if identity else None
        return self.parse(self.data(path), path) if path else None

    def parse(self, data: bytes, path: str) -> Note:
        """Readers share a note, so they must not change it."""
        return (_shared_note if len(data) <= SMALL_NOTE else read_note)(data, path)

    def note(self, name: str, kind: type[N]) -> N:
        """The note of that kind with this id, or a refusal that says which there are."""
        if isinstance(found := self.find(name), kind):
            return found
        if kind is Note:
            raise Unknown(f"There is no note `{shorten(name, 40)}`. Ids look like H001, E002 and F001.")
        count = self.state.counts.get(kind.prefix, 0)
        known = f"The latest is {note_id(kind, count)}." if count else "There is none yet."
        raise Unknown(f"There is no {kind.type_name} `{shorten(name, 40)}`. {known}")

    def newest(self, kind: type[N]) -> Iterator[N]:
        for number in range(self.state.counts.get(kind.prefix, 0), 0, -1):
            if isinstance(found := self.find(note_id(kind, number)), kind):
                yield found

    def all(self, kind: type[N]) -> list[N]:
        return list(self.newest(kind))[::-1]

    def events(self, since: int = 0) -> Iterator[Event]:
        """The events after number `since`, in order."""
        since = max(since, 0)
        while since < self.state.seq:
            skipped = since % layout.EVENTS_PER_CHUNK
            yield from map(
                Event.model_validate_json, self.data(layout.log_path(since + 1)).splitlines()[skipped:]
            )
            since += layout.EVENTS_PER_CHUNK - skipped
