"""An operation is a function. Its first parameter says what it acts on, and the others are its arguments."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from limina.app.identity.access import Access, Caller, Directory
from limina.core.github.errors import Forbidden
from limina.core.github.models import Role
from limina.core.once import Key
from limina.core.store.store import NoSuchMission, Store
from limina.core.store.transaction import Operation, Result
from limina.kb.reader import Kb

F = TypeVar("F", bound=Callable[..., Any])

Owner = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,100}$", description="The repository's owner.")]
Name = Annotated[
    str, Field(pattern=r"^\.*[A-Za-z0-9_-][A-Za-z0-9_.-]*$", max_length=100, description="Its name.")
]
Number = Annotated[int, Field(ge=1, le=10**9, description="The mission's number.")]
KEY = {
    "pattern": r"^[!-~]{1,255}$",
    "description": "Any text of your own. Sent again with the same request, it gets the first answer.",
}
_RANKS = [Role.VIEWER, Role.EDITOR, Role.OWNER]
_ACCESS = {Role.EDITOR: "write", Role.OWNER: "admin"}


@dataclass(frozen=True)
class Visit:
    directory: Directory
    caller: Caller


@dataclass(frozen=True)
class InProject:
    project: Access
    key: Key | None = None


@dataclass(frozen=True)
class InMission:
    project: Access
    caller: Caller
    number: int
    key: Key | None = None

    def __post_init__(self) -> None:
        if self.number not in self.project.missions():
            raise NoSuchMission(f"There is no mission {self.number} in {self.project.name}.")

    @cached_property
    def store(self) -> Store:
        return self.project.store(self.number)

    @property
    def kb(self) -> Kb:
        return self.store.read()

    def submit(self, operation: Operation) -> Result:
        return self.project.submit(self.number, operation, self.key)


@dataclass(frozen=True)
class Download:
    name: str
    media_type: str
    content: bytes


_SCOPES: dict[type, tuple[str, dict[str, Any]]] = {
    Visit: ("", {}),
    InProject: ("/projects/{owner}/{name}", {"owner": Owner, "name": Name}),
    InMission: (
        "/projects/{owner}/{name}/missions/{mission}",
        {"owner": Owner, "name": Name, "mission": Number},
    ),
}


def may(role: Role, needed: Role) -> bool:
    return _RANKS.index(role) >= _RANKS.index(needed)


@dataclass(frozen=True)
class Endpoint:
    """`returns` is a model, or the media type of a Download. What takes a `secret` is never a tool."""

    function: Callable[..., Any]
    method: str
    suffix: str
    returns: type[BaseModel] | str
    tag: str
    role: Role
    status: int = 200
    keyed: bool = True
    secret: bool = False
    resource: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        needs = f"\n\nNeeds {_ACCESS[self.role]} access." if self.role in _ACCESS else ""
        return inspect.cleandoc(self.function.__doc__ or "") + needs

    @property
    def path(self) -> str:
        return _SCOPES[self._scope][0] + self.suffix

    @property
    def takes_key(self) -> bool:
        return self.keyed and self.method != "GET"

    @cached_property
    def fields(self) -> dict[str, tuple[Any, Any]]:
        """The type and the default of each argument, with those that name the project and the mission."""
        _, *own = inspect.signature(self.function).parameters.values()
        return {name: (kind, ...) for name, kind in _SCOPES[self._scope][1].items()} | {
            each.name: (each.annotation, ... if each.default is each.empty else each.default) for each in own
        }

    @property
    def in_path(self) -> list[str]:
        return re.findall(r"{(\w+)}", self.path)

    def model(self, fields: dict[str, Any]) -> type[BaseModel]:
        title = self.name.title().replace("_", "")
        return create_model(title, __config__=ConfigDict(extra="forbid"), **fields)

    def run(self, visit: Visit, arguments: dict[str, Any], key: str | None = None) -> BaseModel | Download:
        own = {name: value for name, value in arguments.items() if name not in _SCOPES[self._scope][1]}
        answer = self.function(self._enter(visit, arguments, key), **own)
        return answer if isinstance(self.returns, str) else self.returns.model_validate(answer)

    def _enter(self, visit: Visit, arguments: dict[str, Any], key: str | None) -> object:
        if self._scope is Visit:
            return visit
        login = visit.caller.login
        project = visit.directory.open(visit.caller, f"{arguments['owner']}/{arguments['name']}")
        if not may(project.role, self.role):
            raise Forbidden(f"{login} needs {_ACCESS[self.role]} access to {project.name} for this.")
        asked = sorted(item for item in arguments.items() if item[0] not in ("owner", "name"))
        once = Key.of(login, key, f"{self.name} {asked!a}") if key else None
        if self._scope is InProject:
            return InProject(project, once)
        return InMission(project, visit.caller, arguments["mission"], once)

    @cached_property
    def _scope(self) -> type:
        scope: type = next(iter(inspect.signature(self.function).parameters.values())).annotation
        return scope


class Api(list[Endpoint]):
    """Unless it says otherwise, reading needs a viewer and writing an editor."""

    def __init__(self, tag: str) -> None:
        self._tag = tag

    def __call__(
        self, route: str, returns: type[BaseModel] | str, role: Role | None = None, **options: Any
    ) -> Callable[[F], F]:
        method, _, suffix = route.partition(" ")
        needed = role or (Role.VIEWER if method == "GET" else Role.EDITOR)

        def add(function: F) -> F:
            self.append(Endpoint(function, method, suffix, returns, self._tag, needed, **options))
            return function

        return add
