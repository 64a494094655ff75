"""A person's own working tree, edited by their own agent. We trust its git, and change nothing of theirs."""

import os
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from limina.action.workspace.folder import Folder
from limina.action.workspace.protocol import Changes
from limina.action.workspace.rules import (
    FILE,
    LITTER,
    MAX_FILES,
    SUBMODULE,
    BeyondLimits,
    Fault,
    Rules,
    size_limit,
)
from limina.action.workspace.scratch import Scratch, scratch_over
from limina.action.workspace.screening import Screen
from limina.core.code import Code, Entry, index_records
from limina.core.git import Git, joined, separated
from limina.core.redaction import Redactor
from limina.core.trees import open_trees

# Settings that would make git overlook an edit, write beside their index, or differ from our own.
_CAREFUL = (
    "'core.trustctime=true' 'core.checkStat=default' 'core.ignoreStat=false' 'core.protectHFS=true' "
    "'core.splitIndex=false' 'core.untrackedCache=false' 'core.safecrlf=false' 'core.protectNTFS=true' "
    "'index.skipHash=true'"  # Our copy of their index is thrown away.
)


@dataclass
class _WorkingTree:
    """Their git, with their settings and filters, but a copy of their index and our scratch objects."""

    root: Path
    scratch: Scratch
    unfit: dict[str, Fault] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        env = {
            "GIT_WORK_TREE": str(self.root),
            "GIT_INDEX_FILE": str(self.scratch.directory / "theirs"),
            "GIT_OBJECT_DIRECTORY": str(self.scratch.directory / "objects"),
            "GIT_CONFIG_PARAMETERS": _CAREFUL,
        }
        return Git(self.root / ".git").run(*arguments, stdin=stdin, env=env, cwd=self.root)

    def look(self) -> tuple[list[str], list[str]]:
        """The modified paths and the untracked ones. Each search goes through the whole tree."""
        with ThreadPoolExecutor() as thread:
            untracked = thread.submit(self._untracked)
            return self._modified(), untracked.result()

    def _modified(self) -> list[str]:
        listed = b"\0" + self.git("ls-files", "-z", "-v", "--cached", "--modified")
        if assumed := re.findall(rb"\0h ([^\0]+)", listed):
            self.git("update-index", "--no-assume-unchanged", "-z", "--stdin", stdin=b"\0".join(assumed))
            return separated(self.git("ls-files", "-z", "--modified"))
        return [os.fsdecode(path) for path in re.findall(rb"\0C ([^\0]+)", listed)]

    def _untracked(self) -> list[str]:
        litter = (f"--exclude={pattern}" for pattern in LITTER)
        listed = separated(self.git("ls-files", "-z", "--others", "--exclude-standard", *litter))
        return [path.removesuffix("/") for path in listed]

    def store(self, modified: list[str], untracked: list[str]) -> str:
        """Return the working tree as a tree, in which a short note stands for each `unfit` path."""
        present, gone, notes = [], [], {}
        for path, tracked in (dict.fromkeys(modified, True) | dict.fromkeys(untracked, False)).items():
            try:
                status = Folder(self.root).status(path)
            except OSError:
                gone.append(path)
                continue
            if fault := self._fault(path, status, tracked=tracked):
                self.unfit[path] = fault
                about = "" if fault is Fault.NESTED else f"{status.st_size} {status.st_mtime_ns}"
                note = f"{fault.name} {about}".encode()
                notes[path] = Entry(FILE, self.scratch.text("hash-object", "-w", "--stdin", stdin=note))
            elif stat.S_ISDIR(status.st_mode) and not (self.root / path / ".git").exists():
                gone.append(path)
            else:
                present.append(path)
        for options, records in (
            (("--force-remove", "--stdin"), joined(gone)),
            (("--add", "--replace", "--stdin"), joined(present)),
            (("--index-info",), index_records(notes)),
        ):
            if records:
                self.git("update-index", "-z", *options, stdin=records)
        tree = self.git("write-tree").decode().strip()
        with open_trees(self.scratch) as trees:
            self.refused = {path for path in (*present, *notes) if not trees.entry(tree, path)}
        return tree

    def _fault(self, path: str, status: os.stat_result, *, tracked: bool) -> Fault | None:
        if stat.S_ISDIR(status.st_mode):
            return None if tracked else Fault.NESTED
        if stat.S_ISLNK(status.st_mode):
            return None
        if not stat.S_ISREG(status.st_mode):
            return Fault.SPECIAL
        if not os.access(self.root / path, os.R_OK):
            return Fault.UNREADABLE
        return Fault.LARGE if status.st_size > size_limit(tracked=tracked) else None


