"""What validation finds, and where."""

import re
from dataclasses import dataclass
from typing import Self

from limina.kb.errors import FileProblem
from limina.kb.reader import Kb


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.message}"

    @classmethod
    def of(cls, path: str, error: Exception) -> Self:
        if isinstance(error, FileProblem):
            return cls(error.name, error.line, error.message)
        return cls(path, 1, str(error))


def located(kb: Kb, path: str, message: str) -> Problem:
    """A message quotes the key, heading, link or value at fault, so that is where its line is."""
    text = kb.text(path)
    for quoted in map(re.escape, re.findall("`(.+?)`", message)):
        if found := re.search(rf"(?m)^{quoted}\b", text) or re.search(quoted, text):
            return Problem(path, text.count("\n", 0, found.start()) + 1, message)
    return Problem(path, 1, message)
