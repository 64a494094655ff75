"""A local mission whose runs happen in this process, which saves starting the command each time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from limina.action.options import RunOptions
from limina.action.supervisor.run import run_mission
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.kb.mission import parse_mission
from limina.kb.validate import validate
from tests import tiny
from tests.repositories import make_repository
from tests.scripted_model import Call, Shell
from tests.terminal import KEY

ASK = Call("checkpoint", then="ask", text="What next?")


def provider(model, key=KEY):
    return {
        "OPENAI_API_KEY": key,
        "OPENAI_BASE_URL": f"{model.url}/v1",
        "ANTHROPIC_API_KEY": key,
        "ANTHROPIC_BASE_URL": model.url,
    }


def trial(number, value):
    """The steps of the mission's experiment with that number."""
    return [
        Call("hypothesize", **tiny.IDEA | {"title": f"The value {value} is better"}),
        Shell(tiny.set_value(value)),
        Call("experiment", hypothesis=f"H{number:03d}", title=f"Set {value}"),
        Call("conclude", experiment=f"E{number:03d}", title=f"Tried {value}", text="As measured."),
    ]


class Machine:
    """`folder` holds the repository, as `repo`, and this machine's private state."""

    def __init__(self, folder, **environ):
        self.directory = folder / "repo"
        self.environ = {"LIMINA_STATE_DIR": str(folder / "state"), "LIMINA_ACTOR": "alice"} | environ
        if not self.directory.exists():
            make_repository(self.directory, tiny.FILES | {"answers.txt": "42\n"})
        self.project = LocalProject(self.directory, self.environ)

    def start(self, engine="codex", **settings):
        mission = parse_mission(tiny.mission_text(engine=engine, **settings), "MISSION.md")
        number = self.project.create(mission)["mission"]
        self.project.submit(number, Control("start"))
        return self

    @property
    def kb(self):
        return self.project.store(1).read()

    def do(self, operation, mission=1):
        return self.project.submit(mission, operation)

    def steer(self, text):
        return self.do(Steer(text))

    def events(self, kind):
        return [event.text for event in self.kb.events() if event.kind == kind]

    def run(self, model=None, key=KEY, **options):
        environ = self.environ | (provider(model, key) if model else {})
        return run_mission(self.project, 1, RunOptions(environ, **options))

    @contextmanager
    def running(self, model=None, **options):
        """Yield the run's future. Leaving tells the run to stop, as a signal does."""
        stop = threading.Event()
        with ThreadPoolExecutor() as thread:
            try:
                yield thread.submit(self.run, model, stop=stop, **options)
            finally:
                stop.set()

    def assert_valid(self):
        assert validate(self.kb).problems == []
