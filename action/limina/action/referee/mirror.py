"""A copy of a folder that can be put right again after untrusted code wrote in it, by copying only that."""

import os
import shutil
import stat
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from limina.action.workspace.folder import Folder
from limina.kb.errors import LiminaError

# No program can set a file's ctime, so an equal stamp means an untouched file.
Stamp = tuple[int, int, int]
Stamps = dict[str, Stamp]


def stamps(root: Path, enter: Callable[[str, Stamp], bool] = lambda path, stamp: True) -> Stamps:
    """Everything under `root`, folders before what they hold. No link is followed."""
    found: Stamps = {}
    prefixes = [""]
    for prefix in prefixes:
        with os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                path = prefix + entry.name
                found[path] = stamp = _stamp(entry.stat(follow_symlinks=False))
                if stat.S_ISDIR(stamp[0]) and enter(path, stamp):
                    prefixes.append(f"{path}/")
    return found


def _stamp(status: os.stat_result) -> Stamp:
    """A folder's own ctime is left out: its entries are compared one by one."""
    return status.st_mode, status.st_ino, 0 if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns


def remove(path: Path) -> None:
    Folder(path.parent).remove(path.name)


def copy(source: Path, target: Path) -> None:
    """With times, modes and links as they are, which is what keeps a build incremental."""
    done = subprocess.run(["cp", "-a", source, target], capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise LiminaError(f"The referee could not copy a prepared checkout: {cause}")


@dataclass
class Mirror:
    """`_source` and `_own` are both folders' stamps from when they were last equal."""

    root: Path
    _source: Stamps = field(default_factory=dict)
    _own: Stamps = field(default_factory=dict)

    def reflect(self, source: Path, source_stamps: Stamps) -> None:
        own, self._own = self._own, {}
        try:
            if own:
                self._own = self._repair(source, source_stamps, own)
        except OSError:
            pass  # For example, a folder that was made unreadable. A whole copy is always right.
        if not self._own:
            remove(self.root)
            copy(source, self.root)
            self._own = stamps(self.root)
        self._source = source_stamps

    def _repair(self, source: Path, source_stamps: Stamps, own: Stamps) -> Stamps:
        def intact(path: str, stamp: Stamp) -> bool:
            return own.get(path) == stamp and self._source.get(path) == source_stamps.get(path, ())

        folder, found = Folder(self.root), stamps(self.root, enter=intact)
        for path in [path for path, stamp in found.items() if not intact(path, stamp)]:
            folder.remove(path)
            del found[path]
        for path in [path for path in source_stamps if path not in found]:
            if path in found:
                continue
            if stat.S_ISDIR(source_stamps[path][0]):
                copy(source / path, self.root / path)
                found |= {f"{path}/{inner}": stamp for inner, stamp in stamps(self.root / path).items()}
            else:
                shutil.copy2(source / path, self.root / path, follow_symlinks=False)
            found[path] = _stamp((self.root / path).lstat())
        return found
