"""Resources for local runs: one encrypted file for each project, outside its work tree."""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from limina.core.resources.rules import Kind, Resource, check_kind, check_resource, find_resources, listing
from limina.kb.errors import BadInput, LiminaError

Values = dict[Kind, dict[str, str]]


def state_directory(environ: Mapping[str, str]) -> Path:
    """Where this user's private state lives. It may not exist yet."""
    if chosen := environ.get("LIMINA_STATE_DIR"):
        # A relative path would land in whichever work tree a command is run from.
        if not (path := Path(chosen).expanduser()).is_absolute():
            raise BadInput(f"LIMINA_STATE_DIR must be an absolute path, and is `{chosen}`.")
        return path
    if (states := Path(environ.get("XDG_STATE_HOME", ""))).is_absolute():
        return states / "limina"
    import platformdirs

    return platformdirs.user_state_path("limina")


class LocalResources:
    """`project_key` is any text that tells one project from another."""

    def __init__(self, state_dir: Path, project_key: str) -> None:
        self._key_file = state_dir / "resources.key"
        self._file = state_dir / "resources" / hashlib.sha256(os.fsencode(project_key)).hexdigest()[:32]

    def set_variable(self, name: str, value: str) -> None:
        self._set(name, "variable", value)

    def set_secret(self, name: str, value: str) -> None:
        self._set(name, "secret", value)

    def remove(self, name: str) -> None:
        with self._changing() as values:
            for resource in find_resources(name, _listed(values)):
                del values[resource.kind][resource.name]

    def list(self) -> list[Resource]:
        return _listed(self._read())

    def values(self) -> tuple[dict[str, str], dict[str, str]]:
        """The variables and the secrets, for a run."""
        values = self._read()
        return values["variable"], values["secret"]

    def _set(self, name: str, kind: Kind, value: str) -> None:
        name = check_resource(name, kind, value)
        with self._changing() as values:
            check_kind(name, kind, _listed(values))
            values[kind][name] = value

    def _read(self) -> Values:
        if not self._file.exists():
            return {"variable": {}, "secret": {}}
        from cryptography.fernet import Fernet, InvalidToken

        try:
            values: Values = json.loads(Fernet(self._key_file.read_bytes()).decrypt(self._file.read_bytes()))
        except (FileNotFoundError, InvalidToken, ValueError):
            raise LiminaError(
                f"This project's variables and secrets cannot be decrypted: {self._file} or its key, "
                f"{self._key_file}, is damaged or missing. Restore them, or delete the first and set the "
                "values again."
            ) from None
        return values

    @contextmanager
    def _changing(self) -> Iterator[Values]:
        from cryptography.fernet import Fernet

        try:
            for folder in (self._key_file.parent, self._file.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._key_file.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield (values := self._read())
                if not self._key_file.exists():
                    _replace(self._key_file, Fernet.generate_key())
                cipher = Fernet(self._key_file.read_bytes())
                _replace(self._file, cipher.encrypt(json.dumps(values).encode()))
        except (OSError, ValueError) as error:
            raise LiminaError(f"Could not save it with the key {self._key_file}: {error}") from error


def _listed(values: Values) -> list[Resource]:
    return listing(values["variable"].items(), values["secret"])


def _replace(path: Path, content: bytes) -> None:
    """A reader, or the next process after a kill, finds the old content or the new."""
    draft = path.with_name(f"{path.name}.new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
