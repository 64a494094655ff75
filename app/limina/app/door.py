"""What every request passes: the checks of Host, Origin and size, then a log line and the metrics."""

import logging
import time
from collections.abc import Collection
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from limina.app.github_app.webhooks import WEBHOOK_PATH
from limina.app.problems import problem
from limina.app.settings import Settings, host_of

MAX_BODY, MAX_UPLOAD_BODY = 1_000_000, 8_000_000
MCP_PATHS = ("/mcp/", "/mcp")
_SAFETY = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
]
# Machines call these all the time, and the metrics count them.
_UNLOGGED = ("/livez", "/readyz", "/metrics", WEBHOOK_PATH)
log = logging.getLogger("limina.requests")


def is_own_origin(headers: Headers, settings: Settings) -> bool:
    origin = headers.get("origin", "")
    return origin == settings.url or origin.partition("://")[2] == headers.get("host")


class Door:
    """Paths in `unchecked` are called by machines, under any name, and guard themselves."""

    def __init__(self, app: ASGIApp, settings: Settings, unchecked: Collection[str]) -> None:
        self._app, self._settings, self._unchecked = app, settings, unchecked

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in self._unchecked:
            return await self._app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        limit = MAX_UPLOAD_BODY if scope["path"].endswith(("/uploads", *MCP_PATHS)) else MAX_BODY
        too_large = HTTPException(413, f"This request's body may have at most {limit // 10**6} MB.")
        refusal = too_large if int(headers.get("content-length", 0)) > limit else self._refusal(headers)
        if refusal:
            return await problem(refusal)(scope, receive, send)

        async def bounded() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise too_large
            return message

        async def safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_SAFETY]
            await send(message)

        return await self._app(scope, bounded, safely)

    def _refusal(self, headers: Headers) -> HTTPException | None:
        if host_of(f"//{headers.get('host', '')}") not in self._settings.hosts:
            return HTTPException(421, "This server does not go by that name. Add it to LIMINA_ALLOWED_HOSTS.")
        origin = headers.get("origin")
        if origin and origin not in self._settings.origins and not is_own_origin(headers, self._settings):
            return HTTPException(403, "That origin may not call this server. Add it to LIMINA_CORS_ORIGINS.")
        return None


class Observed:
    """A request is known by its route's pattern: an address can hold a code, and has no bound as a label."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        labels = ["method", "route", "status"]
        self._count = Counter("limina_http_requests", "Requests answered.", labels, registry=registry)
        self._seconds = Histogram("limina_http_seconds", "Time to answer.", ["route"], registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting)
        finally:
            seconds = time.perf_counter() - began
            route = getattr(scope.get("route"), "path", "/mcp/" if scope["path"] in MCP_PATHS else "other")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            self._count.labels(method, route, status).inc()
            self._seconds.labels(route).observe(seconds)
            if status >= 400 or route not in _UNLOGGED:
                fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
                log.info("request", extra=fields | {"login": scope.get("limina.login")})
