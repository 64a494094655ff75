"""Layers over a room. The bubblewrap of Ubuntu 24.04 cannot mount them, so `unshare` goes first."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from limina.action.sandbox.channel import starter_env
from limina.action.sandbox.files import temporary

# The paths are relative, since mount options cannot hold every character. Without `volatile`, each
# unmount would flush the whole disk.
_MOUNT_THEN_RUN = """
cd "$0" && mount -n --no-canonicalize -t overlay overlay "$0/work" \
    -o "lowerdir=$1,upperdir=upper,workdir=work,userxattr,volatile" && shift && exec "$@"
"""


@contextmanager
def overlaid(upper: Path, lower: Sequence[Path], folder: Path) -> Iterator[tuple[list[str], Path]]:
    """Yield the start of a command line, and the folder in which its rest sees the layers merged."""
    names = [str(number) for number in range(len(lower))]
    for name, layer in zip(("upper", *names), (upper, *lower), strict=True):
        (folder / name).symlink_to(layer.absolute())
    (folder / "work").mkdir()  # The mount covers it: on some disks, each folder's removal is a wait.
    script = ["/bin/sh", "-c", _MOUNT_THEN_RUN, str(folder), ":".join(names)]
    try:
        yield [_unshare(), "--map-root-user", "--mount", *script], folder / "work"
    finally:
        with suppress(OSError):  # The kernel leaves it without permissions, which slows its removal.
            (folder / "work/work").chmod(0o700)


@cache
def _unshare() -> str:
    return shutil.which("unshare") or "/usr/bin/unshare"


def white_out(place: Path) -> None:
    """Make a layer hide the file or folder below `place`."""
    place.parent.mkdir(parents=True, exist_ok=True)
    os.mknod(place, stat.S_IFCHR)


def is_opaque(folder: Path) -> bool:
    """Whether a layer's folder hides the one below it, which was deleted, rather than adding to it."""
    return "user.overlay.opaque" in os.listxattr(folder, follow_symlinks=False)


def overlay_works(scratch: Path) -> bool:
    """It does not before Linux 5.11, on network disks, or on a container's own overlay."""
    with temporary(scratch) as folder, suppress(OSError):
        (folder / "room/folder").mkdir(parents=True)
        white_out(folder / "top/gone")
        with overlaid(folder / "top", [folder / "room"], folder) as (starter, merged):
            # Replacing a folder needs extended attributes, which a disk may lack although the mount succeeds.
            trial = ["/bin/sh", "-c", 'rmdir "$0" && mkdir "$0"', str(merged / "folder")]
            return not subprocess.run([*starter, *trial], env=starter_env(), capture_output=True).returncode
    return False
