"""A repository and its missions, wherever they live."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from limina.core.code import Code
from limina.core.redaction import Redactor
from limina.core.store.store import Store
from limina.core.store.transaction import Operation, Result
from limina.kb.leases import Holder
from limina.kb.mission import Mission


class Project(Protocol):
    """What people do with missions."""

    @property
    def actor(self) -> str: ...

    @property
    def code(self) -> Code: ...

    def missions(self) -> list[int]: ...

    def store(self, mission: int) -> Store: ...

    def create(self, mission: Mission) -> Result: ...

    def submit(self, mission: int, operation: Operation) -> Result:
        """Apply what a person asks for, under their name."""


class Host(Protocol):
    """What a run needs from the place where it happens."""

    @property
    def code(self) -> Code: ...

    @property
    def redactor(self) -> Redactor: ...

    @property
    def private_paths(self) -> list[Path]:
        """What confined code must never see."""

    def missions(self) -> list[int]: ...

    def store(self, mission: int) -> Store: ...

    def head(self) -> str:
        """The commit that a new mission starts from."""

    def resources(self) -> tuple[Mapping[str, str], Mapping[str, str]]:
        """The project's variables, and the secrets that a mission may pick from."""

    def holder(self) -> Holder: ...

    def is_alive(self, holder: Holder) -> bool: ...

    def intake(self, mission: int) -> None:
        """Record what people have said since the last call. A run calls it several times a second."""

    def publish(self, mission: int, epoch: int, *, final: bool) -> None:
        """Show people the kb as it is. A run calls it as often, and once more with `final` before it ends."""
