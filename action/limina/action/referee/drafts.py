"""Rooms whose changes last from `run` to `measure`, and no longer."""

import filecmp
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from limina.action.referee.arm import Arm
from limina.action.referee.checkouts import Source
from limina.action.referee.mirror import Stamps, differences, stamps
from limina.action.sandbox.files import temporary
from limina.action.sandbox.overlay import is_opaque
from limina.action.sandbox.protocol import Room, room_in


@dataclass(frozen=True)
class Draft:
    """`written` gives each file written, made or deleted so far in the tree's own folders."""

    room: Room
    written: Callable[[], set[str]]


@contextmanager
def layered_draft(arm: Arm, source: Source) -> Iterator[Draft]:
    below = [*(room_in(layer).checkout for layer in arm.room.layers), arm.room.checkout]
    with temporary(arm.folder.parent) as layer:
        room_in(layer).checkout.mkdir()
        room = replace(arm.room, layers=[layer, *arm.room.layers])
        yield Draft(room, lambda: _written_in_layer(room_in(layer).checkout, below, source))


@contextmanager
def copied_draft(arm: Arm, source: Source) -> Iterator[Draft]:
    """What an earlier draft of this arm left is undone first."""
    arm.draft_mirror.reflect(arm.folder, arm.stamps)
    room = room_in(arm.draft_mirror.root)
    before = _watched(room.checkout, source)
    yield Draft(room, lambda: differences(before, _watched(room.checkout, source)))


def _watched(checkout: Path, source: Source) -> Stamps:
    """The tree's own folders, and new ones that Python could take for one of its packages."""
    modules = sys.stdlib_module_names
    return stamps(checkout, enter=lambda path: path in source.folders or path.rpartition("/")[2] in modules)


def _written_in_layer(layer: Path, below: list[Path], source: Source) -> set[str]:
    written, replaced = set(), []
    for path, (mode, inode, _) in _watched(layer, source).items():
        is_folder = stat.S_ISDIR(mode)
        if path in source.folders and not (is_folder and inode and not is_opaque(layer / path)):
            replaced.append(f"{path}/".lstrip("/"))
        if not _is_unchanged(layer / path, [folder / path for folder in below]):
            written.add(path)
    return (
        written.union(path for path in source.visible if path.startswith(tuple(replaced)))
        if replaced
        else written
    )


def _is_unchanged(file: Path, originals: list[Path]) -> bool:
    """Opening a file for writing already copies it to the layer, with its time and the folders above it."""
    try:
        original = next(path for path in originals if path.exists())
        ours, theirs = ((status.st_mode, status.st_mtime_ns) for status in (file.lstat(), original.lstat()))
        if stat.S_ISDIR(ours[0]):
            return ours[0] == theirs[0] and not is_opaque(file)
        filecmp.clear_cache()
        return ours == theirs and stat.S_ISREG(ours[0]) and filecmp.cmp(file, original, shallow=False)
    except (OSError, StopIteration):
        return False
