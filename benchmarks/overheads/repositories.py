"""Repositories of any size, each with the same small mission at its root."""

import subprocess

from overheads.prose import Prose
from tests.repositories import git

FILES_PER_FOLDER = FOLDERS_PER_PACKAGE = 20


def source_files(count):
    """About 1 KB each, no two alike, three folders deep."""
    prose = Prose(seed=2)
    texts = [prose.text(10) for _ in range(100)]
    for number in range(count):
        package, folder = divmod(number // FILES_PER_FOLDER, FOLDERS_PER_PACKAGE)
        yield f"lib/package{package}/part{folder}/module{number}.py", f"# {number}\n# {texts[number % 100]}\n"


def make_large_repository(directory, mission_files, count):
    """`count` files in all, packed as in a fresh clone."""
    files = {".gitignore": "build/\n", **mission_files}
    files |= source_files(count - len(files))
    stream = [b"commit refs/heads/main\ncommitter Tester <tester@example.invalid> 0 +0000\ndata 5\nStart\n"]
    for path, text in files.items():
        stream.append(b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(text), text.encode()))
    directory.mkdir(parents=True)
    git(directory, "init", "--quiet", "--initial-branch=main")
    subprocess.run(["git", "fast-import", "--quiet"], input=b"".join(stream), cwd=directory, check=True)
    git(directory, "reset", "--quiet", "--hard")
    return directory
