"""Saving a run's private state now and then, and reading what an earlier run saved."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from limina.action.continuation.sealing import KEY_VARIABLE, Seal, Unusable
from limina.action.continuation.shelf import MAX_SEALED_BYTES, Shelf
from limina.action.engines.protocol import Transcript
from limina.action.scribe import Scribe
from limina.core.git import GitError

# GitHub advises at most 6 pushes a minute, and the record needs most of them.
SECONDS_BETWEEN_SAVES = {"local": 2, "remote": 60}
REMOTE_BYTES_A_SECOND = 2**20 / 60
# Saving takes at most about this share of a run's time.
SHARE_OF_TIME = 0.05


@dataclass(frozen=True)
class Saved:
    """`seq` is the last event before the save. `patch` holds the edits, which made `tree` of the champion."""

    engine: str
    seq: int
    tree: str
    patch: bytes
    transcript: Transcript | None

    def to_bytes(self) -> bytes:
        talk = self.transcript or Transcript("", "", b"")
        label = _Label(
            engine=self.engine,
            seq=self.seq,
            tree=self.tree,
            patch=len(self.patch),
            id=talk.id,
            path=talk.path,
        )
        return b"".join([label.model_dump_json().encode(), b"\n", self.patch, talk.content])

    @classmethod
    def from_bytes(cls, content: bytes) -> "Saved":
        line, _, rest = content.partition(b"\n")
        label = _Label.model_validate_json(line)
        transcript = Transcript(label.id, label.path, rest[label.patch :]) if label.id else None
        return cls(label.engine, label.seq, label.tree, rest[: label.patch], transcript)


class _Label(BaseModel):
    engine: str
    seq: int
    tree: str
    patch: int
    id: str
    path: str


class Keeper:
    def __init__(self, scribe: Scribe, keys: list[str], scratch: Path) -> None:
        store = scribe.store
        self._scribe, self._shelf = scribe, Shelf(store.branch, scratch)
        self._seal = Seal(keys, f"mission {store.mission}") if keys else None
        self._least_pause = SECONDS_BETWEEN_SAVES["remote" if store.branch.is_remote else "local"]
        self._lock, self._last = threading.Lock(), 0
        self._due_at = time.monotonic() + self._least_pause

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_at

    def load(self) -> Saved:
        """Raises Unusable."""
        if self._seal is None:
            raise Unusable(f"is missing, since there is no key to encrypt it with: set {KEY_VARIABLE}")
        try:
            sealed = self._shelf.take()
        except GitError as error:
            raise Unusable(f"could not be fetched ({error})") from error
        if sealed is None:
            raise Unusable("is missing")
        return Saved.from_bytes(self._seal.open(sealed))

    def save(self, gather: Callable[[], Saved]) -> None:
        """Raises LeaseLost or BranchRewritten rather than write, and GitError."""
        with self._lock:
            began, size = time.monotonic(), 0
            try:
                size = self._put(self._seal, gather()) if self._seal else 0
            finally:
                by_size = size / REMOTE_BYTES_A_SECOND if self._scribe.store.branch.is_remote else 0
                by_time = (time.monotonic() - began) / SHARE_OF_TIME
                self._due_at = time.monotonic() + max(self._least_pause, by_size, by_time)

    def _put(self, seal: Seal, saved: Saved) -> int:
        if (mark := hash((saved.patch, saved.transcript))) == self._last:
            return 0
        # The patch has been screened: the workspace leaves out a file that holds a secret.
        if transcript := saved.transcript:
            content = self._scribe.store.redactor.data(transcript.content)
            saved = replace(saved, transcript=replace(transcript, content=content))
        if len(sealed := seal.close(saved.to_bytes())) > MAX_SEALED_BYTES:
            sealed = seal.close(replace(saved, transcript=None).to_bytes())
        self._shelf.put(sealed, self._require_lease)
        self._last = mark
        return len(sealed)

    def _require_lease(self) -> None:
        self._scribe.store.refresh()
        self._scribe.require_lease()
