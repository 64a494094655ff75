"""Guidance on its way to the agent: handed to the engine, heard, and acknowledged once the model answers."""

import threading
from collections.abc import Callable, Sequence

from limina.action.scribe import Scribe
from limina.core.operations.guidance import Acknowledge
from limina.kb.notes import Guidance

# A tool call can overtake the engine's word that it has passed the guidance on.
RECEIPT_SECONDS = 0.3


class Inbox:
    """An engine's Receipts."""

    def __init__(self, scribe: Scribe) -> None:
        self._scribe = scribe
        self._changed, self._acknowledging = threading.Condition(), threading.Lock()
        self._handed: dict[str, str] = {}
        self._heard: set[str] = set()

    def waiting(self) -> list[Guidance]:
        """The pending messages that the engine does not have."""
        with self._changed:
            kb = self._scribe.kb
            names = [name for name in kb.state.pending if name not in {*self._handed, *self._heard}]
        return [kb.note(name, Guidance) for name in names]

    def hand_over(self, take: Callable[[str], bool] = bool) -> str:
        """Offer what is waiting to `take`, and return its text if it was taken."""
        with self._changed:
            notes = self.waiting()
            if not notes or not take(text := render_guidance(notes)):
                return ""
            self._handed |= {note.id: render_guidance([note]) for note in notes}
            return text

    def heard(self, text: str) -> None:
        with self._changed:
            self._heard |= {name for name, message in self._handed.items() if message in text}
            self._handed = {name: said for name, said in self._handed.items() if name not in self._heard}
            self._changed.notify_all()

    def answered(self) -> None:
        with self._acknowledging:
            with self._changed:
                names = tuple(sorted(self._heard))
            if names:
                self._scribe.do(Acknowledge(names))
                with self._changed:
                    self._heard.difference_update(names)

    def tool_called(self) -> bool:
        """Acknowledge what the model had when it made the call. Tell whether more is on its way."""
        with self._changed:
            all_heard = self._changed.wait_for(lambda: not self._handed, RECEIPT_SECONDS)
        self.answered()
        return not all_heard

    def take_back(self, *, heard_too: bool = False) -> None:
        """At the end of a turn, or with `heard_too` of a conversation."""
        with self._changed:
            self._handed.clear()
            if heard_too:
                self._heard.clear()


def render_guidance(notes: Sequence[Guidance]) -> str:
    return "\n\n".join(
        f"Guidance {note.id} ({note.kind}{f', about {note.about}' if note.about else ''}) "
        f"from {note.author}:\n{note.text('Message')}"
        for note in notes
    )
