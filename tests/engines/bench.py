"""A real engine with the real sandbox, MCP server and model proxy. Only the model is scripted."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from limina.action.credentials import Credentials
from limina.action.engines.protocol import Conversation
from limina.action.model_proxy import open_model_proxy
from limina.action.sandbox.choose import open_sandbox
from limina.action.sandbox.protocol import Access, Room
from limina.action.tools.endpoint import serve_tools
from limina.core.redaction import Redactor
from limina.kb.errors import Refused
from tests.programs import require
from tests.scripted_model import ScriptedModel

ENGINES = ["codex", "claude_code"]
INSTRUCTIONS = "Change one thing at a time."
PROVIDER_KEY = "canary-of-the-provider"


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)


class Meter:
    """A budget that is open until the test sets `spent`."""

    spent = False
    refusals = 0
    last = None

    def admit(self, ceiling):
        if self.spent:
            self.refusals += 1
            raise Refused("All $20 are spent.")

    def settle(self, ceiling, used):
        self.last = ceiling, used


class Bench:
    """The tool `experiment` does whatever the test puts in `measure`."""

    def __init__(self, name, stack):
        self.name = name
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="engine-")))
        self.model = stack.enter_context(ScriptedModel(key=PROVIDER_KEY))
        self.activities = []
        self.measure = lambda: "measured"
        self._threads = ThreadPoolExecutor()
        stack.callback(self._threads.shutdown, wait=False)
        self.tools = stack.enter_context(serve_tools(self._call, self.folder / "tools.sock"))
        self.meter = Meter()
        self.proxy = stack.enter_context(self.open_proxy(self.model.url)).endpoint
        require("bwrap")
        self.sandbox = stack.enter_context(open_sandbox(self.folder / "sandbox", allow_unconfined=False))
        self.room = self.new_room()

    def open_proxy(self, url):
        keys = {"OPENAI_API_KEY": PROVIDER_KEY, "ANTHROPIC_API_KEY": PROVIDER_KEY}
        credentials = Credentials(keys | {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url})
        socket = Path(tempfile.mkdtemp(dir=self.folder)) / "model.sock"
        return open_model_proxy(credentials, socket, self.meter, None, Redactor())

    def new_room(self):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        room = Room(folder / "checkout", folder / "home")
        room.checkout.mkdir()
        room.home.mkdir()
        return room

    def open(self, **changes):
        conversation = Conversation(self.sandbox, self.room, Access(), INSTRUCTIONS, self.tools, self.proxy)
        module = import_module(f"limina.action.engines.{self.name}")
        return getattr(module, f"open_{self.name}")(replace(conversation, **changes))

    def turn(self, engine, script, prompt="Go on.", **then):
        return self.start_turn(engine, script, prompt, **then).result(60)

    def start_turn(self, engine, script, prompt="Go on.", **then):
        self.model.requests.clear()
        self.activities.clear()
        self.model.play(script, **then)
        return self._threads.submit(engine.turn, prompt, self.activities.append)

    def _call(self, tool, arguments, key):
        return {"id": "H001", **arguments} if tool == "hypothesize" else {"reason": self.measure()}


class Ticker:
    """A shell command that runs for ever, and shows whether it is running."""

    def __init__(self, room, name):
        self.command = f"while true; do echo tick >> {name}; sleep 0.02; done"
        self._file = room.checkout / name

    def wait_for_start(self):
        eventually(self._file.exists)

    def is_ticking(self):
        before = self._file.stat().st_size
        time.sleep(0.3)
        return self._file.stat().st_size > before
