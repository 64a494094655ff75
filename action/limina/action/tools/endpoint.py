"""Where an engine that we start finds its tools."""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from starlette.types import ASGIApp

from limina.action.engines.protocol import Endpoint
from limina.action.loading import quick_imports
from limina.action.serving import serve_when_made
from limina.action.tools.calling import TOOLS, CallTool


@contextmanager
def serve_tools(call: CallTool, socket: Path, names: Collection[str] = TOOLS) -> Iterator[Endpoint]:
    token = secrets.token_urlsafe(24)

    def make_app() -> ASGIApp:
        # The MCP library takes as long to import as Codex takes to start, so both happen at once.
        with quick_imports():
            from limina.action.tools.server import http_app
        return http_app(call, names, token)

    with serve_when_made(make_app, socket):
        yield Endpoint(socket, token)
