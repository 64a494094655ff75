"""Finding what may differ between an untrusted folder and a tree, from names and stat alone."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from limina.action.workspace.folder import Folder, entered
from limina.action.workspace.rules import (
    LINK,
    MAX_FILES,
    MAX_UNTRACKED,
    SUBMODULE,
    BeyondLimits,
    Fault,
    is_litter,
    too_deep,
)
from limina.action.workspace.scratch import Scratch
from limina.action.workspace.screening import ancestors
from limina.core.code import Entry

Stamp = tuple[int, int, int, int]
Loose = dict[str, bool]
"""Untracked paths, and whether each is a directory."""


def stamp(status: os.stat_result) -> Stamp:
    """No program can set ctime, so a restored mtime hides nothing."""
    return status.st_ctime_ns, status.st_ino, status.st_size, status.st_mode


class Listing:
    """A tree as the agent gets it."""

    def __init__(self, tree: str, visible: Mapping[str, Entry]) -> None:
        self.tree, self.visible = tree, visible
        self.submodules = {path for path, entry in visible.items() if entry.mode == SUBMODULE}
        self.files = {path: entry for path, entry in visible.items() if entry.mode != SUBMODULE}
        parents = {path.rpartition("/")[0] for path in visible}
        self.folders = {folder for parent in parents for folder in ancestors(f"{parent}/")}
        self.attributes = self._named(".gitattributes")
        self.ignores = self._named(".gitignore")

    def _named(self, name: str) -> dict[str, Entry]:
        """Git does not obey such a file if it is a link."""
        paths = [path for path in self.files if path.endswith(name) and path.rpartition("/")[2] == name]
        return {path: self.files[path] for path in paths if self.files[path].mode != LINK}


@dataclass
class Survey:
    """The folders that the tree has: its files that are not known to be clean, and all else in them."""

    suspects: dict[str, os.stat_result] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    loose: Loose = field(default_factory=dict)


def survey(folder: Folder, listing: Listing, clean: Mapping[str, Stamp], *, limited: bool = False) -> Survey:
    found = Survey(missing=set(listing.files))

    def visit(directory: int, prefix: str) -> None:
        with os.scandir(directory) as entries:
            for entry in entries:
                path = prefix + entry.name
                try:
                    is_directory = entry.is_dir(follow_symlinks=False)
                    if not is_directory and path in found.missing:
                        if stamp(status := entry.stat(follow_symlinks=False)) != clean.get(path):
                            found.suspects[path] = status
                        found.missing.remove(path)
                    elif is_directory and path in listing.folders:
                        with entered(directory, entry.name) as inner:
                            visit(inner, f"{path}/")
                    elif path != ".git" and path not in listing.submodules and not is_litter(entry.name):
                        found.loose[path] = is_directory
                except OSError:
                    continue  # It went away or became a link as we looked, so it counts as missing.
                if limited and len(found.loose) > MAX_UNTRACKED:
                    raise BeyondLimits(path, Fault.CROWDED)

    with folder.directory() as root:
        visit(root, "")
    return found


def ignore_filter(scratch: Scratch, listing: Listing) -> Callable[[Loose], Loose]:
    """Drop what the tree's own `.gitignore` files ignore; the agent's edits to them do not count yet."""

    @cache
    def rules() -> Path:
        scratch.check_out(listing.ignores, folder := scratch.new_folder())
        return folder

    def unignored(loose: Loose) -> Loose:
        if not loose or not listing.ignores:
            return loose
        folder = rules()
        asked = [path for path in loose if not too_deep(path)]
        for path in asked:  # Git looks at the disk to tell whether a pattern such as `build/` applies.
            if loose[path]:
                with suppress(FileExistsError, NotADirectoryError):  # It replaces a `.gitignore`.
                    (folder / path).mkdir(parents=True, exist_ok=True)
        ignored = scratch.ignored(folder, asked)
        return {path: is_directory for path, is_directory in loose.items() if path not in ignored}

    return unignored


@dataclass
class Strays:
    """What the agent added. `unfit` paths were not looked into."""

    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    unfit: dict[str, Fault] = field(default_factory=dict)


def explore(
    folder: Folder, level: Loose, unignored: Callable[[Loose], Loose], kept: Collection[str]
) -> Strays:
    """Go through new folders a level at a time, so that ignored ones are never entered."""
    strays, seen = Strays(), 0
    while level := unignored({path: kind for path, kind in level.items() if path not in kept}):
        below: Loose = {}
        for path, is_directory in level.items():
            if path.rpartition("/")[2] == ".git":
                strays.unfit[path] = Fault.NESTED
            elif too_deep(path):
                strays.unfit[path] = Fault.DEEP
            elif not is_directory:
                strays.files.append(path)
            else:
                strays.folders.append(path)
                try:
                    with folder.directory(path) as directory, os.scandir(directory) as entries:
                        for entry in entries:
                            if (seen := seen + 1) > MAX_UNTRACKED:
                                raise BeyondLimits(path, Fault.CROWDED)
                            if not is_litter(entry.name):
                                below[f"{path}/{entry.name}"] = entry.is_dir(follow_symlinks=False)
                except OSError:
                    strays.unfit[path] = Fault.UNREADABLE
            if len(strays.files) + len(strays.unfit) > MAX_FILES:
                raise BeyondLimits(path, Fault.MANY)
        level = below
    return strays
