"""Reading and changing a few paths of a git tree, at a cost that does not grow with the rest of it."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

from limina.core.git import Git, GitError

FOLDER = "40000"
_KINDS = {FOLDER: "tree", "160000": "commit"}


class Entry(NamedTuple):
    mode: str
    object: str


class Trees:
    """A conversation with two git processes, each started when it is first needed."""

    def __init__(self, git: Git, processes: ExitStack) -> None:
        self._git, self._processes = git, processes
        self._read: dict[str, dict[str, Entry]] = {}

    def entry(self, tree: str, path: str) -> Entry | None:
        found: Entry | None = Entry(FOLDER, tree)
        for name in path.split("/"):
            found = self._entries(found).get(name)
        return found

    def changed(self, tree: str, files: Mapping[str, Entry | None]) -> str:
        """None deletes a file. A new file replaces whatever stands in its way."""
        return self._write(self._merged(Entry(FOLDER, tree), files))

    def _merged(self, folder: Entry | None, files: Mapping[str, Entry | None]) -> dict[str, Entry]:
        entries = dict(self._entries(folder))
        below: dict[str, dict[str, Entry | None]] = {}
        for path, entry in files.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = entry
            elif entry:
                entries[name] = entry
            elif name in entries and not is_folder(entries[name]):
                del entries[name]
        for name, inner in below.items():
            if merged := self._merged(entries.get(name), inner):
                entries[name] = Entry(FOLDER, self._write(merged))
            elif is_folder(entries.get(name)):
                del entries[name]
        return entries

    def _entries(self, folder: Entry | None) -> dict[str, Entry]:
        if not (folder and is_folder(folder)):
            return {}
        if folder.object not in self._read:
            header = self._ask(self._reader, f"{folder.object}^{{tree}}\n".encode()).split()
            if len(header) != 3:
                raise GitError(f"The tree {folder.object} is missing from {self._git.directory}.")
            assert self._reader.stdout
            content = self._reader.stdout.read(int(header[2]) + 1)
            found = re.findall(rb"0*(\d+) ([^\0]+)\0(.{%d})" % (len(header[0]) // 2), content, re.DOTALL)
            self._read[folder.object] = {
                os.fsdecode(name): Entry(_canonical(mode.decode()), raw.hex()) for mode, name, raw in found
            }
        return self._read[folder.object]

    def _write(self, entries: Mapping[str, Entry]) -> str:
        lines = (f"{e.mode} {_KINDS.get(e.mode, 'blob')} {e.object}\t{name}\0" for name, e in entries.items())
        return self._ask(self._writer, os.fsencode("".join(lines)) + b"\0").decode().strip()

    @cached_property
    def _reader(self) -> subprocess.Popen[bytes]:
        return self._start("cat-file", "--batch")

    @cached_property
    def _writer(self) -> subprocess.Popen[bytes]:
        return self._start("mktree", "--batch", "-z", "--missing")  # A partial clone lacks some files.

    def _start(self, *arguments: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            self._git.command(*arguments), stdin=pipe, stdout=pipe, stderr=pipe, env=self._git.environment()
        )
        self._processes.callback(process.communicate)
        return process

    def _ask(self, process: subprocess.Popen[bytes], question: bytes) -> bytes:
        assert process.stdin and process.stdout and process.stderr
        with suppress(BrokenPipeError):
            process.stdin.write(question)
            process.stdin.flush()
        if not (answer := process.stdout.readline()):
            raise GitError(f"git failed on a tree: {process.stderr.read().decode(errors='replace').strip()}")
        return answer


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.mode == FOLDER


def _canonical(mode: str) -> str:
    """Early versions of git recorded modes such as 100664, which it now reads as one of two."""
    return ("100755" if int(mode, 8) & 0o100 else "100644") if mode.startswith("100") else mode


@contextmanager
def open_trees(git: Git) -> Iterator[Trees]:
    with ExitStack() as processes:
        yield Trees(git, processes)
