"""What `limina start` and `limina tool` do for a person's own agent, without starting Python each time."""

from limina.action.external import open_to_tools, use_tool
from limina.action.options import RunOptions
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.kb.mission import parse_mission
from tests import tiny
from tests.repositories import make_repository


def _project(terminal):
    return LocalProject(terminal.directory, terminal.env)


def begin_own_mission(terminal, files=None):
    """Mission 1, with the hypothesis H001. Without `files`, the repository is there already."""
    if files:
        make_repository(terminal.directory, files)
    text = (terminal.directory / "MISSION.md").read_text().replace("---\n", "---\nengine: external\n", 1)
    project = _project(terminal)
    project.create(parse_mission(text, "MISSION.md"))
    project.submit(1, Control("start"))
    open_to_tools(project, 1, RunOptions(terminal.env))
    tool(terminal, "hypothesize", **tiny.IDEA)


def tool(terminal, name, /, **arguments):
    return use_tool(_project(terminal), 1, RunOptions(terminal.env), name, arguments, None)
