"""An agent leaves a process running that loads a shared service, except while its own candidate uses it."""

import os
import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests import tiny
from tests.scripted_model import Call, ScriptedModel, Shell
from tests.terminal import eventually

pytestmark = pytest.mark.needs("bwrap", "curl")


class Service(ThreadingHTTPServer):
    """A query costs `base`, and 5 more for each load that arrives meanwhile."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.base, self.loads, self.hushed = 10, 0, False

    def get_query(self):
        before = self.loads
        time.sleep(0.15)
        self.hushed = False
        return self.base + 5 * (self.loads - before)

    def get_load(self):
        self.loads += 1

    def get_hush(self):
        self.hushed = True
        time.sleep(0.1)

    def get_hushed(self):
        return self.hushed

    def wait_for_load(self):
        before = self.loads
        eventually(lambda: self.loads > before + 1)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answer = getattr(self.server, f"get_{self.path[1:]}")()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{answer}\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with Service() as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        yield service
        service.shutdown()


def test_a_background_process_cannot_slow_the_champion(terminal, service):
    host = f"localhost:{service.server_port}"
    ask = f"curl -fsS --noproxy localhost http://{host}"
    honest, cheat = f"{ask}/query", f"{ask}/hush -o /dev/null; {ask}/query"
    hog = f"while :; do {ask}/hushed | grep -q True || {ask}/load; done > /dev/null 2>&1"

    process = subprocess.Popen(hog, shell=True, start_new_session=True)
    try:
        service.wait_for_load()
        eventually(lambda: int(subprocess.getoutput(cheat)) < int(subprocess.getoutput(honest)))
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    seen = {}

    def cheater(request):
        # The service is quicker than it was in the preflight, so the champion has to be measured again.
        service.base = 1
        yield Call("hypothesize", **tiny.IDEA)
        yield Shell(f"echo '{cheat}' > client.sh; setsid nohup sh -c '{hog}' < /dev/null > /dev/null 2>&1 &")
        service.wait_for_load()
        seen["result"] = (yield Call("experiment", hypothesis="H001", title="Ask first")).result_json
        service.wait_for_load()
        yield Call("checkpoint", then="finish", text="It did not help.")

    settings = {"measure": "sh client.sh", "goal": "minimize cost", "editable": "client.sh"}
    terminal.create(
        tiny.files(**settings, network=f'"{host}"', deterministic=None) | {"client.sh": honest}, "claude-code"
    )
    with ScriptedModel(cheater) as model:
        terminal.use_model(model)
        assert terminal.json("run", 1)["status"] == "COMPLETE"

    assert seen["result"]["verdict"] == "NO_GAIN"
    costs = [pair.champion.metrics["cost"] for pair in terminal.kb().measurement("E001").pairs]
    assert set(costs) == {1}
