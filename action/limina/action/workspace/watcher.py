"""Hearing from Linux what has changed in a folder, which spares looking at every file again."""

import errno
import sys
import weakref
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags

_EVENTS = (
    *(flags.MODIFY, flags.ATTRIB, flags.CLOSE_WRITE, flags.CREATE, flags.DELETE, flags.DELETE_SELF),
    *(flags.MOVED_FROM, flags.MOVED_TO, flags.MOVE_SELF),
)
_MASK = sum(_EVENTS) | flags.DONT_FOLLOW
_ALLOWANCE = Path("/proc/sys/fs/inotify/max_user_watches")


class Watcher:
    """Files are watched as well as folders: a folder hears of no write through a hard link elsewhere.

    Where `count` watches cannot be had, it is deaf, and says that anything may have changed.
    """

    def __init__(self, count: int) -> None:
        self._inotify: INotify | None = None
        self._paths: dict[int, tuple[str, ...]] = {}
        with suppress(OSError):
            # The allowance is the user's, and their editor needs its share.
            if sys.platform == "linux" and count <= int(_ALLOWANCE.read_text()) // 2:
                self._inotify = INotify()
                self._close = weakref.finalize(self, self._inotify.close)

    def watch(self, directory: int, name: str, path: str) -> bool:
        """Report `name`, in an open directory, as `path` from now on. Tell whether that will be so."""
        if self._inotify is None:
            return False
        try:
            number = self._inotify.add_watch(f"/proc/self/fd/{directory}/{name}", _MASK)
        except OSError as error:
            if error.errno == errno.ENOSPC:
                self._close()
                self._inotify, self._paths = None, {}
            return False
        if path not in (known := self._paths.get(number, ())):
            self._paths[number] = (*known, path)
        return True

    def take_changed(self) -> set[str] | None:
        """The paths that were touched since the last call, or None if any may have been."""
        if self._inotify is None:
            return None
        changed, lost = set(), False
        for event in self._inotify.read(timeout=0):
            for path in self._paths.get(event.wd, ()):
                changed.add(f"{path}/{event.name}".strip("/"))
                lost |= not (path or event.name or event.mask & flags.ATTRIB)  # The root itself has gone.
            if event.mask & flags.IGNORED:
                self._paths.pop(event.wd, None)
            lost |= bool(event.mask & flags.Q_OVERFLOW)
        return None if lost else changed
