"""What an operation works on: a kb that it can read and change, all or nothing."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from pydantic import BaseModel

from limina.kb import layout
from limina.kb.fixed_notes import render_active, render_state
from limina.kb.links import ACTIVE, STATE, fixed_links
from limina.kb.note_files import read_note
from limina.kb.notes import Note, note_id
from limina.kb.reader import Files, Kb, N
from limina.kb.state import Active, Event
from limina.kb.text import clean

Result = dict[str, Any]


@dataclass(frozen=True)
class Under:
    """The files inside one folder."""

    files: Files
    folder: str

    def read(self, path: str) -> bytes | None:
        return self.files.read(f"{self.folder}/{path}")

    def names(self, folder: str) -> list[str]:
        return self.files.names(f"{self.folder}/{folder}")


@dataclass(frozen=True)
class Draft:
    """Changes that are not committed yet, over the files that they change."""

    below: Files
    changes: dict[str, bytes] = field(default_factory=dict)

    def read(self, path: str) -> bytes | None:
        return self.changes[path] if path in self.changes else self.below.read(path)

    def names(self, folder: str) -> list[str]:
        below, inside = self.below.names(folder), f"{folder}/"
        changed = [
            path.removeprefix(inside).partition("/")[0] for path in self.changes if path.startswith(inside)
        ]
        return list(dict.fromkeys([*below, *changed])) if changed else below


class Transaction(Kb):
    def __init__(self, files: Files, actor: str, now: datetime) -> None:
        self.draft = Draft(files)
        super().__init__(self.draft)
        self.actor, self.now = actor, now
        self.emitted: list[Event] = []
        self._added: dict[str, str] = {}

    def path_of(self, kind: type[Note], name: str) -> str | None:
        return self._added.get(name) or super().path_of(kind, name)

    def parse(self, data: bytes, path: str) -> Note:
        """An operation changes the notes that it finds, so it gets its own."""
        return read_note(data, path)

    def write(self, path: str, content: str | bytes | BaseModel) -> None:
        if isinstance(content, BaseModel):
            content = content.model_dump_json(indent=1, exclude_none=True) + "\n"
        self.draft.changes[path] = content.encode() if isinstance(content, str) else content

    def save(self, note: Note) -> None:
        self.write(note.path, note.render())

    def add(self, note: N) -> N:
        """Give a new note its id and its file, and link it with its parents both ways."""
        from slugify import slugify

        number = self.state.counts[note.prefix] = self.state.counts.get(note.prefix, 0) + 1
        note.id = note_id(type(note), number)
        slug = slugify(note.title, max_length=48, word_boundary=True, save_order=True) or note.type_name
        note.path = f"{note.folder}/{note.id}-{slug}.md"
        note.sections["Links"] = fixed_links(note.path, "CHALLENGE", "ACTIVE")
        for parent in (self.note(name, Note) for name in note.parents):
            note.link_to(parent)
            parent.link_to(note)
            self.save(parent)
        self.save(note)
        self._added[note.id] = note.path
        return note

    def set_active(self, **changes: str | None) -> None:
        self.active = Active(**self.active.model_dump() | changes)
        self.write(ACTIVE, render_active(self.active))

    def emit(self, kind: str, text: str, subject: str | None = None) -> None:
        self.log(Event(seq=0, at=self.now, kind=kind, actor=self.actor, text=clean(text), subject=subject))

    def log(self, event: Event) -> None:
        """Append an event, under the next number."""
        seq = self.state.seq = self.state.seq + 1
        self.emitted.append(event := event.model_copy(update={"seq": seq}))
        line = event.model_dump_json(exclude_none=True).encode() + b"\n"
        self.write(layout.log_path(seq), (self.files.read(layout.log_path(seq)) or b"") + line)

    def close(self) -> None:
        """Write the state, if the operation changed anything."""
        if self.draft.changes or render_state(self.state).encode() != self.files.read(STATE):
            self.state.updated = self.now
            self.write(STATE, render_state(self.state))


class Operation(Protocol):
    def apply(self, kb: Transaction) -> Result:
        """Change `kb` and answer, or raise. It does nothing else, since it may be applied again."""
