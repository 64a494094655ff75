"""What operations act through. The local server and the App each supply these."""

from dataclasses import dataclass, field
from typing import Protocol

from limina.core.github.errors import NoSuchRepository
from limina.core.github.models import Role
from limina.core.once import Key
from limina.core.resources import Resource
from limina.core.resources.changing import Change
from limina.core.store.store import Store
from limina.core.store.transaction import Operation, Result
from limina.kb.mission import Mission


@dataclass(frozen=True)
class Caller:
    login: str
    token: str = field(repr=False)


class Access(Protocol):
    """One project, as one caller may use it during one request."""

    name: str
    role: Role
    url: str | None

    def missions(self) -> list[int]: ...

    def store(self, mission: int) -> Store:
        """Up to date as of this access."""

    def refresh(self, store: Store) -> None:
        """Bring in what is new, and raise if the caller may no longer read it."""

    def head(self) -> str: ...

    def create(self, mission: Mission, key: Key | None) -> Result: ...

    def submit(self, mission: int, operation: Operation, key: Key | None) -> Result: ...

    def members(self) -> dict[str, Role]: ...

    def resources(self) -> list[Resource]: ...

    def change_resource(self, change: Change) -> None:
        """Make the change, and let running missions have it."""


class Directory(Protocol):
    def knows(self, token: str) -> bool:
        """Whether the token passes even while its client is throttled."""

    def identify(self, token: str) -> Caller:
        """Raises BadToken."""

    def sign_out(self, token: str, session: str) -> None:
        """End a session of the dashboard, and every copy of its cookie."""

    def is_signed_out(self, session: str) -> bool: ...

    def projects(self, caller: Caller) -> list[str]: ...

    def open(self, caller: Caller, name: str) -> Access:
        """Raises `no_project(name)`, whether there is none or the caller may not read it."""


def no_project(name: str) -> NoSuchRepository:
    return NoSuchRepository(f"There is no project {name} that you can read. `/v1/projects` lists yours.")
