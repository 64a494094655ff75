"""Two ways for a benchmark to be a mission's agent. Both edit a managed workspace and call the real tools."""

import os
from contextlib import closing, contextmanager, nullcontext
from queue import SimpleQueue

from limina.action.lab.experiments import Experiments
from limina.action.options import RunOptions
from limina.action.sandbox.protocol import Room
from limina.action.supervisor.furnishing import make_workspace
from limina.action.supervisor.run import leased_lab
from limina.action.tools.calling import call_tool
from limina.action.tools.desk import Desk
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.kb.mission import parse_mission
from tests import tiny
from tests.scripted_model import Call, ScriptedModel, Shell

BUDGET = "{usd: 1000, hours: 10, experiments: 10000}"


class Direct:
    """With no engine between, whose own time would flatter a ratio."""

    def __init__(self, project, experiments):
        self.workspace = experiments.workspace
        self._desk = Desk(project, experiments.lab.scribe, lambda: nullcontext(experiments))

    def set_value(self, value):
        (self.workspace.path / "value.toml").write_text(f"value = {value}\n")

    def call(self, name, **arguments):
        return call_tool(self._desk, name, arguments)


@contextmanager
def direct_agent(repository, state, **settings):
    """Begin another mission in `repository`, with its supervisor in this process."""
    environ = {"LIMINA_STATE_DIR": str(state), "LIMINA_ACTOR": "tester", "PATH": os.environ["PATH"]}
    project = LocalProject(repository, environ)
    # The tuner stands in for a model's engine, which would need a key. It is never started.
    text = tiny.mission_text(engine="tuner", knobs="{value.toml: {value: [1, 2]}}", budget=BUDGET, **settings)
    number = project.create(parse_mission(text, "MISSION.md"))["mission"]
    project.submit(number, Control("start"))
    with leased_lab(project, number, RunOptions(environ)) as lab:
        lab.begin(project.head())
        room = Room(lab.equipment.scratch / "workspace", lab.equipment.scratch / "home")
        with closing(Experiments(lab, make_workspace(lab, room, set_up=True))) as experiments:
            agent = Direct(project, experiments)
            agent.call("hypothesize", **tiny.IDEA)
            yield agent


class ThroughEngine:
    """The model behind a real engine. A step lasts until the engine comes back with its result."""

    def __init__(self):
        self.requests, self.steps = SimpleQueue(), SimpleQueue()

    def answer(self, request):
        self.requests.put(request)
        return self.steps.get()

    def take(self, step):
        self.steps.put(step)
        return self.requests.get(timeout=300)

    def set_value(self, value):
        self.take(Shell(tiny.set_value(value)))

    def call(self, name, **arguments):
        return self.take(Call(name, **arguments)).result_json


@contextmanager
def engine_agent(terminal):
    """`limina run 1`, in a process of its own."""
    agent = ThroughEngine()
    with ScriptedModel(agent.answer) as model:
        terminal.use_model(model)
        run = terminal.spawn("--json", "run", 1)
        agent.requests.get(timeout=300)
        agent.call("hypothesize", **tiny.IDEA)
        try:
            yield agent
        finally:
            run.terminate()
            run.communicate()
            agent.steps.put(None)
