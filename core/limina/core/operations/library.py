"""Tagging notes and saving views."""

import re
from dataclasses import dataclass

from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import BadInput, Refused, Unknown
from limina.kb.explain import suggestion
from limina.kb.library import LIBRARY, NAME, Source, View, library_of, tags_of
from limina.kb.notes import KINDS, Note
from limina.kb.text import checked_text, shorten

MAX_TAGS, MAX_VIEWS, MAX_VIEW_LENGTH = 32, 100, 2000


def checked_name(text: str, what: str) -> str:
    if not re.fullmatch(NAME, text):
        raise BadInput(
            f"A {what} has up to 80 letters, digits, dots and hyphens; `{shorten(text, 40)}` will not do."
        )
    return text


def known_name(name: str, names: dict[str, View] | dict[str, Source], what: str) -> str:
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
            {checked_name(tag.removeprefix("#"), "tag").lower() for tag in tags}
            for tags in (self.add, self.remove)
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
        view.tag = view.tag and checked_name(view.tag.removeprefix("#"), "tag")
        view.status = view.status and checked_name(view.status, "status")
        checked_text(view.model_dump_json(), "view", MAX_VIEW_LENGTH)
        library.views[checked_name(self.name, "view's name")] = view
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
        del library.views[known_name(self.name, library.views, "view")]
        kb.write(LIBRARY, library)
        kb.emit("view", f"Removed the view {self.name}.")
        return {"name": self.name}
