"""What the supervisor asks of a workspace."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Changes:
    """`patch` always turns the champion into `tree`.

    `invalid` says why the change may not be measured; both then hold only what is safe to record.
    `paths` is for people: bytes that are not UTF-8 are escaped, and names with a secret are left out.
    """

    tree: str
    patch: bytes
    paths: list[str]
    invalid: str | None = None


class Workspace(Protocol):
    @property
    def path(self) -> Path: ...

    @property
    def managed(self) -> bool:
        """Whether the files are ours to reset, rather than a person's own."""

    def changes(self, champion_tree: str, editable: Sequence[str]) -> Changes: ...

    def reset(self, tree: str) -> None:
        """Make a managed workspace's files equal to `tree`. A person's own are left alone."""

    def read(self, path: str) -> str: ...

    def write(self, path: str, text: str) -> None: ...
