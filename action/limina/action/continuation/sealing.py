"""Encryption for private state, which is public in a public repository.

The content is under one random key, and that key is under each secret that may open it.
"""

import os
import secrets
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from limina.core.resources import state_directory
from limina.kb.errors import LiminaError

KEY_VARIABLE = "LIMINA_STATE_KEY"
# A shorter credential is a placeholder for a local server, which anyone could guess.
SHORTEST_CREDENTIAL = 20
MOST_SECRETS = 8
_MAGIC = b"limina-state-1\n"
_SALT, _NONCE, _WRAPPED_KEY = 16, 12, 12 + 32 + 16


class Unusable(LiminaError):
    """The message completes the sentence "The saved conversation ..."."""


def state_secrets(environ: Mapping[str, str], credentials: Sequence[str], *, local: bool) -> list[str]:
    if chosen := environ.get(KEY_VARIABLE, "").strip():
        return [chosen]
    strong = [value for value in credentials if len(value) >= SHORTEST_CREDENTIAL]
    return [*strong, _key_file(state_directory(environ))] if local else strong


def _key_file(folder: Path) -> str:
    path = folder / "state.key"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        # Linked into place, so that a run beside this one never reads half a key.
        draft = folder / f"state.key.{secrets.token_hex(8)}"
        draft.touch(mode=0o600)
        draft.write_text(secrets.token_hex(32))
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    return path.read_text()


class Seal:
    """What was sealed for one `purpose` opens for no other. AES-GCM's tag is the checksum."""

    def __init__(self, keys: Sequence[str], purpose: str) -> None:
        self._secrets, self._purpose = keys[:MOST_SECRETS], purpose.encode()
        self._key = AESGCM.generate_key(256)

    @cached_property
    def _header(self) -> bytes:
        """Stretching is slow on purpose, so a run's first request does not wait for it."""
        salt = os.urandom(_SALT)
        wrapped = [self._encrypt(_stretched(secret, salt), self._key) for secret in self._secrets]
        return _MAGIC + salt + bytes([len(wrapped)]) + b"".join(wrapped)

    def close(self, content: bytes) -> bytes:
        return self._header + self._encrypt(self._key, zlib.compress(content, level=1))

    def open(self, sealed: bytes) -> bytes:
        keys_at = len(_MAGIC) + _SALT + 1
        count = sealed[keys_at - 1] if len(sealed) >= keys_at else 0
        content_at = keys_at + count * _WRAPPED_KEY
        if not sealed.startswith(_MAGIC) or not 0 < count <= MOST_SECRETS or len(sealed) < content_at:
            raise Unusable("is cut short or damaged")
        for secret in self._secrets:
            outer = _stretched(secret, sealed[len(_MAGIC) : keys_at - 1])
            for start in range(keys_at, content_at, _WRAPPED_KEY):
                if key := self._decrypt(outer, sealed[start : start + _WRAPPED_KEY]):
                    if (content := self._decrypt(key, sealed[content_at:])) is None:
                        raise Unusable("is cut short or damaged")
                    return zlib.decompress(content)
        raise Unusable(f"cannot be decrypted with this run's {KEY_VARIABLE} or credential")

    def _encrypt(self, key: bytes, content: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + AESGCM(key).encrypt(nonce, content, self._purpose)

    def _decrypt(self, key: bytes, sealed: bytes) -> bytes | None:
        with suppress(InvalidTag, ValueError):
            return AESGCM(key).decrypt(sealed[:_NONCE], sealed[_NONCE:], self._purpose)
        return None


def _stretched(secret: str, salt: bytes) -> bytes:
    return Scrypt(salt, length=32, n=2**14, r=8, p=1).derive(os.fsencode(secret))
