"""Applying the wins' patches, which every run and every publishing does again, from notes of the results."""

import hashlib
import shutil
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
    today = code.git.directory / "limina-replays" / str(int(time.time() // GOOD_FOR_SECONDS))
    return today / f"{kind}-{tree}-{hashlib.sha256(patch).hexdigest()}"


def _read(note: Path) -> str:
    with suppress(OSError):
        return note.read_text(errors="replace")
    return ""


def _write(note: Path, text: str) -> None:
    """A day's first note clears away those of earlier days."""
    with suppress(OSError):
        if not (today := note.parent).exists():
            shutil.rmtree(today.parent, ignore_errors=True)
            today.mkdir(parents=True, exist_ok=True)
        note.write_text(text)
