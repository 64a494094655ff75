"""The ChatGPT login for local runs. Codex itself signs in, refreshes and signs out; we only read its file."""

import base64
import fcntl
import json
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from limina.kb.errors import LiminaError, Refused

if TYPE_CHECKING:
    from openai_codex import Codex

EXPIRED = "The ChatGPT login has ended. Sign in again with `limina runtime codex login`."
REFRESH_AHEAD_SECONDS = 300
_SETTINGS = (
    'cli_auth_credentials_store="file"',
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
    "features.plugins=false",
    "features.apps=false",
)


@dataclass(frozen=True)
class Session:
    access_token: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    account_id: str | None
    email: str | None
    plan: str | None
    expires_at: float | None

    @property
    def expires_soon(self) -> bool:
        return self.expires_at is not None and self.expires_at < time.time() + REFRESH_AHEAD_SECONDS


class CodexLogin:
    """Kept apart from the user's own `~/.codex`: a refresh token works once, so two copies would clash."""

    def __init__(self, state_dir: Path) -> None:
        self.home = state_dir / "codex"

    @property
    def url(self) -> str:
        """Where Codex sends a ChatGPT login's model requests."""
        config = self.home / "config.toml"
        settings = tomllib.loads(config.read_text()) if config.exists() else {}
        return f"{settings.get('chatgpt_base_url', 'https://chatgpt.com/backend-api').rstrip('/')}/codex"

    def session(self) -> Session | None:
        """None when nobody is signed in, or the file is damaged: signing in again mends both."""
        try:
            tokens = json.loads((self.home / "auth.json").read_bytes())["tokens"]
            identity = _claims(tokens["id_token"])
            account = identity.get("https://api.openai.com/auth", {})
            return Session(
                access_token=tokens["access_token"],
                secrets=(tokens["access_token"], tokens["refresh_token"], tokens["id_token"]),
                account_id=tokens.get("account_id") or account.get("chatgpt_account_id"),
                email=identity.get("email"),
                plan=account.get("chatgpt_plan_type"),
                expires_at=_claims(tokens["access_token"]).get("exp"),
            )
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return None

    def fresh_session(self, rejected: str | None = None) -> Session:
        """A session to send now. `rejected` is an access token that the server has just turned down."""
        with self._locked():
            session = self.session()
            if session and (session.expires_soon or session.access_token == rejected):
                with self._codex() as codex:
                    codex.account(refresh_token=True)
                session = self.session()
        if session is None or session.access_token == rejected:
            raise Refused(EXPIRED)
        return session

    def sign_in(self, show: Callable[[str, str | None], None], *, device_code: bool) -> Session:
        """`show` gets the page to open and, with `device_code`, the code to enter there."""
        with self._codex() as codex:
            if device_code:
                device = codex.login_chatgpt_device_code()
                show(device.verification_url, device.user_code)
                outcome = device.wait()
            else:
                browser = codex.login_chatgpt()
                show(browser.auth_url, None)
                outcome = browser.wait()
        if not (outcome.success and (session := self.session())):
            raise LiminaError(f"Signing in to ChatGPT failed: {outcome.error or 'Codex stored no login'}")
        return session

    def sign_out(self) -> bool:
        """False if nobody was signed in."""
        if not (self.home / "auth.json").exists():
            return False
        with self._locked(), self._codex() as codex:
            codex.logout()
        return True

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Missions that run at once must not spend the same refresh token, or read a half-written file."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.home / "limina.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _codex(self) -> Iterator["Codex"]:
        try:
            from openai_codex import Codex, CodexConfig, CodexError
        except ImportError:
            raise Refused("Codex is not installed. Run `pip install 'limina-github[codex]'`.") from None
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Codex would prefer a credential in the environment to the login.
        env = {"CODEX_HOME": str(self.home), "CODEX_API_KEY": "", "CODEX_ACCESS_TOKEN": ""}
        try:
            with Codex(CodexConfig(config_overrides=_SETTINGS, cwd=str(self.home), env=env)) as codex:
                yield codex
        except CodexError as error:
            raise LiminaError(f"Codex could not reach the ChatGPT login: {error}") from error


def _claims(token: str) -> dict[str, Any]:
    """What a JWT says of itself. The server checks the signature; an opaque token says nothing."""
    parts = token.split(".")
    return dict(json.loads(base64.urlsafe_b64decode(parts[1] + "=="))) if len(parts) == 3 else {}
