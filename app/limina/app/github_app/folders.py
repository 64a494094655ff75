"""A folder of git objects for each mission that was synced lately, within a limit of count and size."""

import fcntl
import hashlib
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from limina.app.github_app.metrics import CACHE_BYTES

MOST_FOLDERS, MOST_BYTES = 256, 512 * 2**20


class Folders:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._sizes: dict[Path, int] = {}  # of those not in use, the least recently used first
        self._in_use: set[Path] = set()
        self._changed = threading.Condition()

    @contextmanager
    def use(self, repository: str, mission: int) -> Iterator[Path]:
        """One thread at a time has a mission's folder."""
        folder = self._root / f"{_prefix(repository)}-{mission}"
        with self._changed:
            self._changed.wait_for(lambda: folder not in self._in_use)
            self._in_use.add(folder)
            self._sizes.pop(folder, None)
        size = 0
        try:
            yield folder
            size = sum(file.lstat().st_blocks * 512 for file in folder.rglob("*"))
        finally:
            if not size:  # After a failure it starts afresh, in case the folder was the cause.
                shutil.rmtree(folder, ignore_errors=True)
            with self._changed:
                self._in_use.remove(folder)
                self._sizes |= {folder: size} if size else {}
                while len(self._sizes) > MOST_FOLDERS or sum(self._sizes.values()) > MOST_BYTES:
                    self._remove(next(iter(self._sizes)))
                CACHE_BYTES.set(sum(self._sizes.values()))
                self._changed.notify_all()

    def forget(self, repository: str) -> None:
        prefix = _prefix(repository)
        with self._changed:
            for folder in [folder for folder in self._sizes if folder.name.startswith(prefix)]:
                self._remove(folder)

    def _remove(self, folder: Path) -> None:
        del self._sizes[folder]
        shutil.rmtree(folder, ignore_errors=True)


def _prefix(repository: str) -> str:
    return hashlib.sha256(repository.encode()).hexdigest()[:32]


@contextmanager
def own_folders(cache: Path) -> Iterator[Folders]:
    """Replicas may share `cache`. Each takes the first free slot, and clears what a dead one left there."""
    cache.mkdir(parents=True, exist_ok=True, mode=0o700)
    for slot in count():
        with (cache / f"sync-{slot}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            shutil.rmtree(root := cache / f"sync-{slot}", ignore_errors=True)
            root.mkdir(mode=0o700)
            try:
                yield Folders(root)
            finally:
                shutil.rmtree(root, ignore_errors=True)
            return
