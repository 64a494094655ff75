"""Applying a Command to a branch's files, which is a pure step."""

import json
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import datetime
from typing import Any

from limina.core.redaction import Redactor
from limina.core.store.command import Command, LeaseLost, key_path
from limina.core.store.transaction import Draft, Result, Transaction, Under
from limina.kb.errors import Refused
from limina.kb.layout import REPORT
from limina.kb.links import STATE
from limina.kb.note_files import identify_path
from limina.kb.reader import Files, Kb
from limina.kb.rules import check_changes
from limina.kb.sealing import sealed
from limina.kb.text import shorten


@dataclass(frozen=True)
class Applied:
    result: Result
    changes: dict[str, bytes] = field(default_factory=dict)
    summary: str = ""


def apply_command(command: Command, branch: Files, now: datetime, redactor: Redactor) -> Applied:
    name = type(command.operation).__name__
    if (earlier := branch.read(key_path(command.key))) is not None:
        answer = json.loads(earlier)
        if answer["operation"] != name:
            raise Refused("That idempotency key was already used for another kind of operation.")
        return Applied(answer["result"])

    before = Kb(Under(branch, "kb"))
    kb = Transaction(before.files, command.actor, now)
    if command.epoch is not None:
        if kb.state.lease is None or kb.state.lease.epoch != command.epoch:
            raise LeaseLost("Another run has taken this mission over, so this one writes nothing more.")
        kb.state.lease.last_write = now
    result = _without_secrets(command.operation, redactor).apply(kb)
    kb.close()
    if not kb.draft.changes:
        return Applied(result)

    # A patch must stay exact; one that holds a secret was refused before it got here.
    changes = {
        path: data if path.endswith(".patch") else _redact(data, before.files.read(path), redactor)
        for path, data in kb.draft.changes.items()
    }
    changes |= {
        path: sealed(data, path) for path, data in changes.items() if path == REPORT or identify_path(path)
    }
    check_changes(before, Kb(Draft(before.files, changes)), changes.keys() - {STATE})
    answer = redactor.text(json.dumps({"operation": name, "result": result}))
    files = {f"kb/{path}": data for path, data in changes.items()} | {key_path(command.key): answer.encode()}
    summary = next((redactor.text(event.text) for event in kb.emitted if event.at == now), name)
    return Applied(json.loads(answer)["result"], files, shorten(summary, 72))


def _without_secrets(value: Any, redactor: Redactor) -> Any:
    """Words are redacted before they are used, since a secret cut short or slugged would be missed."""
    if type(value) is str:
        return redactor.text(value)
    if type(value) is tuple:
        return tuple(_without_secrets(item, redactor) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        given = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
        redacted = {name: _without_secrets(item, redactor) for name, item in given.items()}
        return value if redacted == given else replace(value, **redacted)
    return value


def _redact(data: bytes, old: bytes | None, redactor: Redactor) -> bytes:
    """Only new lines are redacted: what is recorded never changes, even if it later becomes a secret."""
    if old and old.endswith(b"\n") and data.startswith(old):
        return old + redactor.data(data[len(old) :])
    if not old or not redactor.finds(old):
        return redactor.data(data)
    recorded = set(old.splitlines(keepends=True))
    return b"".join(
        line if line in recorded else redactor.data(line) for line in data.splitlines(keepends=True)
    )