@contextmanager
def _working_tree(code: Code, root: Path) -> Iterator[_WorkingTree]:
    theirs = Git(root / ".git")
    asked = ("rev-parse", "--path-format=absolute", "--git-path", "index", "--git-path", "objects", "HEAD")
    index, objects, head = os.fsdecode(theirs.run(*asked, cwd=root)).splitlines()
    with scratch_over(code.git.directory / "objects", Path(objects), like=head) as scratch:
        with suppress(FileNotFoundError):
            # With its mtime, by which git tells the entries that are too recent to trust.
            shutil.copy2(index, scratch.directory / "theirs")
        yield _WorkingTree(root, scratch)


class OwnWorkspace:
    managed = False

    def __init__(
        self, code: Code, root: Path, *, start_tree: str, hidden: Sequence[str], redactor: Redactor
    ) -> None:
        self.path = root.resolve()
        self._code, self._start, self._hidden, self._redactor = code, start_tree, hidden, redactor

    @staticmethod
    def snapshot(code: Code, root: Path, ref: str | None = None) -> str:
        """Store the working tree as it is now; `ref` keeps it from gc. It is unscreened: never push it."""
        with _working_tree(code, root.resolve()) as working:
            tree = working.store(*working.look())
            objects = working.scratch.run("rev-list", "--objects", "--no-object-names", tree)
            answers = code.git.run("cat-file", "--batch-check", stdin=objects).splitlines()
            if absent := [line.split()[0] + b"\n" for line in answers if line.endswith(b" missing")]:
                pack = working.scratch.run("pack-objects", "--quiet", "--stdout", stdin=b"".join(absent))
                code.git.run("index-pack", "--stdin", stdin=pack)
        if ref:
            code.git.run("update-ref", ref, tree)
        return tree

    def changes(self, champion_tree: str, editable: Sequence[str]) -> Changes:
        rules = Rules(editable, self._hidden)
        with _working_tree(self._code, self.path) as working:
            screen = Screen(self._code, working.scratch, champion_tree, rules, self._redactor)
            try:
                modified, untracked = working.look()
                tree = working.store(modified, self._within_limits(untracked, champion_tree))
                trees = Code(working.scratch)
                touched = set(trees.changed_paths(self._start, tree))
                edits = {
                    path: edit
                    for path, edit in trees.edits(champion_tree, tree).items()
                    if path in touched or not (rules.fault(path) or path in working.unfit)
                    if not (edit.old and edit.old.mode == SUBMODULE)
                }
                unfit = {path: fault for path, fault in working.unfit.items() if path in edits}
                return screen.changes(edits, unfit | dict.fromkeys(working.refused, Fault.REFUSED))
            except BeyondLimits as beyond:
                return screen.refusal(beyond)

    def reset(self, tree: str) -> None:
        """A person's own working tree is never reset."""

    def read(self, path: str) -> str:
        return Folder(self.path).read_text(path)

    def write(self, path: str, text: str) -> None:
        Folder(self.path).write_text(path, text)

    def _within_limits(self, untracked: list[str], champion_tree: str) -> list[str]:
        """Refuse a flood of new files before reading any."""
        if len(untracked) > MAX_FILES:
            new = set(untracked).difference(self._code.files(self._start), self._code.files(champion_tree))
            if len(new) > MAX_FILES:
                raise BeyondLimits(max(new), Fault.MANY)
        return untracked
