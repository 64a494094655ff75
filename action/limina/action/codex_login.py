"""The ChatGPT login for local runs. Codex itself signs in, refreshes and signs out; we only read its file."""

import base64
import fcntl
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from limina.kb.errors import LiminaError, Refused

if TYPE_CHECKING:
    from openai_codex.client import CodexClient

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
    headers: dict[str, str] = field(repr=False)
    email: str | None
    plan: str | None
    expires_at: float | None

    @property
    def expires_soon(self) -> bool:
        return self.expires_at is not None and self.expires_at < time.time() + REFRESH_AHEAD_SECONDS


@dataclass(frozen=True)
class Route:
    """Where an account's model requests go. A workspace may be held to a region and a host of its own."""

    url: str
    headers: dict[str, str]


class CodexLogin:
    """Kept apart from the user's own `~/.codex`: a refresh token works once, so two copies would clash."""

    def __init__(self, state_dir: Path) -> None:
        self.home = state_dir / "codex"
        self._route: Route | None = None

    def session(self) -> Session | None:
        """None when nobody is signed in, or the file is damaged: signing in again mends both."""
        try:
            tokens = json.loads((self.home / "auth.json").read_bytes())["tokens"]
            identity = _claims(tokens["id_token"])
            account = identity.get("https://api.openai.com/auth", {})
            headers = {
                "chatgpt-account-id": tokens.get("account_id") or account.get("chatgpt_account_id"),
                "x-openai-fedramp": account.get("chatgpt_account_is_fedramp") and "true",
            }
            return Session(
                access_token=tokens["access_token"],
                secrets=(tokens["access_token"], tokens["refresh_token"], tokens["id_token"]),
                headers={name: value for name, value in headers.items() if value},
                email=identity.get("email"),
                plan=account.get("chatgpt_plan_type"),
                expires_at=_claims(tokens["access_token"]).get("exp"),
            )
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return None

    def ready(self, rejected: str | None = None) -> tuple[Session, Route]:
        """What to send now, and where. `rejected` is an access token that the server has just turned down."""
        with self._locked():
            session = self.session()
            if session and (session.expires_soon or session.access_token == rejected or self._route is None):
                # Codex refreshes a token that is about to expire without being asked.
                self._route = self._ask_codex(refresh=session.access_token == rejected)
                session = self.session()
            if session is None or session.access_token == rejected or self._route is None:
                raise Refused(EXPIRED)
            return session, self._route

    def sign_in(self, show: Callable[[str, str | None], None], *, device_code: bool) -> Session:
        """`show` gets the page to open and, with `device_code`, the code to enter there."""
        with self._codex() as codex:
            kind = "chatgptDeviceCode" if device_code else "chatgpt"
            attempt = codex.account_login_start({"type": kind}).root.model_dump()
            show(attempt.get("verification_url") or attempt["auth_url"], attempt.get("user_code"))
            outcome = codex.wait_for_login_completed(attempt["login_id"])
        if not (outcome.success and (session := self.session())):
            raise LiminaError(f"Signing in to ChatGPT failed: {outcome.error or 'Codex stored no login'}")
        return session

    def sign_out(self) -> bool:
        """False if nobody was signed in."""
        if not (self.home / "auth.json").exists():
            return False
        with self._locked(), self._codex() as codex:
            codex.account_logout()
        return True

    def _ask_codex(self, *, refresh: bool) -> Route | None:
        from pydantic import RootModel

        with self._codex() as codex:
            # The SDK's own model of this answer leaves the routing out.
            model = RootModel[dict[str, Any]]
            answer = codex.request("account/read", {"refreshToken": refresh}, response_model=model).root
        if not (routing := answer.get("workspaceRouting")):
            return None
        region = routing["accountRoutingOverride"]
        headers = {} if region == "NO_CONSTRAINT" else {"x-openai-account-routing-override": region}
        return Route(f"{routing['backendOrigin']}/backend-api/codex", headers)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Missions that run at once must not spend the same refresh token, or read a half-written file."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.home / "limina.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _codex(self) -> Iterator["CodexClient"]:
        try:
            from openai_codex import CodexConfig, CodexError
            from openai_codex.client import CodexClient
        except ImportError:
            raise Refused(
                'Codex is not installed. In a clone of Limina, run `pip install ".[codex]"`.'
            ) from None
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Codex would prefer a credential in the environment to the login.
        env = {"CODEX_HOME": str(self.home), "CODEX_API_KEY": "", "CODEX_ACCESS_TOKEN": ""}
        try:
            with CodexClient(CodexConfig(config_overrides=_SETTINGS, cwd=str(self.home), env=env)) as codex:
                codex.initialize()
                yield codex
        except CodexError as error:
            raise LiminaError(f"Codex failed to use the ChatGPT login: {error}") from error


def _claims(token: str) -> dict[str, Any]:
    """What a JWT says of itself. The server checks the signature; an opaque token says nothing."""
    parts = token.split(".")
    return dict(json.loads(base64.urlsafe_b64decode(parts[1] + "=="))) if len(parts) == 3 else {}
