"""What the agent added to a workspace, less what the tree ignores."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from limina.action.workspace.folder import Folder
from limina.action.workspace.listing import Listing
from limina.action.workspace.rules import MAX_FILES, MAX_UNTRACKED, BeyondLimits, Fault, is_litter, too_deep
from limina.action.workspace.scratch import Scratch
from limina.action.workspace.survey import Loose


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
