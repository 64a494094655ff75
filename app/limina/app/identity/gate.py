"""From a request to its caller: a bearer token, or the dashboard's cookie."""

import secrets
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from limina.app.door import is_own_origin
from limina.app.identity.access import Caller, Directory
from limina.app.identity.local import is_token
from limina.app.identity.sealing import Seal
from limina.app.identity.throttle import Throttle
from limina.app.settings import Settings
from limina.core.github.errors import BadToken

T = TypeVar("T")


def bearer_of(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


class Gate:
    """Replicas that share `secret` honour each other's sessions and tickets."""

    def __init__(self, directory: Directory, settings: Settings, secret: str) -> None:
        self.directory, self.settings, self._secret = directory, settings, secret
        self._throttle, self._sessions = Throttle(), self.seal("session")
        self._secure = settings.url.startswith("https:")
        # Cookies do not tell ports apart, and a neighbouring subdomain cannot set one with this prefix.
        self._prefix = "__Host-limina" if self._secure else f"limina-{urlsplit(settings.url).port or 80}"

    def seal(self, purpose: str) -> Seal:
        return Seal(self._secret, purpose)

    def caller(self, request: Request) -> Caller:
        if (token := bearer_of(request)) is not None:
            caller = self.sign_in(request, token)
        elif session := self._session(request):
            if request.method not in ("GET", "HEAD"):
                self.require_own_page(request)
            caller = self.directory.identify(session["token"])
        else:
            raise BadToken("Sign in, or send the header `Authorization: Bearer TOKEN`.")
        request.scope["limina.login"] = caller.login
        return caller

    def sign_in(self, request: Request, token: str) -> Caller:
        if self.directory.knows(token):
            return self.directory.identify(token)
        return self.throttled(request, lambda: self.directory.identify(token))

    def operator(self, request: Request) -> None:
        def attempt() -> None:
            if not is_token(token or "", self.settings.token):
                raise BadToken("This needs the operator's token, LIMINA_API_TOKEN, as a bearer token.")

        self.throttled(request, attempt) if (token := bearer_of(request)) else attempt()

    def throttled(self, request: Request, attempt: Callable[[], T]) -> T:
        client = request.client.host if request.client else ""
        self._throttle.check(client)
        try:
            result = attempt()
        except BadToken:
            self._throttle.failed(client)
            raise
        self._throttle.succeeded(client)
        return result

    def require_own_page(self, request: Request) -> None:
        """Against forged requests: a browser names the page's origin on every write, and no page can lie."""
        if not is_own_origin(request.headers, self.settings):
            raise HTTPException(403, "Only the dashboard's own pages may do this. Use a bearer token.")

    def start_session(self, response: Response, token: str, seconds: int) -> None:
        sealed = self._sessions.close(seconds, token=token, id=secrets.token_hex(12))
        self.set_cookie(response, "session", sealed, seconds)

    def end_session(self, request: Request, response: Response) -> None:
        if session := self._session(request):
            self.directory.sign_out(session["token"], session["id"])
        self.set_cookie(response, "session", "", 0)

    def _session(self, request: Request) -> dict[str, str] | None:
        session = self._sessions.open(self.cookie(request, "session"))
        return None if session is None or self.directory.is_signed_out(session["id"]) else session

    def cookie(self, request: Request, name: str) -> str:
        return request.cookies.get(f"{self._prefix}-{name}", "")

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        response.set_cookie(f"{self._prefix}-{name}", value, seconds, secure=self._secure, httponly=True)
