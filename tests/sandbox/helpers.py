import threading
import time
from contextlib import contextmanager
from copy import copy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from limina.action.sandbox.protocol import Access, Job


def run(sandbox, room, script, *, hosts=None, env=None, services=None, timeout=120, **options):
    return sandbox.run(Job(script, room, Access(env or {}, hosts, services or {}), timeout, **options))


def printed(sandbox, room, script, **options):
    outcome = run(sandbox, room, script, **options)
    assert outcome.exit_code == 0, outcome.stdout + outcome.stderr
    return outcome.stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        if text.startswith("#!"):
            (folder / name).chmod(0o755)


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def running(word):
    return [each for each in psutil.process_iter(["cmdline"]) if word in (each.info["cmdline"] or [])]


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def web_server(answer):
    """Serve `answer(request) -> (status, content type, body)` on loopback. Yields port and requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(copy(self))
            status, kind, body = answer(self)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def do_CONNECT(self):
            requests.append(copy(self))
            self.send_response(200)
            self.end_headers()
            self.close_connection = False

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port, requests
        finally:
            server.shutdown()
