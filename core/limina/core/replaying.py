"""Applying the wins' patches, which every run and every publishing does again, from notes of the results."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from limina.core.code import Code

# Applying a patch also marks its objects as recent, without which git prunes them after two weeks.
GOOD_FOR_SECONDS = 24 * 3600


def applied(code: Code, tree: str, patch: bytes) -> str:
    note = _note(code, "applied", tree, patch)
    if len(known := _read(note)) == len(tree) and code.git.resolve(f"{known}^{{tree}}"):
        return known
    _write(note, result := code.apply(tree, patch))
    return result


def contained(code: Code, tree: str, patch: bytes) -> bool:
    """Only a no is noted: that is the usual answer."""
    if _read(note := _note(code, "absent", tree, patch)):
        return False
    if not (found := code.contains(tree, patch)):
        _write(note, "absent")
    return found


def _note(code: Code, kind: str, tree: str, patch: bytes) -> Path:
    return code.git.directory / "limina-replays" / f"{kind}-{tree}-{hashlib.sha256(patch).hexdigest()}"


def _read(note: Path) -> str:
    with suppress(OSError):
        if time.time() - note.stat().st_mtime < GOOD_FOR_SECONDS:
            return note.read_text(errors="replace")
    return ""


def _write(note: Path, text: str) -> None:
    with suppress(OSError):
        note.parent.mkdir(exist_ok=True)
        note.write_text(text)
