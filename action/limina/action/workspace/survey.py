"""Finding what may differ between an untrusted folder and a tree, from names and stat alone."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from limina.action.workspace.folder import Folder
from limina.action.workspace.listing import Listing
from limina.action.workspace.rules import MAX_UNTRACKED, BeyondLimits, Fault, is_litter
from limina.action.workspace.watcher import Watcher
from limina.core.code import ancestors

Stamp = tuple[int, int, int, int]
Loose = dict[str, bool]
"""Untracked paths, and whether each is a directory."""


def stamp(status: os.stat_result) -> Stamp:
    """No program can set ctime, so a restored mtime hides nothing."""
    return status.st_ctime_ns, status.st_ino, status.st_size, status.st_mode


@dataclass
class Survey:
    """The folders that the tree has: its files that are not known to be clean, and all else in them."""

    suspects: dict[str, os.stat_result] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    loose: Loose = field(default_factory=dict)


class Surveyor:
    """It looks into a folder again only if something there may have changed. `clean` is the caller's."""

    def __init__(self, folder: Folder, listing: Listing, clean: Mapping[str, Stamp]) -> None:
        self._folder, self._listing, self._clean = folder, listing, clean
        self._watcher = Watcher(len(listing.files) + len(listing.folders))
        self._seen: dict[str, Survey] = {}

    def forget(self, paths: Iterable[str]) -> None:
        """The listing has changed at `paths`."""
        for path in paths:
            for folder in ("", *ancestors(path), path):
                self._seen.pop(folder, None)

    def survey(self, *, limited: bool = False) -> Survey:
        self._catch_up()
        found, clean = Survey(), self._clean
        for folder in self._listing.folders:
            seen = self._seen.get(folder) or self._look(folder, limited=limited)
            if seen.suspects:
                seen.suspects = {
                    p: status for p, status in seen.suspects.items() if stamp(status) != clean.get(p)
                }
                found.suspects |= seen.suspects
            if seen.missing or seen.loose:
                found.missing |= seen.missing
                found.loose |= seen.loose
                _require_room(found.loose, limited=limited)
        return found

    def _catch_up(self) -> None:
        if (changed := self._watcher.take_changed()) is None:
            self._seen.clear()
            return
        stale = [path for path in changed if path and path in self._listing.folders]
        for folder in stale:  # It may be another folder now, and so may all below it.
            self._seen.pop(folder, None)
            stale += (path for path in self._listing.folders[folder] if path in self._listing.folders)
        for path in changed:
            self._seen.pop(path.rpartition("/")[0], None)

    def _look(self, folder: str, *, limited: bool) -> Survey:
        listing, prefix = self._listing, f"{folder}/" if folder else ""
        seen = Survey(missing={path for path in listing.folders[folder] if path in listing.files})
        try:
            with self._folder.directory(folder) as directory:
                watched = self._watcher.watch(directory, ".", folder)
                with os.scandir(directory) as entries:
                    for entry in entries:
                        path, is_directory = prefix + entry.name, entry.is_dir(follow_symlinks=False)
                        if not is_directory and path in seen.missing:
                            watched &= self._examine(directory, entry.name, path, seen)
                        elif not (
                            (is_directory and path in listing.folders)
                            or (path == ".git" or path in listing.submodules or is_litter(entry.name))
                        ):
                            seen.loose[path] = is_directory
                            _require_room(seen.loose, limited=limited)
        except OSError:
            if not folder:
                raise
            return seen  # It has gone or become a link, so its files count as missing.
        if watched:
            self._seen[folder] = seen
        return seen

    def _examine(self, directory: int, name: str, path: str, seen: Survey) -> bool:
        """Tell whether the file is being watched, as every clean one already is."""
        watched = True
        try:
            if path not in self._clean or stamp(os.lstat(name, dir_fd=directory)) != self._clean[path]:
                watched = self._watcher.watch(directory, name, path)
                seen.suspects[path] = os.lstat(name, dir_fd=directory)
        except OSError:
            return False  # It went away as we looked.
        seen.missing.remove(path)
        return watched


def _require_room(loose: Loose, *, limited: bool) -> None:
    if limited and len(loose) > MAX_UNTRACKED:
        raise BeyondLimits(next(reversed(loose)), Fault.CROWDED)
