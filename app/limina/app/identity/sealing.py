"""Values that only this server and its replicas can make or read: sessions, tickets and sign-in links."""

import base64
import hmac
import json
import time

from cryptography.fernet import Fernet, InvalidToken


class Seal:
    """What was sealed for one `purpose` opens for no other."""

    def __init__(self, secret: str, purpose: str) -> None:
        key = hmac.digest(secret.encode(), f"limina {purpose}".encode(), "sha256")
        self._cipher = Fernet(base64.urlsafe_b64encode(key))

    def close(self, seconds: float, **values: str) -> str:
        sealed = self._cipher.encrypt(json.dumps([time.time() + seconds, values]).encode())
        return sealed.decode().rstrip("=")  # a WebSocket's subprotocol cannot hold `=`

    def open(self, sealed: str) -> dict[str, str] | None:
        """None if it is forged or has expired."""
        try:
            until, values = json.loads(self._cipher.decrypt(sealed + "=" * (-len(sealed) % 4)))
        except (InvalidToken, ValueError):
            return None
        return dict(values) if time.time() < until else None
