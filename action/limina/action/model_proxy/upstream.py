"""Sending a request on with the real credential, and keeping that credential out of what comes back."""

import asyncio
import re
from collections.abc import Mapping

import httpx

from limina.action.codex_login import CodexLogin
from limina.action.credentials import ANTHROPIC, SHORTEST_KEY, Key
from limina.action.model_proxy.calls import Call, Rejected
from limina.core.redaction import MASK, Redactor
from limina.kb.errors import LiminaError, Refused

OAUTH_BETA = "oauth-2025-04-20"
# Lists of what passes, since a header that we do not know could choose another account or host.
_REQUEST_HEADERS = (
    r"accept|user-agent|anthropic-(version|beta|dangerous-direct-browser-access)|openai-beta|originator|x-app"
    r"|(session|thread)[-_]id|x-client-request-id|x-(stainless|claude-code|codex)-.+"
    r"|x-openai-(internal-codex-.+|subagent)"
)
_REPLY_HEADERS = (
    r"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|openai-model|x-reasoning-included"
    r"|(anthropic-ratelimit|x-ratelimit|x-codex)-.+"
)
_PARAMETERS = ("beta", "limit", "after_id", "before_id", "client_version")
# Codex would sleep through any pause on the runner. A longer one is the supervisor's, which frees it.
LONGEST_RETRY_SECONDS = 60


def new_client() -> httpx.AsyncClient:
    """It follows no redirect, and uses the machine's proxy and certificate settings."""
    try:
        return httpx.AsyncClient(timeout=httpx.Timeout(3600, connect=30), follow_redirects=False)
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        raise LiminaError(f"This machine's proxy or certificate settings cannot be used: {error}") from error


class Upstream:
    """The provider's side of one request."""

    def __init__(self, client: httpx.AsyncClient, credential: Key | CodexLogin, redactor: Redactor) -> None:
        self._client, self._credential, self._redactor = client, credential, redactor
        self.url = self._secret = ""
        self._identity: dict[str, str] = {}

    async def sign(self, call: Call) -> None:
        """Get the credential ready. A login may have to be refreshed first."""
        credential = self._credential
        if isinstance(credential, Key):
            self.url, self._secret = credential.url, credential.value
            as_key = call.route.provider is ANTHROPIC and not credential.is_claude_login
            self._identity = {"x-api-key": self._secret} if as_key else _bearer(self._secret)
            return
        try:
            session, route = await asyncio.to_thread(credential.ready, self._secret or None)
        except Refused as refusal:
            raise Rejected(401, str(refusal), "authentication_error") from None
        for secret in session.secrets:
            self._redactor.add(secret)
        self.url, self._secret = route.url, session.access_token
        self._identity = _bearer(self._secret) | session.headers | route.headers

    async def send(self, call: Call, headers: Mapping[str, str], query: Mapping[str, str]) -> httpx.Response:
        reply = await self._client.send(self._request(call, headers, query), stream=True)
        if reply.status_code == 401 and isinstance(self._credential, CodexLogin):
            await reply.aclose()
            await self.sign(call)
            reply = await self._client.send(self._request(call, headers, query), stream=True)
        return reply

    def scrubbed(self, content: bytes) -> bytes:
        """For a model's own words, which must otherwise arrive unchanged. It has never seen the key."""
        if len(self._secret) < SHORTEST_KEY:
            return content
        return content.replace(self._secret.encode(), MASK.encode())

    def reply_headers(self, reply: httpx.Response) -> list[tuple[bytes, bytes]]:
        headers = ((name.lower(), value) for name, value in reply.headers.raw)
        passed = re.compile(_REPLY_HEADERS.encode()).fullmatch
        pause = reply.headers.get("retry-after", "0")
        is_short = re.fullmatch(r"\d{1,9}(\.\d+)?", pause) and float(pause) <= LONGEST_RETRY_SECONDS
        return [
            (name, self.scrubbed(value))
            for name, value in headers
            if passed(name) and (is_short or not name.startswith(b"retry-after"))
        ]

    def _request(self, call: Call, given: Mapping[str, str], query: Mapping[str, str]) -> httpx.Request:
        headers = {
            name: value
            for name, value in given.items()
            if re.fullmatch(_REQUEST_HEADERS, name) and value.isascii()
        }
        if isinstance(self._credential, Key) and self._credential.is_claude_login:
            betas = [*re.findall(r"[^,\s]+", headers.get("anthropic-beta", "")), OAUTH_BETA]
            headers["anthropic-beta"] = ",".join(dict.fromkeys(betas))
        return self._client.build_request(
            call.route.method,
            self.url + call.route.path,
            params={name: query[name] for name in _PARAMETERS if name in query},
            headers=headers | {"content-type": "application/json"} | self._identity,
            content=call.body,
        )


def _bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"}
