"""A copy of a folder that can be put right again after untrusted code wrote in it, by copying only that."""

import os
import shutil
import stat
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from limina.action.workspace.folder import Folder
from limina.core.code import ancestors
from limina.kb.errors import LiminaError

# No program can set a file's ctime, so an equal stamp means an untouched file.
Stamp = tuple[int, int, int]
Stamps = dict[str, Stamp]


def stamps(root: Path, enter: Callable[[str], bool] = lambda path: True) -> Stamps:
    """Everything under `root`, folders before what they hold. No link is followed.

    A folder that cannot be read gets a stamp that equals no other.
    """
    found: Stamps = {}
    prefixes = [""]
    for prefix in prefixes:
        try:
            descriptor = os.open(f"{root}/{prefix}", os.O_RDONLY | os.O_DIRECTORY)
            try:
                with os.scandir(descriptor) as entries:
                    for entry in entries:
                        found[path := prefix + entry.name] = _stamp(entry.stat(follow_symlinks=False))
                        if entry.is_dir(follow_symlinks=False) and enter(path):
                            prefixes.append(f"{path}/")
            finally:
                os.close(descriptor)
        except OSError:
            found[prefix[:-1]] = (stat.S_IFDIR, 0, time.time_ns())
    return found


def differences(old: Stamps, new: Stamps) -> set[str]:
    return set() if old is new else {path for path, _ in old.items() ^ new.items()}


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
    """`source` and `own` are both folders' stamps from when they were last equal."""

    root: Path
    source: Stamps = field(default_factory=dict)
    own: Stamps = field(default_factory=dict)

    def reflect(self, source: Path, source_stamps: Stamps, present: Stamps | None = None) -> None:
        """`present` are the copy's stamps now, if they are known."""
        own, self.own = self.own, {}
        if own:
            found = stamps(self.root) if present is None else present
            with suppress(OSError, LiminaError):  # A whole copy is always right.
                stale = differences(own, found) | differences(self.source, source_stamps)
                self.own = {} if "" in stale else self._repair(source, source_stamps, dict(found), stale)
        if not self.own:
            remove(self.root)
            copy(source, self.root)
            self.own = stamps(self.root)
        self.source = source_stamps

    def _repair(self, source: Path, source_stamps: Stamps, found: Stamps, stale: set[str]) -> Stamps:
        tops = {path for path in stale if stale.isdisjoint(ancestors(path))}
        folders = tuple(f"{path}/" for path in tops if path in found and stat.S_ISDIR(found[path][0]))
        if folders:
            found = {path: stamp for path, stamp in found.items() if not path.startswith(folders)}
        for path in tops:
            Folder(self.root).remove(path)
            found.pop(path, None)
            if path not in source_stamps:
                continue
            if stat.S_ISDIR(source_stamps[path][0]):
                copy(source / path, self.root / path)
                found |= {f"{path}/{inner}": stamp for inner, stamp in stamps(self.root / path).items()}
            else:
                shutil.copy2(source / path, self.root / path, follow_symlinks=False)
            found[path] = _stamp((self.root / path).lstat())
        return found
