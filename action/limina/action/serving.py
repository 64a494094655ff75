"""Serving one of the supervisor's HTTP apps on a Unix socket, in a thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp


@contextmanager
def serve(app: ASGIApp, path: Path) -> Iterator[None]:
    # Listening first means that a client may connect before the server's loop is up.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen(128)
        config = uvicorn.Config(
            app, log_config=None, log_level="critical", timeout_graceful_shutdown=1, timeout_keep_alive=3600
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(timeout=2)
            path.unlink(missing_ok=True)
