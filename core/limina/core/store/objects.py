"""Reading and writing git objects with as few processes as possible."""

import functools
import os
import re
import subprocess
import threading
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from limina.core.git import AUTHOR_EMAIL, AUTHOR_NAME, Git, GitError, git_environment

_FOLDER_MODE = b"40000"


class Objects:
    """One long-lived `git cat-file`, shared by threads."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._lock = threading.Lock()
        # Its own session keeps Ctrl-C from ending it while the run still has to save.
        self._process = subprocess.Popen(
            git.command("cat-file", "--batch"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=git_environment(),
            start_new_session=True,
        )
        weakref.finalize(self, self._process.communicate)
        self.tree = functools.lru_cache(maxsize=64)(functools.partial(_read_tree, weakref.proxy(self)))

    def read(self, name: str) -> tuple[str, bytes] | None:
        """The id and the content of the object that `name` names."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with self._lock:
            requests.write(f"{name}\n".encode())
            requests.flush()
            if not (header := answers.readline().split()):
                raise GitError(f"git could not read {name} in {self.git.directory}. Run `git fsck` there.")
            if len(header) != 3:
                return None
            return header[0].decode(), answers.read(int(header[2]) + 1)[:-1]

    def resolve(self, name: str) -> str | None:
        return found[0] if (found := self.read(name)) else None


def _read_tree(objects: Objects, name: str) -> dict[str, tuple[bytes, bytes]]:
    if (found := objects.read(name)) is None:
        raise GitError(f"The git object {name} is missing from {objects.git.directory}.")
    entries = re.findall(rb"(\d+) ([^\0]+)\0(.{%d})" % (len(found[0]) // 2), found[1], re.DOTALL)
    return {file.decode(errors="surrogateescape"): (mode, identity) for mode, file, identity in entries}


@dataclass(frozen=True)
class Snapshot:
    """The files of one commit. A branch that does not exist yet has none."""

    objects: Objects
    commit: str | None

    def read(self, path: str) -> bytes | None:
        folder, _, name = path.rpartition("/")
        mode, identity = self._entries(folder).get(name, (_FOLDER_MODE, b""))
        found = None if mode == _FOLDER_MODE else self.objects.read(identity.hex())
        return found[1] if found else None

    def names(self, folder: str) -> list[str]:
        return list(self._entries(folder))

    def walk(self, folder: str) -> Iterator[str]:
        """The path of every file under `folder`."""
        for name, (mode, _) in self._entries(folder).items():
            if name in (".", "..") or "/" in name:
                raise GitError(f"The branch has a file with the forbidden name {folder}/{name}.")
            yield from self.walk(f"{folder}/{name}") if mode == _FOLDER_MODE else [f"{folder}/{name}"]

    def _entries(self, folder: str) -> dict[str, tuple[bytes, bytes]]:
        entries = self.objects.tree(f"{self.commit}^{{tree}}") if self.commit else {}
        for name in filter(None, folder.split("/")):
            mode, identity = entries.get(name, (b"", b""))
            entries = self.objects.tree(identity.hex()) if mode == _FOLDER_MODE else {}
        return entries


def write_commit(git: Git, parent: str | None, files: Mapping[str, bytes], message: str, when: int) -> str:
    """Store a commit of `files` on top of `parent`. No ref moves."""

    def sized(data: bytes) -> bytes:
        return b"data %d\n%s\n" % (len(data), data)

    header = f"commit refs/limina-unused\nmark :1\ncommitter {AUTHOR_NAME} <{AUTHOR_EMAIL}> {when} +0000\n"
    stream = [header.encode(), sized(message.encode()), f"from {parent}\n".encode() if parent else b""]
    for path, data in files.items():
        quoted = b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
        stream += [b'M 100644 inline "%s"\n' % quoted, sized(data)]
    stream.append(b"\nget-mark :1\nreset refs/limina-unused\n\ndone\n")
    return git.text("fast-import", "--quiet", "--done", stdin=b"".join(stream))
