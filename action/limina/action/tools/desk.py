"""What the tools work on, and the one way to call them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from limina.action.scribe import Scribe
from limina.core.project import Host
from limina.core.store.transaction import Operation, Result
from limina.kb.settings import Strict

if TYPE_CHECKING:
    from limina.action.lab.experiments import Experiments
    from limina.action.tools.library import Library


@dataclass(frozen=True)
class Desk:
    """`experiments` opens the means to measure. `key` is the idempotency key of the present call."""

    host: Host
    scribe: Scribe
    experiments: Callable[[], AbstractContextManager["Experiments"]]
    key: str | None = None

    @property
    def library(self) -> "Library":
        from limina.action.tools.library import Library

        return Library(self.host, self.scribe.store.mission)

    def write(self, operation: Operation) -> Result:
        return self.scribe.do(operation, "agent", self.key)


class Tool(Strict):
    """A tool's fields are its arguments, and its docstring is what the agent is told about it."""

    name: ClassVar[str]

    def use(self, desk: Desk) -> Result:
        raise NotImplementedError
