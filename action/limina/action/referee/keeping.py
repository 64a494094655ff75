"""Prepared checkouts that outlast a process. They are taken up only if they are exactly as they were left."""

import fcntl
import hashlib
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from limina.action.referee.mirror import stamps


class KeptArm(BaseModel):
    name: str
    tree: str
    setup_seconds: float
    digest: str


class Inventory(BaseModel):
    """`made_with` stands for all that `setup` depends on."""

    made_with: str
    base: KeptArm
    arms: list[KeptArm]
    revisions: list[KeptArm]
    generated: list[str]
    tests_passed: dict[str, int]


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def folder_digest(folder: Path) -> str:
    """It changes with any write under `folder`. One that cannot be read has none."""
    try:
        return digest(sorted(stamps(folder).items()))
    except OSError:
        return ""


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
