"""A job's log and summary. Nothing that a run prints can issue a workflow command."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from limina.core.redaction import Redactor
from limina.core.views.inert import defused
from limina.kb.text import shorten

SECONDS_BETWEEN_PROGRESS = 10
_CHATTER = ("text", "command", "edit", "tool", "progress")


@contextmanager
def commands_off() -> Iterator[None]:
    """It also covers what child processes and tracebacks print."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


class Log:
    def __init__(self, redactor: Redactor, summary: Path) -> None:
        self._redactor, self._summary = redactor, summary
        self._last = time.monotonic()

    def report(self, kind: str, text: str) -> None:
        if kind == "progress" and time.monotonic() - self._last < SECONDS_BETWEEN_PROGRESS:
            return
        self._last, text = time.monotonic(), self._redactor.text(text)
        shown = shorten(text, 400) if kind in _CHATTER else text
        print(defused(f"{kind}: {shown}").replace("\n", "\n    "), flush=True)

    def error(self, text: str) -> None:
        """An annotation on the run's page. Call it with commands on."""
        message = defused(self._redactor.text(text))
        print(f"::error title=Limina::{message.replace('%', '%25').replace(chr(10), '%0A')}", flush=True)

    def summarise(self, markdown: str) -> None:
        with self._summary.open("a", encoding="utf-8") as file:
            file.write(f"{self._redactor.text(markdown)}\n\n")
