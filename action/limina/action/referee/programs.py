"""What a repository's files are for, judged by their names and by the commands that name them."""

import re
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath

from limina.action.referee.checkouts import Source
from limina.action.workspace.rules import EXECUTABLE

SCRIPT = re.compile(r"\.(py|sh|bash|[cm]?js|ts|rb|pl|R|jl|lua|go|php)$")
COMPILED = re.compile(r"\.(c|cc|cpp|cu|h|hpp|pyx|rs|zig|java|kt|scala|cs|swift)$")
TEST = re.compile(
    r"(^|/)((tests?|__tests__)/|tests?\.\w+$|test_[^/]*$|conftest\.py$|[^/]*(_test|\.test|\.spec)\.\w+$)"
)
BENCHMARK = re.compile(r"(^|[/_.-])bench(es|marks?)?([/_.-]|$)")
BUILD = re.compile(
    r"(^|/)(setup\.py|pyproject\.toml|hatch_build\.py|(GNU)?[Mm]akefile|CMakeLists\.txt|meson\.build"
    r"|build\.(rs|zig|gradle(\.kts)?)|package\.json|pom\.xml)$"
)


def programs(script: str, source: Source) -> Iterator[str]:
    """The first program of the repository's that each command of `script` names."""
    for command in re.split(r"[;&|\n]+", script):
        words = [word.strip("'\"").removeprefix("./") for word in command.split()]
        modules = [word.replace(".", "/") for flag, word in pairwise(words) if flag == "-m"]
        ends = [(root, end) for root in ("", "src/") for end in (".py", "/__main__.py")]
        paths = [*(f"{root}{module}{end}" for module in modules for root, end in ends), *words]
        tracked = [path for path in paths if path in source.files]
        yield from [p for p in tracked if SCRIPT.search(p) or source.files[p].mode == EXECUTABLE][:1]


def shadows_a_module(path: str, source: Source) -> bool:
    """Whether Python could load this new file in place of one of its own, or unasked."""
    module = PurePosixPath(path.removesuffix("/__init__.py"))
    return (
        path.endswith((".py", ".pyc"))
        and path not in source.files
        and module.stem in {*sys.stdlib_module_names, "sitecustomize", "usercustomize"}
        and not any(
            str(folder / "__init__.py") in source.files for folder in module.parents[:-1] or module.parents
        )
    )
