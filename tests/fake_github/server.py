"""The HTTP plumbing. It also takes a proxy's absolute URLs, which is how `gh` reaches it."""

import base64
import socket
import sys
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.fake_github import git_http, graphql, rest, web


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, github):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.github, self.connections = github, set()

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # tests kill clients
            self.github.violations.append(f"The fake itself failed: {traceback.format_exc()}")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def answer(self):
        github, url = self.server.github, urlsplit(self.path)
        area = next((area for area in (git_http, graphql, web) if area.PATH.fullmatch(url.path)), rest)
        status, headers, content = area.answer(
            github, self.command, url, self.headers, self._read_body(), self._credential()
        )
        if not status:
            self.close_connection = True
            return
        self.send_response_only(status)
        common = {"Date": self.date_time_string(github.time()), "Content-Length": len(content)}
        for name, value in (headers | common).items():
            self.send_header(name, str(value))
        self.end_headers()
        with github.lock:
            github.traffic.bytes_sent += len(content)
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def _credential(self):
        # Two headers, as when a checkout left its own, make one value that is no token.
        scheme, _, value = ",".join(self.headers.get_all("Authorization", [])).partition(" ")
        if scheme.lower() == "basic" and "," not in value:
            return base64.b64decode(value).decode().partition(":")[2]
        return value

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self._read(size + 2)[:-2])
        self._read(2)
        return b"".join(chunks)

    def _read(self, size):
        content = self.rfile.read(size)
        if len(content) < size:
            raise ConnectionError
        return content

    def log_message(self, *_):
        pass
