"""Serving one of the supervisor's HTTP apps on a Unix socket, in a thread."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp


def serve(app: ASGIApp, path: Path) -> AbstractContextManager[None]:
    return serve_when_made(lambda: app, path)


@contextmanager
def serve_when_made(make_app: Callable[[], ASGIApp], path: Path) -> Iterator[None]:
    """The app is made in the server's thread, while the caller goes on."""
    # Listening first means that a client may connect before the server's loop is up.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen(128)
        config = uvicorn.Config(
            make_app,
            factory=True,
            ws="none",
            log_config=None,
            log_level="critical",
            timeout_graceful_shutdown=1,
            timeout_keep_alive=3600,
        )
        server = uvicorn.Server(config)

        def run() -> None:
            with listener:  # If the app cannot be made, clients are refused rather than left waiting.
                server.run([listener])

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(timeout=2)
            path.unlink(missing_ok=True)
