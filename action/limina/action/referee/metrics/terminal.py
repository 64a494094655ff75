"""Output as a terminal would show it: no colour codes, and redrawn lines told apart."""

import re
from collections.abc import Iterator

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|\([AB0])"
    r"|[\x00-\x07\x0e-\x1f\ufeff\u200b]"
)
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_BACKSPACES = re.compile(r"(\x08+)")


def shown_lines(output: str) -> Iterator[tuple[str, bool]]:
    """Each line that is not blank, and whether a later one was drawn over it."""
    for line in _ESCAPES.sub("", _TO_LINE_START.sub("\r", output)).split("\n"):
        frames = line.split("\r")
        if "\b" in line:
            frames = [drawn for frame in frames for drawn in _apply_backspaces(frame)]
        frames = [frame for frame in frames if frame.strip()]
        for number, frame in enumerate(frames, 1):
            yield frame, number < len(frames)


def _apply_backspaces(text: str) -> Iterator[str]:
    cells: list[str] = []
    cursor = 0
    for part in _BACKSPACES.split(text):
        if not part.startswith("\b"):
            cells[cursor : cursor + len(part)] = part
            cursor += len(part)
        elif (cursor := max(0, cursor - len(part))) == 0:
            yield "".join(cells)
            cells = []
    yield "".join(cells)
