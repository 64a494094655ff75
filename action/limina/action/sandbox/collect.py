"""Taking files out of a checkout that confined code has written to."""

import os
import shutil
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from wcmatch import glob

from limina.kb.errors import Refused
from limina.kb.globs import matcher

MOST_FILES = 10_000
MOST_BYTES = 2 * 2**30
MOST_DEPTH = 64
NO_LINK = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def collect(checkout: int, patterns: Sequence[str], target: Path, *, skip: Container[str]) -> None:
    """Copy the regular files that match from the open folder `checkout`, following no link."""
    matches = matcher(patterns)
    stems = [tuple(takewhile(_is_plain, PurePosixPath(pattern).parts)) for pattern in patterns]

    def promising(path: PurePosixPath) -> bool:
        on_the_way = (path.parts[: len(stem)] == stem[: len(path.parts)] for stem in stems)
        return any(on_the_way) and str(path) not in skip

    def outputs() -> Iterator[tuple[int, PurePosixPath]]:
        return (found for found in _files(checkout, PurePosixPath(), promising) if matches(str(found[1])))

    try:
        size = 0
        for count, (folder, path) in enumerate(outputs(), start=1):
            size += os.lstat(path.name, dir_fd=folder).st_size
            if count > MOST_FILES or size > MOST_BYTES:
                raise Refused(
                    f"The outputs are over the limit of {MOST_FILES:,} files or {MOST_BYTES >> 30} GB."
                )
        target.mkdir(parents=True, exist_ok=True)
        for folder, path in outputs():
            _copy(folder, path.name, target / path)
    except OSError as error:
        raise Refused(f"The outputs could not be copied: {error}") from None


def _is_plain(part: str) -> bool:
    return not glob.is_magic(part, flags=glob.FORCEUNIX)


def _files(
    folder: int, at: PurePosixPath, promising: Callable[[PurePosixPath], bool]
) -> Iterator[tuple[int, PurePosixPath]]:
    if len(at.parts) > MOST_DEPTH:
        raise Refused(f"The outputs are nested more than {MOST_DEPTH} folders deep.")
    with os.scandir(folder) as entries:
        for entry in entries:
            if not promising(path := at / entry.name):
                continue
            if entry.is_file(follow_symlinks=False):
                yield folder, path
            elif entry.is_dir(follow_symlinks=False):
                inner = os.open(entry.name, NO_LINK | os.O_DIRECTORY, dir_fd=folder)
                try:
                    yield from _files(inner, path, promising)
                finally:
                    os.close(inner)


def _copy(folder: int, name: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    with os.fdopen(os.open(name, NO_LINK, dir_fd=folder), "rb") as source, target.open("xb") as copy:
        shutil.copyfileobj(source, copy)
        target.chmod(0o755 if os.fstat(source.fileno()).st_mode & 0o100 else 0o644)
