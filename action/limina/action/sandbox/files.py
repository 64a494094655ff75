"""Laying out and clearing away folders that confined code writes to."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from limina.action.sandbox.protocol import Room
from limina.kb.errors import BadInput


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):  # Folders without permissions, or nested very deep.
        subprocess.run(["/bin/sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', path], capture_output=True)


@contextmanager
def temporary(parent: Path) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(dir=parent))
    try:
        yield folder
    finally:
        remove(folder)


def copy(source: Path, target: Path) -> None:
    """Copy a file or a folder. Links inside it stay links; sockets and pipes are left out."""
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, copy_function=_copy_regular)
    else:
        _copy_regular(source, target)


def _copy_regular(source: str | Path, target: str | Path) -> None:
    if stat.S_ISREG(Path(source).stat().st_mode):
        shutil.copy2(source, target)


def copied(room: Room, folder: Path) -> Room:
    copy(room.checkout, folder / "checkout")
    copy(room.home, folder / "home")
    return Room(folder / "checkout", folder / "home", room.extra)


@contextmanager
def furnished(room: Room, put: Callable[[Path, Path], None]) -> Iterator[None]:
    """Call `put(source, place)` for each of `room.extra`, and leave the checkout as it was afterwards."""
    checkout = room.checkout.resolve()
    with ExitStack() as undo:
        for name, source in sorted(room.extra.items()):
            path = PurePosixPath(name)
            if path.is_absolute() or ".." in path.parts or not path.parts:
                raise BadInput(f"`{name}` is not a path inside the checkout.")
            for parent in reversed(path.parents[:-1]):
                folder = checkout / parent
                if folder.is_symlink() or not folder.is_dir():
                    undo.enter_context(_cleared(folder, checkout))
                    folder.mkdir()
                    undo.callback(_take_back, folder, Path.rmdir)
            undo.enter_context(_cleared(checkout / path, checkout))
            put(source, checkout / path)
            undo.callback(_take_back, checkout / path, remove)
        yield


@contextmanager
def _cleared(place: Path, checkout: Path) -> Iterator[None]:
    if not os.path.lexists(place):
        yield
        return
    with temporary(checkout.parent) as aside:
        kept = place.rename(aside / "kept")
        try:
            yield
        finally:
            _take_back(place, kept.rename)


def _take_back(place: Path, undo: Callable[[Path], object]) -> None:
    # The command may have swapped a folder on the way for a link to somewhere else.
    if os.path.realpath(place.parent) == str(place.parent):
        with suppress(OSError):
            undo(place)
