"""Doing what a request asks for only once, however often it is sent. Its key is kept in the kb."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from limina.core.local import LocalProject
from limina.core.operations.missions import CreateMission, MissionExists
from limina.core.store.command import Command
from limina.core.store.transaction import Operation, Result, Transaction
from limina.kb.errors import BadInput
from limina.kb.mission import Mission
from limina.kb.reader import Kb
from limina.kb.record import Record


@dataclass(frozen=True)
class Key:
    """Digests of a person's key and of what they asked for with it."""

    name: str
    request: str

    @classmethod
    def of(cls, actor: str, key: str, request: str) -> "Key":
        texts = (f"{actor}\n{key}", request)
        return cls(*(hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts))

    @property
    def path(self) -> str:
        return f"requests/{self.name[:2]}/{self.name[2:]}.json"


class Handled(Record):
    """With no `result`, the request is under way since `at`, or with no `at` either, it came to nothing."""

    request: str
    at: datetime | None = None
    result: Result | None = None


def handled(kb: Kb, key: Key) -> Handled | None:
    earlier = kb.record(key.path, Handled) if kb.files.read(key.path) else None
    if earlier is None or earlier.at is None:
        return None
    if earlier.request != key.request:
        raise BadInput("That idempotency key was used for a different request. Use a new one.")
    return earlier


@dataclass(frozen=True)
class Once:
    operation: Operation
    key: Key

    def apply(self, kb: Transaction) -> Result:
        if (earlier := handled(kb, self.key)) and earlier.result is not None:
            return earlier.result
        result = self.operation.apply(kb)
        kb.write(self.key.path, Handled(request=self.key.request, at=kb.now, result=result))
        return result


def create(project: LocalProject, mission: Mission, key: Key) -> Result:
    """Two senders of one key pick the same number, and the later one finds the key there."""
    while True:
        numbers = project.missions()
        for number in reversed(numbers):
            if (earlier := handled(project.store(number).read(), key)) and earlier.result:
                return earlier.result
        number = max(numbers, default=0) + 1
        with suppress(MissionExists):
            operation = Once(CreateMission(number, mission), key)
            return project.store(number).execute(Command(operation, project.actor))
