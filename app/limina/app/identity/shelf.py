"""The copies of missions' branches that readers share, within a bound."""

import os
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 2 * 10**9
IN_USE_SECONDS, TIDY_SECONDS = 300, 60


class Shelf:
    """A folder for each repository. Over the bound, those go that were not asked for the longest."""

    def __init__(self, root: Path, max_bytes: int = MAX_BYTES) -> None:
        self._root, self._max_bytes = root, max_bytes
        self._lock, self._tidy_at = threading.Lock(), 0.0

    def folder(self, repository: int) -> Path:
        folder = self._root / str(repository)
        with self._lock:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            os.utime(folder)
            if time.time() >= self._tidy_at:
                self._tidy_at = time.time() + TIDY_SECONDS
                self._tidy()
        return folder

    def _tidy(self) -> None:
        kept = 0
        with suppress(FileNotFoundError):  # another replica is at it
            for folder in sorted(self._root.iterdir(), key=os.path.getmtime, reverse=True):
                kept += _size(folder)
                if kept > self._max_bytes and time.time() - folder.stat().st_mtime > IN_USE_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # git's own temporary files come and go
            total += path.lstat().st_blocks * 512
    return total
