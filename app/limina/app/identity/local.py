"""The local server: one token, whose holder owns the one repository."""

import hmac
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from limina.app.identity.access import Access, Caller, no_project
from limina.core import once
from limina.core.github.errors import BadToken
from limina.core.github.models import Role
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.core.resources import Resource, state_directory
from limina.core.resources.changing import Change
from limina.core.store.store import Store
from limina.core.store.transaction import Operation, Result
from limina.kb.mission import Mission


class Work(Protocol):
    """How missions are worked on here. The server itself runs none of the repository's code."""

    def check(self, project: LocalProject, mission: int) -> None:
        """Raise if the mission could not run on this machine."""

    def carry_on(self, project: LocalProject, mission: int) -> None:
        """Start another process if the mission is due and has none."""


def is_token(shown: str, token: str) -> bool:
    return hmac.compare_digest(shown.encode(errors="replace"), token.encode())


class LocalDirectory:
    """With no `root` there is no project, and the server is good only for setting up the App."""

    def __init__(self, root: Path | None, environ: Mapping[str, str], token: str, work: Work) -> None:
        self._root, self._environ, self._token, self._work = root, environ, token, work
        self._signed_out = state_directory(environ) / "signed-out"
        self._login = LocalProject(root, environ).actor if root else "operator"
        self._names = [f"local/{re.sub(r'[^A-Za-z0-9_.-]', '-', root.name)[:100]}"] if root else []

    def knows(self, token: str) -> bool:
        """An exception for the right token would tell a throttled guesser which one that is."""
        return False

    def identify(self, token: str) -> Caller:
        if not is_token(token, self._token):
            raise BadToken("That is not this server's token. `limina serve` says where it is kept.")
        return Caller(self._login, token)

    def sign_out(self, token: str, session: str) -> None:
        """The token lives on, so the session's id is kept, in a way that outlasts a restart."""
        self._signed_out.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._signed_out / session).touch()

    def is_signed_out(self, session: str) -> bool:
        return (self._signed_out / session).exists()

    def projects(self, caller: Caller) -> list[str]:
        return self._names

    def open(self, caller: Caller, name: str) -> Access:
        if not self._root or name.lower() != self._names[0].lower():
            raise no_project(name)
        return LocalAccess(self._names[0], LocalProject(self._root, self._environ), self._work)


class LocalAccess:
    role = Role.OWNER
    url: str | None = None

    def __init__(self, name: str, project: LocalProject, work: Work) -> None:
        self.name, self._project, self._work = name, project, work

    def missions(self) -> list[int]:
        return self._project.missions()

    def store(self, mission: int) -> Store:
        return self._project.store(mission)

    def refresh(self, store: Store) -> None:
        """A local store always reads the branch itself."""

    def head(self) -> str:
        return self._project.head()

    def create(self, mission: Mission, key: once.Key | None) -> Result:
        return once.create(self._project, mission, key) if key else self._project.create(mission)

    def submit(self, mission: int, operation: Operation, key: once.Key | None) -> Result:
        project = self._project
        if operation in (Control("start"), Control("resume")):
            self._work.check(project, mission)
        result = project.submit(mission, once.Once(operation, key) if key else operation)
        self._work.carry_on(project, mission)
        return result

    def members(self) -> dict[str, Role]:
        return {self._project.actor: self.role}

    def resources(self) -> list[Resource]:
        return self._project.vault.list()

    def change_resource(self, change: Change) -> None:
        change.make(self._project.vault, map(self.store, self.missions()), self._project.submit)
