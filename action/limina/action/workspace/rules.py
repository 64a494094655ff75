"""What a change may hold, and the sentence for each thing that it may not."""

import fnmatch
import os
import re
from collections.abc import Sequence
from enum import Enum

from limina.kb.globs import matcher

MB = 1024 * 1024
MAX_FILES = 1000
MAX_DEPTH = 40
MAX_PATH_BYTES = 1024
MAX_NEW_FILE = 1 * MB
MAX_EDITED_FILE = 16 * MB
MAX_TOTAL = 64 * MB
MAX_PATCH = 4 * MB
MAX_UNTRACKED = 100_000

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

LITTER = (
    *("__pycache__", "*.pyc", "*.pyo", "*.egg-info", ".eggs", ".venv", ".tox", ".nox", "node_modules"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".benchmarks", ".ipynb_checkpoints"),
    *(".coverage", ".coverage.*", ".cache", ".eslintcache", ".gradle", ".DS_Store", ".*.swp", "nohup.out"),
)
is_litter = re.compile("|".join(map(fnmatch.translate, LITTER))).match

# Also the spellings that macOS and Windows take for the same names.
_UNSEEN = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_PROTECTED = re.compile(
    r"(^|[/\\])(\.git(hub|attributes|modules)|git(hub|att|mod)~\d)[. ]*($|[/\\:])", re.IGNORECASE
)


class Fault(Enum):
    """In the order in which they are reported."""

    SECRET_NAME = "A file's name contains a secret; rename or delete that file."
    SECRET = "{path} would put a secret in the record; undo that change, and keep secrets in variables."
    HIDDEN = "{path} is a hidden path, which no experiment may change; undo that change."
    NESTED = "{path} belongs to a nested git repository; delete it and keep only plain files."
    PROTECTED = "{path} configures git or GitHub, which no experiment may change; undo that change."
    SYMLINK = "{path} is a new or changed symbolic link; undo that or use a regular file."
    SPECIAL = "{path} is a pipe, socket or device; delete it or use a regular file."
    UNREADABLE = "{path} could not be read; make it readable and stop whatever is still changing it."
    REFUSED = "{path} is a name that git refuses; rename or delete it."
    ENCODING = "{path} is not in the encoding that `.gitattributes` gives it; save it in that encoding."
    COLLIDES = "{path} takes the place of a file or folder that must stay; rename or delete it."
    OUTSIDE = "{path} is outside `editable` ({editable}); undo that change, or delete the file if it is new."
    DEEP = f"{{path}} is over {MAX_DEPTH} levels deep or {MAX_PATH_BYTES} bytes long; move or delete it."
    LARGE = (
        f"{{path}} is too large ({MAX_NEW_FILE // MB} MB for a new file, {MAX_EDITED_FILE // MB} MB for an "
        "existing one); undo that change, or have the code generate the file."
    )
    MANY = (
        f"The change covers more than {MAX_FILES:,} files or {MAX_TOTAL // MB} MB, {{path}} among them; "
        "delete generated files or make a smaller change."
    )
    CROWDED = f"There are more than {MAX_UNTRACKED:,} untracked files, {{path}} among them; delete some."
    PATCH = f"The patch is over {MAX_PATCH // MB} MB, with {{path}} its largest file; make a smaller change."


class BeyondLimits(Exception):
    """The change cannot be taken in, so nothing of it is recorded."""

    def __init__(self, path: str, fault: Fault) -> None:
        self.path, self.fault = path, fault


class Rules:
    def __init__(self, editable: Sequence[str], hidden: Sequence[str]) -> None:
        self._patterns = editable
        self._editable, self._hidden = matcher(editable), matcher(hidden)

    def fault(self, path: str) -> Fault | None:
        """Why `path` may not change, whatever it holds."""
        if self._hidden(path):
            return Fault.HIDDEN
        if _PROTECTED.search(_UNSEEN.sub("", path)):
            return Fault.PROTECTED
        return None if self._editable(path) else Fault.OUTSIDE

    def sentence(self, path: str, fault: Fault) -> str:
        editable = ", ".join(map(quoted, self._patterns)) or "nothing"
        return fault.value.format(path=quoted(path), editable=editable)


def size_limit(*, tracked: bool) -> int:
    return MAX_EDITED_FILE if tracked else MAX_NEW_FILE


def too_deep(path: str) -> bool:
    return path.count("/") >= MAX_DEPTH or len(os.fsencode(path)) > MAX_PATH_BYTES


def readable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def quoted(path: str) -> str:
    """A name as one short piece of Markdown code, whatever characters it has."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in readable(path)).replace("`", r"\x60")
    return f"`{text}`" if len(text) <= 200 else f"`{text[:200]}…`"
