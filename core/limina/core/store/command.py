"""Every input, from a comment to a tool call, becomes one Command."""

import hashlib
import uuid
from dataclasses import dataclass, field

from limina.core.store.transaction import Operation
from limina.kb.errors import Refused


class LeaseLost(Refused):
    pass


@dataclass(frozen=True)
class Command:
    """A `key` that was seen before is answered as it was then. A run's commands carry its `epoch`.

    One that is not `paced` keeps a pace of its own, as the measuring jobs do.
    """

    operation: Operation
    actor: str
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    epoch: int | None = None
    paced: bool = True


def key_path(key: str) -> str:
    digest = hashlib.sha256(key.encode()).hexdigest()
    return f".ops/{digest[:2]}/{digest[2:32]}"
