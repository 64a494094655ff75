"""A throwaway layer over a room. The bubblewrap of Ubuntu 24.04 cannot mount one, so `unshare` goes first."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from limina.action.sandbox.channel import starter_env
from limina.action.sandbox.files import temporary
from limina.action.sandbox.protocol import Room

LAYERS = ("checkout", "home")

# The paths are relative, since mount options cannot hold every character. Without `volatile`, each
# unmount would flush the whole disk.
_MOUNT_THEN_RUN = """
cd "$0" || exit
for layer in checkout home; do
    mount -n --no-canonicalize -t overlay overlay "$0/merged/$layer" \
        -o "lowerdir=lower/$layer,upperdir=upper/$layer,workdir=work/$layer,userxattr,volatile" || exit
done
exec "$@"
"""


class Overlay:
    """What is put in `upper`, beforehand or by a command, covers the room and never enters it."""

    def __init__(self, folder: Path, room: Room) -> None:
        self.upper = Room(folder / "upper/checkout", folder / "upper/home", room.extra)
        self.merged = Room(folder / "merged/checkout", folder / "merged/home", room.extra)
        unshare = shutil.which("unshare") or "/usr/bin/unshare"
        self.starter = [unshare, "--map-root-user", "--mount", "/bin/sh", "-c", _MOUNT_THEN_RUN, str(folder)]


@contextmanager
def overlaid(room: Room, folder: Path) -> Iterator[Overlay]:
    (folder / "lower").mkdir()
    for layer, real in zip(LAYERS, (room.checkout, room.home), strict=True):
        (folder / "lower" / layer).symlink_to(real.resolve())
        for part in ("upper", "work", "merged"):
            (folder / part / layer).mkdir(parents=True)
    try:
        yield Overlay(folder, room)
    finally:
        for layer in LAYERS:
            with suppress(OSError):  # The kernel leaves it without permissions, which slows its removal.
                (folder / "work" / layer / "work").chmod(0o700)


def overlay_works(scratch: Path) -> bool:
    """It does not on old kernels, on network disks, or on a container's own overlay."""
    with temporary(scratch) as folder:
        room = Room(folder / "checkout", folder / "home")
        (room.checkout / "folder").mkdir(parents=True)
        room.home.mkdir()
        with overlaid(room, folder) as overlay, suppress(OSError):
            # Replacing a folder needs extended attributes, which a disk may lack although the mount succeeds.
            trial = [
                "/bin/sh",
                "-c",
                'rmdir "$0" && mkdir "$0"',
                os.fspath(overlay.merged.checkout / "folder"),
            ]
            return not subprocess.run(
                [*overlay.starter, *trial], env=starter_env(), capture_output=True
            ).returncode
    return False
