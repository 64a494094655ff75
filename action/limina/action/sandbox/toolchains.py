"""Finding what the programs on PATH need, without taking in what merely lies beside them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

VENV_PARTS = ("bin", "lib", "lib64", "include", "share", "pyvenv.cfg")

# A folder that holds all of one group is an installation: conda, pyenv, asdf, Homebrew, Go, a JDK, and so on.
MARKS = (
    ("conda-meta",),
    ("shims", "versions"),
    ("shims", "installs"),
    ("Cellar",),
    ("pkg/tool",),
    ("lib/modules", "release"),
    ("lib/node_modules",),
    ("lib/rustlib",),
    ("lib/ruby",),
    ("lib/pkgconfig",),
    ("lib/clang",),
    ("lib/gcc",),
    ("lib/julia",),
    ("lib/plugins", "bin/gradle"),
    ("bin/m2.conf",),
    ("bin/nvcc",),
    ("bin/hipcc",),
    ("bin/cmake", "share"),
    ("bin/python3", "lib", "include"),
)


def linked_programs(folders: Iterable[Path]) -> Iterator[Path]:
    """The programs in these folders that are links to somewhere else."""
    for folder in folders:
        if os.access(folder, os.R_OK) and folder.is_dir():
            links = (entry for entry in folder.iterdir() if entry.is_symlink())
            yield from (link for link in links if os.access(link, os.X_OK) and link.is_file())


def installation(folder: Path) -> Iterator[Path]:
    """The parts of the installation that `folder` is in, if it is in one."""
    if "node_modules" in folder.parts:
        yield Path(*folder.parts[: folder.parts.index("node_modules") + 1])
        return
    packaged = "site-packages" in folder.parts
    if packaged:
        yield Path(*folder.parts[: folder.parts.index("site-packages") + 1])
    for prefix in folder.parents[: None if packaged else 1]:
        if _holds(prefix, "pyvenv.cfg"):
            yield from venv(prefix)
        elif prefix.name != ".local" and any(_holds(prefix, *group) for group in MARKS):
            yield prefix


def venv(prefix: Path) -> Iterator[Path]:
    # Only its parts, because a project's own folder can be a virtual environment.
    yield from (prefix / part for part in VENV_PARTS)
    python = prefix / "bin/python"
    yield python
    if (base := python.resolve().parent.parent) != prefix.resolve():
        yield base


def _holds(folder: Path, *names: str) -> bool:
    return all(os.access(folder / name, os.F_OK) for name in names)
