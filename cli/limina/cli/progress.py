"""Live progress: a spinner on a terminal, and plain lines in a pipe."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from limina.action.options import Report, RunOptions
from limina.action.signals import stop_on_signals
from limina.cli.output import wants_json
from limina.kb.text import clean, shorten

SECONDS_BETWEEN_PLAIN_UPDATES = 5
_CHATTER = ("text", "command", "edit", "tool")
_STYLES = {"WIN:": "bold green", "INVALID:": "red", "NO_GAIN:": "yellow", "INCONCLUSIVE:": "yellow"}
_KIND_STYLES = {
    "fail": "red",
    "error": "red",
    "warning": "yellow",
    "blocked_host": "yellow",
    "standing": "bold",
}


@contextmanager
def live_progress(*, stderr: bool = False) -> Iterator[Report]:
    console = Console(file=sys.stderr if stderr or wants_json() else sys.stdout, soft_wrap=True)
    started = last_line = time.monotonic()
    with console.status("") as spinner:

        def report(kind: str, text: str) -> None:
            nonlocal last_line
            now, text = time.monotonic(), clean(text)
            if kind == "progress" and console.is_terminal:
                spinner.update(Text(shorten(text, console.width - 4)))
            elif kind != "progress" or now - last_line > SECONDS_BETWEEN_PLAIN_UPDATES:
                last_line = now
                minutes, seconds = divmod(int(now - started), 60)
                console.print(Text.assemble((f"{minutes:3d}:{seconds:02d}  ", "dim"), _styled(kind, text)))
                spinner.update("")

        yield report


def _styled(kind: str, text: str) -> Text:
    if kind in (*_CHATTER, "progress"):
        return Text(f"  {'$ ' if kind == 'command' else ''}{shorten(text, 160)}", style="dim")
    line = Text(
        f"{'Warning: ' * (kind == 'warning')}{text}".replace("\n", "\n        "), _KIND_STYLES.get(kind, "")
    )
    for word, style in _STYLES.items() if kind == "verdict" else ():
        line.highlight_words([word], style)
    return line


@contextmanager
def working(unsandboxed: bool, *, stderr: bool = False) -> Iterator[RunOptions]:
    """The options for work done in this process, which shows progress and ends cleanly on Ctrl-C."""
    with live_progress(stderr=stderr) as report:
        options = RunOptions(os.environ, report, unsandboxed)
        with stop_on_signals(options.stop):
            yield options
