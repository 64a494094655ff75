"""Prepared checkouts that outlast a process. They are taken up only if they are exactly as they were left."""

import fcntl
import hashlib
import marshal
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

_ANY_NAME = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)


class KeptArm(BaseModel):
    """`unlike_base` is what to put back to make it a copy of base again, if it began as one."""

    model_config = _ANY_NAME

    name: str
    tree: str
    setup_seconds: float
    digest: str
    unlike_base: list[bytes] | None


class Inventory(BaseModel):
    """`made_with` stands for all that `setup` depends on."""

    model_config = _ANY_NAME

    made_with: str
    base: KeptArm
    base_ready: float
    arms: list[KeptArm]
    revisions: list[KeptArm]
    generated: list[bytes]
    tests_passed: dict[str, int]


def digest(value: Any) -> str:
    return hashlib.sha256(marshal.dumps(value, 2)).hexdigest()  # Later versions vary with reference counts.


class Keep:
    """A folder that one referee uses at a time. Raises BlockingIOError while another does."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder, self._file = folder.resolve(), folder / "inventory.json"
        self._lock = (folder / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise

    def take(self) -> Inventory | None:
        """The inventory is gone while the folder is in use, so a killed process leaves nothing to trust."""
        with suppress(FileNotFoundError, ValidationError):
            text = self._file.read_bytes()
            self._file.unlink()
            return Inventory.model_validate_json(text)
        return None

    def close(self, inventory: Inventory | None) -> None:
        with self._lock:
            if inventory:
                self._file.write_text(inventory.model_dump_json())
