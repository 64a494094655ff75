"""Guidance on its way to the agent. It stays pending until the agent shows signs of having it."""

import threading

from limina.action.scribe import Scribe
from limina.core.operations.guidance import Acknowledge
from limina.kb.notes import Guidance


class Inbox:
    def __init__(self, scribe: Scribe) -> None:
        self._scribe, self._lock = scribe, threading.Lock()
        self._taken: set[str] = set()
        self._delivered: set[str] = set()

    def take(self) -> list[Guidance]:
        """The pending messages that nobody else is delivering. Follow with `delivered` or `put_back`."""
        with self._lock:
            kb = self._scribe.kb
            names = [name for name in kb.state.pending if name not in self._taken]
            self._taken.update(names)
        return [kb.note(name, Guidance) for name in names]

    def put_back(self, notes: list[Guidance]) -> None:
        with self._lock:
            self._taken.difference_update(note.id for note in notes)

    def delivered(self, notes: list[Guidance]) -> None:
        with self._lock:
            self._delivered.update(note.id for note in notes)

    def acknowledge(self) -> None:
        """Call it whenever the agent acts."""
        with self._lock:
            if self._delivered:
                self._scribe.do(Acknowledge(tuple(sorted(self._delivered))))
                self._taken -= self._delivered
                self._delivered.clear()


def render_guidance(notes: list[Guidance]) -> str:
    return "\n\n".join(
        f"Guidance {note.id} ({note.kind}{f', about {note.about}' if note.about else ''}) "
        f"from {note.author}:\n{note.text('Message')}"
        for note in notes
    )
