"""Working on a mission on this machine: one run after another, for as long as it is due."""

from contextlib import suppress

from limina.action.options import RunOptions
from limina.action.supervisor.run import RunFailed, run_mission
from limina.core.lifecycle import is_due
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.kb.errors import Refused


def work(project: LocalProject, mission: int, options: RunOptions) -> None:
    """Return when the mission needs a person, or is over. Being stopped pauses it."""
    store = project.store(mission)
    while not options.stop.is_set():
        state = store.read().state
        if is_due(state, store.clock()):
            with suppress(RunFailed):
                run_mission(project, mission, options)
        elif state.wake_at:
            options.stop.wait(0.5)
        else:
            return
    with suppress(Refused):
        project.submit(mission, Control("pause"))
