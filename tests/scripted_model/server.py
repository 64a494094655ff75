"""The scripted model's HTTP server."""

import inspect
import json
import select
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.scripted_model import anthropic, chat, responses
from tests.scripted_model.request import Request
from tests.scripted_model.steps import Fail, Say, Stall, Step, Tokens

APIS = {"/v1/messages": anthropic, "/v1/responses": responses, "/v1/chat/completions": chat}
USED_UP = Say("The script is used up.")
USUAL_TOKENS = Tokens()
USUAL_REVIEW = Say(
    "## Summary\n\nThe scripted reviewer read the record.\n\n## Critical Issues\n\nNone.\n\n"
    "## Direction Decision\n\nContinue."
)


class ScriptedModel:
    """With `key`, any other key gets a 401 and takes no step. `tokens` is each reply's usage by default.

    An exception in the script, such as a failed assertion, is a 400 to the client and is raised on leaving.
    """

    def __init__(self, script=(), *, then=USED_UP, reviewer=(), key=None, tokens=USUAL_TOKENS):
        self.requests, self.reviews = [], []
        self._next_review_step = _player(reviewer)
        self.key, self.tokens = key, tokens
        self._arrived = threading.Condition()
        self._script_errors = []
        self.play(script, then=then)

    def play(self, script, *, then=USED_UP):
        """Follow another script from the next request on."""
        self._next_step, self._then = _player(script), then

    def wait_for(self, wanted, timeout=60):
        """The first request that holds the text `wanted`, or for which the function `wanted` is true."""
        matches = wanted if callable(wanted) else lambda request: wanted in request.text
        with self._arrived:
            found = self._arrived.wait_for(lambda: next(filter(matches, self.requests), None), timeout)
        assert found, f"None of {len(self.requests)} requests matched {wanted!r} within {timeout} s."
        return found

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        if self._script_errors:
            raise self._script_errors[0]

    def step_for(self, request):
        is_review = request.is_review
        with self._arrived:
            (self.reviews if is_review else self.requests).append(request)
            self._arrived.notify_all()
        if self.key is not None and request.key != self.key:
            return Fail(401, message="Incorrect API key provided.")
        try:
            if is_review:
                step = self._next_review_step(request) or USUAL_REVIEW
            else:
                step = self._next_step(request) or self._then
            return step if isinstance(step, Step) else step(request)
        except Exception as error:
            self._script_errors.append(error)
            return Fail(400, message=f"The test's script raised {error!r}")


def _player(script):
    """Any form of script as a function from a request to a step, or to None once it is used up."""
    if inspect.isgeneratorfunction(script):
        start = script
    elif callable(script):
        return script
    else:

        def start(_):
            # Not `yield from`, which would send each request on to a list's iterator.
            for step in script:  # noqa: UP028
                yield step

    generator, lock = None, threading.Lock()

    def advance(request):
        nonlocal generator
        with lock, suppress(StopIteration):
            if generator:
                return generator.send(request)
            generator = start(request)
            return next(generator)
        return None

    return advance


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # An interrupted engine hangs up.
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = urlsplit(self.path).path
        if not (api := APIS.get(path)):
            return self._send_json(404, {"error": {"message": f"The scripted model has no {path}."}})
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(path, headers, body, time.monotonic())
        step = self.server.model.step_for(request)
        tokens, pause = step.tokens, 0
        if isinstance(step, Stall):
            step, pause = step.then, step.seconds
        if isinstance(step, Fail):
            self._stall(pause)
            return self._send_json(
                *api.error(step), {"retry-after": step.retry_after} if step.retry_after else {}
            )
        reply = api.whole(request, step, tokens or step.tokens or self.server.model.tokens)
        if not body.get("stream"):
            self._stall(pause)
            return self._send_json(200, reply)
        events = api.events(reply)
        if api is chat:
            events = [*(events if body.get("stream_options", {}).get("include_usage") else events[:-1]), None]
        return self._stream(events, pause)

    def _stall(self, seconds):
        if seconds and select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionResetError

    def _send_json(self, status, value, headers=()):
        body = json.dumps(value).encode()
        self._begin(status, {"content-type": "application/json", "content-length": len(body)} | dict(headers))
        self.wfile.write(body)

    def _stream(self, events, pause):
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for index, event in enumerate(events):
            name = f"event: {event['type']}\n" if event and "type" in event else ""
            self._chunk(f"{name}data: {json.dumps(event) if event else '[DONE]'}\n\n".encode())
            if index == 0:
                self._stall(pause)
        self._chunk(b"")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
