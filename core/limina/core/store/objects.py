"""Reading and writing git objects with as few processes as possible."""

import functools
import io
import os
import re
import subprocess
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from limina.core.git import AUTHOR_EMAIL, AUTHOR_NAME, Git, GitError, git_environment

Entries = dict[str, tuple[bytes, bytes]]
_FOLDER_MODE = b"40000"
_MOST_BLOBS, _SMALL = 256, 8192
_FEW_FILES = 20


class Objects:
    """One long-lived `git cat-file`, shared by threads."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._lock = threading.Lock()
        self._blobs: dict[bytes, bytes] = {}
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
        # Two versions of each folder are kept: more would be mostly stale, and grow with the kb.
        read_tree = functools.partial(_read_tree, weakref.proxy(self))
        self._versions = functools.lru_cache(32)(lambda folder: functools.lru_cache(2)(read_tree))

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

    def tree(self, name: str, folder: str) -> Entries:
        return self._versions(folder)(name)

    def blob(self, identity: bytes) -> bytes | None:
        """Small ones are kept for a while, since one version of a kb is much like the last."""
        if (data := self._blobs.get(identity)) is None and (found := self.read(identity.hex())):
            if len(self._blobs) >= _MOST_BLOBS:
                self._blobs.clear()
            if len(data := found[1]) <= _SMALL:
                self._blobs[identity] = data
        return data

    def blobs(self, identities: Iterable[bytes]) -> Iterator[bytes]:
        """Many at once, from a process of their own, which saves a round trip for each."""
        wanted = "".join(f"{identity.hex()}\n" for identity in identities).encode()
        answers = io.BytesIO(self.git.run("cat-file", "--batch", "--buffer", stdin=wanted))
        for header in map(bytes.split, answers):
            if len(header) != 3:
                raise _missing(header[0].decode(), self.git)
            yield answers.read(int(header[2]) + 1)[:-1]

    def resolve(self, name: str) -> str | None:
        return found[0] if (found := self.read(name)) else None


def _missing(name: str, git: Git) -> GitError:
    return GitError(f"The git object {name} is missing from {git.directory}.")


def _read_tree(objects: Objects, name: str) -> Entries:
    if (found := objects.read(name)) is None:
        raise _missing(name, objects.git)
    parts = re.split(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(found[0]) // 2), found[1])
    names = b"\0".join(parts[2::4]).decode(errors="surrogateescape").split("\0")
    return dict(zip(names, zip(parts[1::4], parts[3::4], strict=True), strict=False))


@dataclass(frozen=True)
class Snapshot:
    """The files of one commit. A branch that does not exist yet has none."""

    objects: Objects
    commit: str | None
    _folders: dict[str, Entries] = field(default_factory=dict, compare=False, repr=False)

    def read(self, path: str) -> bytes | None:
        folder, _, name = path.rpartition("/")
        mode, identity = self._entries(folder).get(name, (_FOLDER_MODE, b""))
        return None if mode == _FOLDER_MODE else self.objects.blob(identity)

    def names(self, folder: str) -> list[str]:
        return list(self._entries(folder))

    def files(self, folder: str) -> dict[str, bytes]:
        """Every file under `folder`, by its path."""
        identities = dict(self._walk(folder, self._entries(folder)))
        return dict(zip(identities, self.objects.blobs(identities.values()), strict=True))

    def changed_since(self, old: "Snapshot", folder: str) -> set[str]:
        """The names directly in `folder` that were added, changed or removed."""
        before, now = old._entries(folder), self._entries(folder)
        return set() if before is now else {name for name, _ in before.items() ^ now.items()}

    def _walk(self, folder: str, entries: Entries) -> Iterator[tuple[str, bytes]]:
        for name, (mode, identity) in entries.items():
            if name.lower() in (".", "..", ".git") or "/" in name:
                raise GitError(f"The branch has a file with the forbidden name {folder}/{name}.")
            if mode == _FOLDER_MODE:
                yield from self._walk(f"{folder}/{name}", _read_tree(self.objects, identity.hex()))
            else:
                yield f"{folder}/{name}", identity

    def _entries(self, folder: str) -> Entries:
        if (entries := self._folders.get(folder)) is not None:
            return entries
        if folder:
            above, _, name = folder.rstrip("/").rpartition("/")
            mode, identity = self._entries(above).get(name, (b"", b""))
            entries = self.objects.tree(identity.hex(), folder) if mode == _FOLDER_MODE else {}
        else:
            entries = self.objects.tree(f"{self.commit}^{{tree}}", folder) if self.commit else {}
        # Deeper down, each experiment has a folder.
        if folder.count("/") < 3:
            self._folders[folder] = entries
        return entries


def write_commit(git: Git, parent: str | None, files: Mapping[str, bytes], message: str, when: int) -> str:
    """Store a commit of `files` on top of `parent`. No ref moves."""

    def sized(data: bytes) -> bytes:
        return b"data %d\n%s\n" % (len(data), data)

    header = f"commit refs/limina-unused\nmark :1\ncommitter {AUTHOR_NAME} <{AUTHOR_EMAIL}> {when} +0000\n"
    stream = [header.encode(), sized(message.encode()), f"from {parent}\n".encode() if parent else b""]
    for path, data in files.items():
        quoted = re.sub(rb"[^\w./-]", lambda byte: b"\\%03o" % ord(byte[0]), os.fsencode(path))
        stream += [b'M 100644 inline "%s"\n' % quoted, sized(data)]
    stream.append(b"\nget-mark :1\nreset refs/limina-unused\n\ndone\n")
    # Compressing a large folder's listing would take half of a write's time. `git gc` does it later.
    level = f"core.compression={int(len(files) > _FEW_FILES)}"
    return git.text("-c", level, "fast-import", "--quiet", "--done", stdin=b"".join(stream))
