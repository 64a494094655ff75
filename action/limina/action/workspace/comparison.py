"""Telling which files really differ from a tree, while reading as few of them as we can."""

import hashlib
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from limina.action.workspace.folder import Folder
from limina.action.workspace.listing import Listing
from limina.action.workspace.rules import (
    EXECUTABLE,
    FILE,
    LINK,
    MAX_FILES,
    MAX_TOTAL,
    BeyondLimits,
    Fault,
    size_limit,
)
from limina.action.workspace.scratch import Scratch, hash_name
from limina.action.workspace.survey import Stamp, Survey, stamp
from limina.core.code import Edit, Entry
from limina.core.git import GitError


@dataclass
class Comparison:
    """What we know of the folder's files.

    A file with its `clean` stamp is as the listing has it. `sizes` are the last that clean files had.
    `from_setup` is what set-up made of the listing's files, which is as good as clean.
    `departed` were files of an earlier listing.
    """

    folder: Folder
    listing: Listing
    clean: dict[str, Stamp] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    from_setup: dict[str, Entry | None] = field(default_factory=dict)
    departed: set[str] = field(default_factory=set)

    def move_to(self, tree: str, changed: Mapping[str, Entry | None]) -> None:
        self.departed.update(path for path in changed if path in self.listing.files)
        self.listing.move_to(tree, changed)
        self.departed = {path for path in self.departed if path not in self.listing.files}
        for path in changed:
            self.clean.pop(path, None)
            self.from_setup.pop(path, None)

    def remember(self, path: str, status: os.stat_result, now: int) -> None:
        """Note a file that was found clean after the clock read `now`."""
        self.sizes[path] = status.st_size
        if status.st_ctime_ns < now:  # Otherwise a second edit in this tick could leave the same stamp.
            self.clean[path] = stamp(status)

    def fingerprint(self, path: str, status: os.stat_result) -> Entry:
        """The file's bytes as a git entry, with no conversion of line ends."""
        content: Iterable[bytes]
        if stat.S_ISLNK(status.st_mode):
            mode, content = LINK, [self.folder.link_target(path)]
        else:
            mode = EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE
            content = self.folder.chunks(path, status.st_size)
        digest = hashlib.new(hash_name(self.listing.tree), b"blob %d\0" % status.st_size)
        for chunk in content:
            digest.update(chunk)
        return Entry(mode, digest.hexdigest())

    def is_clean(self, path: str, status: os.stat_result, now: int) -> bool:
        if path not in self.listing.files or self._unfit(path, status) in (Fault.SPECIAL, Fault.LARGE):
            return False
        try:
            clean = self.fingerprint(path, status) in (self.listing.files[path], self.from_setup.get(path))
        except OSError:
            return False
        if clean:
            self.remember(path, status, now)
        return clean

    def deleted(self, found: Survey) -> set[str]:
        return found.missing - {path for path, entry in self.from_setup.items() if entry is None}

    def edits(
        self, scratch: Scratch, found: Survey, added: Iterable[str], now: int
    ) -> tuple[dict[str, Edit], dict[str, Fault]]:
        """Copy what may differ out of the agent's reach, and let git store the copies."""
        copies, files = scratch.new_folder(), self.listing.files
        copied, unfit = self._copy_out(found.suspects, added, copies, now)
        known = self.listing.attributes | {path: files[path] for path in copied if path in files}
        try:
            stored = scratch.check_in(copies, copied, known) if copied else {}
        except GitError as error:
            if not (named := [path for path in copied if f"'{path}'" in str(error)]):
                raise
            raise BeyondLimits(named[0], Fault.ENCODING) from error
        edits = {path: Edit(files[path], None) for path in self.deleted(found)}
        for path, status in copied.items():
            if path not in stored:
                unfit[path] = Fault.REFUSED
            elif stored[path] == files.get(path):
                self.remember(path, status, now)
            else:
                edits[path] = Edit(files.get(path), stored[path])
        return edits, unfit

    def _copy_out(
        self, suspects: Mapping[str, os.stat_result], added: Iterable[str], copies: Path, now: int
    ) -> tuple[dict[str, os.stat_result], dict[str, Fault]]:
        copied, unfit, count, total = {}, {}, 0, 0
        for path in (*suspects, *added):
            try:
                status = suspects.get(path) or self.folder.status(path)
                if self.is_clean(path, status, now):
                    continue
                if fault := self._unfit(path, status):
                    unfit[path] = fault
                    continue
                if status.st_size != self.sizes.get(path):  # The others are no larger than the repository.
                    count, total = count + 1, total + status.st_size
                if count > MAX_FILES or total > MAX_TOTAL:
                    raise BeyondLimits(path, Fault.MANY)
                (copy := copies / path).parent.mkdir(parents=True, exist_ok=True)
                with copy.open("xb") as file:
                    file.writelines(self.folder.chunks(path, status.st_size))
                copy.chmod(0o700 if status.st_mode & stat.S_IXUSR else 0o600)
                copied[path] = status
            except OSError:
                unfit[path] = Fault.UNREADABLE
        return copied, unfit

    def _unfit(self, path: str, status: os.stat_result) -> Fault | None:
        if stat.S_ISLNK(status.st_mode):
            return Fault.SYMLINK
        if not stat.S_ISREG(status.st_mode):
            return Fault.SPECIAL
        large = status.st_size > size_limit(tracked=path in self.listing.files)
        return Fault.LARGE if large and status.st_size != self.sizes.get(path) else None
