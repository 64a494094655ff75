"""`/limina tag`, `/limina view` and `/limina source`, from their words to operations and back."""

import re

from limina.core.github.sync.hearing import Answer, Refuse
from limina.core.knowledge.views import open_view
from limina.core.operations.library import RemoveView, SaveView, Tag
from limina.core.operations.sources import AddSource, RemoveSource
from limina.core.store.store import Store
from limina.core.store.transaction import Operation
from limina.core.views.inert import inline
from limina.kb.errors import LiminaError
from limina.kb.library import View

NOTES_SHOWN = 30
_FILTERS = ("kind", "tag", "status")


def tag(argument: str) -> Operation:
    note, *words = argument.replace(",", " ").split() or [""]
    if not words:
        return Refuse("Name a note and its tags: `/limina tag F002 keep`. A minus removes one: `-keep`.")
    added = tuple(word for word in words if not word.startswith("-"))
    return Tag(note, added, tuple(word[1:] for word in words if word.startswith("-")))


def view(argument: str, store: Store) -> Operation:
    match argument.split():
        case ["save", name, *words]:
            filters = {key: value for key, _, value in (w.partition(":") for w in words) if key in _FILTERS}
            query = " ".join(
                word for word in words if word.partition(":")[0] not in _FILTERS or ":" not in word
            )
            return SaveView(
                name, View(query=query, **{key: value for key, value in filters.items() if value})
            )
        case ["remove", name]:
            return RemoveView(name)
        case [name] | ["show", name]:
            return _shown(store, name)
    return Refuse(
        "Write `/limina view save NAME kind:finding tag:keep WORDS`, `view NAME` or `view remove NAME`."
    )


def _shown(store: Store, name: str) -> Operation:
    try:
        notes = open_view(store, name)
    except LiminaError as error:
        return Refuse(str(error))
    lines = "\n".join(f"- {note['id']} {inline(note['title'])}" for note in notes[:NOTES_SHOWN])
    lines += f"\n- and {len(notes) - NOTES_SHOWN} more" * (len(notes) > NOTES_SHOWN)
    return Answer(f"The view {inline(name)}:\n\n{lines or 'No note matches it yet.'}")


def source(argument: str) -> Operation:
    if removed := re.fullmatch(r"remove\s+(\S+)", argument):
        return RemoveSource(removed[1])
    if added := re.fullmatch(r"(?:add\s+)?<?(\S+?://[^\s>]+)>?(?:\s+as\s+(\S+))?\s*(.*)", argument):
        return AddSource(added[1], added[2], added[3].removeprefix("- "))
    return Refuse(
        "Write `/limina source add URL`, or `source remove NAME`. To upload a file, use `limina source`."
    )


def as_words(operation: Operation) -> str | None:
    """What follows `/limina` in the comment that asks for `operation`."""
    match operation:
        case Tag(note, add, remove):
            words = ["tag", note, *add, *(f"-{name}" for name in remove)]
        case SaveView(name, saved):
            filters = (f"{key}:{value}" for key in _FILTERS if (value := getattr(saved, key)))
            words = ["view save", name, *filters, saved.query.replace(":", " ")]
        case RemoveView(name):
            words = ["view remove", name]
        case AddSource(address, called, about):
            words = ["source add", f"<{address}>", f"as {called}" if called else "", about and f"- {about}"]
        case RemoveSource(name):
            words = ["source remove", name]
        case _:
            return None
    return " ".join(" ".join(words).split())
