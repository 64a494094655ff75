"""A folder that someone else may be changing. No link in it is followed, and nothing in it can block us."""

import io
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from limina.action.workspace.rules import MAX_EDITED_FILE, MB, quoted
from limina.kb.errors import BadInput, Refused

_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@contextmanager
def entered(parent: int | None, name: str) -> Iterator[int]:
    """Open a real directory. Git records no directory's permissions, so we may take back our own."""
    try:
        descriptor = os.open(name, _DIRECTORY, dir_fd=parent)
    except PermissionError:
        with suppress(ValueError, NotImplementedError):  # It has just become a link.
            os.chmod(name, 0o755, dir_fd=parent, follow_symlinks=False)
        descriptor = os.open(name, _DIRECTORY, dir_fd=parent)
    try:
        if (mode := os.fstat(descriptor).st_mode) & stat.S_IRWXU != stat.S_IRWXU:
            os.fchmod(descriptor, mode | stat.S_IRWXU)
        yield descriptor
    finally:
        os.close(descriptor)


def _is_directory(parent: int, name: str) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)
    except FileNotFoundError:
        return False


def _remove(parent: int, name: str) -> None:
    if not _is_directory(parent, name):
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=parent)
        return
    # Subfolders are moved up rather than descended into, so no depth exhausts the stack or descriptors.
    with entered(parent, name) as top:
        pending = ["."]
        while pending:
            with entered(top, current := pending.pop()) as inner:
                for child in os.listdir(inner):  # noqa: PTH208
                    if _is_directory(inner, child):
                        pending.append(secrets.token_hex(8))
                        with entered(inner, child):
                            os.rename(child, pending[-1], src_dir_fd=inner, dst_dir_fd=top)
                    else:
                        os.unlink(child, dir_fd=inner)
            if current != ".":
                os.rmdir(current, dir_fd=top)
    os.rmdir(name, dir_fd=parent)


def _split(path: str) -> tuple[str, str]:
    if "\0" in path or {"", ".", ".."} & set(path.split("/")):
        raise BadInput(f"{quoted(path)} is not a path from the repository's root, such as `src/app.toml`.")
    parent, _, name = path.rpartition("/")
    return parent, name


@dataclass(frozen=True)
class Folder:
    root: Path

    @contextmanager
    def directory(self, path: str = "", *, make: bool = False) -> Iterator[int]:
        """With `make`, whatever stands where a directory should be gives way to one."""
        with entered(None, str(self.root)) as root:
            current = os.dup(root)
        try:
            for name in filter(None, path.split("/")):
                if make and not _is_directory(current, name):
                    _remove(current, name)
                    os.mkdir(name, dir_fd=current)
                with entered(current, name) as inner:
                    os.dup2(inner, current, inheritable=False)
            yield current
        finally:
            os.close(current)

    def clock(self) -> int:
        """The file system's time: every later change gets this ctime or a higher one."""
        with self.directory() as root:
            os.utime(root)
            return os.fstat(root).st_ctime_ns

    def status(self, path: str) -> os.stat_result:
        parent, name = _split(path)
        with self.directory(parent) as directory:
            return os.lstat(name, dir_fd=directory)

    def link_target(self, path: str) -> bytes:
        parent, name = _split(path)
        with self.directory(parent) as directory:
            return os.readlink(os.fsencode(name), dir_fd=directory)

    def chunks(self, path: str, size: int) -> Iterator[bytes]:
        """The first `size` bytes of a regular file."""
        parent, name = _split(path)
        with self.directory(parent) as directory:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
            descriptor = os.open(name, flags, dir_fd=directory)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise OSError(0, "Not a regular file")
            while size and (chunk := os.read(descriptor, min(size, MB))):
                size -= len(chunk)
                yield chunk
        finally:
            os.close(descriptor)

    def put(self, path: str, content: BinaryIO, mode: int = 0o644, modified: int | None = None) -> None:
        """Always a new file: the old one may be a hard link to something outside."""
        parent, name = _split(path)
        with self.directory(parent, make=True) as directory:
            temporary = f".limina-{secrets.token_hex(8)}.swp"
            descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=directory)
            with os.fdopen(descriptor, "wb") as file:
                shutil.copyfileobj(content, file, MB)
                if modified:
                    file.flush()
                    os.utime(descriptor, ns=(modified, modified))
            if _is_directory(directory, name):
                _remove(directory, name)
            os.rename(temporary, name, src_dir_fd=directory, dst_dir_fd=directory)

    def copy_in(self, path: str, source: Path) -> None:
        """Put one of our own files or links at `path`."""
        if source.is_symlink():
            parent, name = _split(path)
            with self.directory(parent, make=True) as directory:
                _remove(directory, name)
                os.symlink(os.readlink(source), name, dir_fd=directory)  # noqa: PTH115
        else:
            with source.open("rb") as content:
                self.put(path, content, stat.S_IMODE(source.stat().st_mode))

    def remove(self, path: str) -> None:
        parent, name = _split(path)
        with suppress(FileNotFoundError, NotADirectoryError), self.directory(parent) as directory:
            _remove(directory, name)

    def remove_if_empty(self, path: str) -> None:
        parent, name = _split(path)
        with suppress(OSError), self.directory(parent) as directory:
            os.rmdir(name, dir_fd=directory)

    def read_text(self, path: str) -> str:
        with self._text_file(path, "read") as status:
            if status.st_size > MAX_EDITED_FILE:
                raise Refused(f"Cannot read {quoted(path)}: it is over {MAX_EDITED_FILE // MB} MB.")
            return b"".join(self.chunks(path, status.st_size)).decode(errors="surrogateescape")

    def write_text(self, path: str, text: str) -> None:
        with self._text_file(path, "write") as status:
            self.put(path, io.BytesIO(text.encode(errors="surrogateescape")), status.st_mode & 0o777)

    @contextmanager
    def _text_file(self, path: str, verb: str) -> Iterator[os.stat_result]:
        try:
            if not stat.S_ISREG((status := self.status(path)).st_mode):
                raise OSError(0, "Not a regular file")
            yield status
        except OSError as error:
            fix = "It must be an existing file, with no symbolic link on the way to it."
            raise Refused(f"Cannot {verb} {quoted(path)}: {error.strerror}. {fix}") from error
