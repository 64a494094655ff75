"""Putting the server together, and running it."""

import gc
import logging
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.routing import Route

from limina.app.dashboard import pages, signing_in
from limina.app.door import MCP_PATHS, Door, Observed
from limina.app.feed import Feed
from limina.app.github_app import AppCredentials, GitHubApp, setup_router
from limina.app.identity.gate import Gate
from limina.app.identity.github import GitHubDirectory
from limina.app.identity.local import LocalDirectory, Work
from limina.app.mcp_server import McpServer
from limina.app.operations import OPERATIONS
from limina.app.problems import as_http, invalid, problem
from limina.app.rest import describe_problems, rest_router
from limina.app.settings import Settings
from limina.kb.errors import LiminaError

GRACE_SECONDS = 25
SWITCH_SECONDS = 0.0005
log = logging.getLogger(__name__)


def local_server(settings: Settings, environ: Mapping[str, str], root: Path | None, work: Work) -> FastAPI:
    gate = Gate(LocalDirectory(root, environ, settings.token, work), settings, settings.token)
    app = _assemble(gate, None)

    def guard(request: Request) -> None:
        gate.caller(request)

    app.include_router(setup_router(environ, settings.url, guard), include_in_schema=False)
    return app


def app_server(settings: Settings, environ: Mapping[str, str], credentials: AppCredentials) -> FastAPI:
    github = GitHubApp(credentials, environ, settings.cache / "app")
    directory = GitHubDirectory(github, settings.cache / "readers")
    return _assemble(Gate(directory, settings, credentials.client_secret), github)


def _assemble(gate: Gate, github: GitHubApp | None) -> FastAPI:
    feed, mcp = Feed(gate), McpServer(OPERATIONS, gate, version("limina-github"))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(mcp.sessions.run())
            if github:
                await stack.enter_async_context(github.lifespan())
            log.info("started", extra={"url": gate.settings.url, "mode": "app" if github else "local"})
            yield
        log.info("stopped")

    app: FastAPI = FastAPIOffline(
        title="Limina",
        version=version("limina-github"),
        summary="Make, steer and review research missions.",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
    )
    unchecked = {"/livez", "/readyz", "/metrics"}
    if github:  # first, since routes are tried in order
        app.include_router(github.router, include_in_schema=False)
        unchecked |= {getattr(route, "path", "") for route in github.router.routes}
    registry = CollectorRegistry()
    _add_probes(app, gate, github.ready if github else lambda: True, registry)
    app.include_router(rest_router([*OPERATIONS, *feed.api], gate))
    app.include_router(feed.router)
    for path in MCP_PATHS:
        app.router.routes.append(Route(path, mcp, methods=["POST"]))
    app.include_router(signing_in.router(gate, github), include_in_schema=False)
    app.include_router(pages.router(gate, is_local=github is None), include_in_schema=False)
    describe_problems(app)
    for kind in (LiminaError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer_failure)
    if gate.settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=gate.settings.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "Content-Disposition"],
        )
    app.add_middleware(Door, gate.settings, unchecked)
    app.add_middleware(Observed, registry)
    return app


def _add_probes(app: FastAPI, gate: Gate, ready: Callable[[], bool], registry: CollectorRegistry) -> None:
    @app.get("/livez", include_in_schema=False)
    async def livez() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz", include_in_schema=False)
    async def readyz() -> dict[str, str]:
        if not ready():
            raise HTTPException(503, "The App has not heard from GitHub yet. The log says why.")
        return {"status": "ok"}

    @app.get("/metrics", include_in_schema=False, dependencies=[Depends(gate.operator)])
    def metrics() -> Response:
        return Response(generate_latest(registry) + generate_latest(REGISTRY), media_type=CONTENT_TYPE_LATEST)


async def _answer_failure(request: HTTPConnection, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = invalid(error.errors())
    if not isinstance(error, LiminaError | HTTPException):
        error = HTTPException(500, "Something went wrong in the server. Its log has the cause.")
    elif isinstance(error, LiminaError) and as_http(error).status_code >= 500:
        log.error("%s", error)
    failure = as_http(error)
    return pages.failure_page(request, failure) if pages.wants_page(request) else problem(failure)


def run(app: FastAPI, listener: socket.socket, environ: Mapping[str, str]) -> None:
    """On SIGTERM or Ctrl-C it takes no more requests, closes the feeds, and finishes what it has begun."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        # Unless a proxy is named, anyone on this machine could claim a new address for each guess.
        proxy_headers="FORWARDED_ALLOW_IPS" in environ,
        timeout_graceful_shutdown=GRACE_SECONDS,
        ws_max_size=4096,
    )
    # Syncs run in threads. By default an answer would wait 5 ms for one of them after each system call,
    # and longer for a collection that walks every object made at start-up.
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()
    # Uvicorn raises the signal again once it has stopped, and a clean stop should exit with 0.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
