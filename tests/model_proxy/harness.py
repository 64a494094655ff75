"""A model proxy with a recording meter, and a provider that sends exactly the bytes that a test gives it."""

import json
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from types import SimpleNamespace

import httpx

from limina.action.credentials import find_credentials
from limina.action.model_proxy import open_model_proxy
from limina.core.redaction import Redactor
from limina.kb.errors import Refused

KEY = "real-Provider-key-4f9a81c07be2"
MESSAGES, RESPONSES, CHAT = "/anthropic/v1/messages", "/openai/v1/responses", "/openai/v1/chat/completions"
HELLO = [{"role": "user", "content": "Hello"}]
BODIES = {
    MESSAGES: {"model": "claude-sonnet-4-5", "max_tokens": 1000, "messages": HELLO},
    RESPONSES: {"model": "gpt-5", "max_output_tokens": 1000, "input": HELLO},
    CHAT: {"model": "gpt-5", "max_completion_tokens": 1000, "messages": HELLO},
}


class RecordingMeter:
    def __init__(self, refusal=None):
        self.refusal, self.admitted, self.used, self.settled = refusal, [], [], Queue()

    def admit(self, ceiling):
        if self.refusal:
            raise Refused(self.refusal)
        self.admitted.append(ceiling)

    def settle(self, ceiling, used):
        assert ceiling in self.admitted
        self.used.append(used)
        self.settled.put(used)


def keys_for(url):
    urls = {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"}
    return {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY} | urls


@contextmanager
def proxied(environ, *, meter=None, price=None, state_dir=None):
    """Afterwards, every admitted request must have been settled once."""
    meter, redactor = meter or RecordingMeter(), Redactor()
    with tempfile.TemporaryDirectory() as folder:
        credentials = find_credentials(environ, state_dir or Path(folder))
        with open_model_proxy(credentials, Path(folder, "model"), meter, price, redactor) as proxy:
            client = httpx.Client(
                transport=httpx.HTTPTransport(uds=str(proxy.endpoint.socket), verify=False),
                base_url="http://proxy",
                headers={"authorization": f"Bearer {proxy.endpoint.token}"},
                timeout=30,
            )

            def ask(path, **changes):
                return client.post(path, json=BODIES.get(path, {}) | changes)

            with client:
                yield SimpleNamespace(client=client, ask=ask, meter=meter, proxy=proxy, redactor=redactor)
    assert not isinstance(meter, RecordingMeter) or len(meter.used) == len(meter.admitted)


@dataclass
class Reply:
    """`body` is JSON or a list of byte chunks. With `cut`, the connection closes before the end."""

    body: dict | list
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False


def events(*values, cut=False):
    chunks = [f"data: {json.dumps(value)}\n\n".encode() for value in values]
    return Reply(chunks, headers={"content-type": "text/event-stream"}, cut=cut)


@contextmanager
def provider(answer, tls=None):
    """`answer` is a Reply, or a function from a request to one."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            content = self.rfile.read(int(self.headers.get("content-length", 0)))
            requests.append(request := SimpleNamespace(path=self.path, headers=self.headers, content=content))
            reply = answer(request) if callable(answer) else answer
            whole = isinstance(reply.body, dict)
            self.send_response(reply.status)
            for name, value in (
                ({"content-type": "application/json"} if whole else {}) | reply.headers
            ).items():
                self.send_header(name, value)
            self.send_header("transfer-encoding", "chunked")
            self.close_connection = reply.cut
            chunks = [json.dumps(reply.body).encode()] if whole else reply.body
            with suppress(ConnectionError):
                self.end_headers()
                for chunk in chunks if reply.cut else [*chunks, b""]:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

        do_GET = do_POST = do_CONNECT = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            scheme = "https" if tls else "http"
            yield SimpleNamespace(url=f"{scheme}://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            server.shutdown()
