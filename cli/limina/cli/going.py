"""Setting a mission going, here or in the background, after what a person asked for."""

import os
import sys
from typing import Literal

from limina.cli.background import Manner, detach, manner_of, remember
from limina.cli.context import current_project
from limina.cli.output import complain
from limina.cli.summary import show_status
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.core.store.transaction import Operation, Result
from limina.kb.errors import BadInput, Refused
from limina.kb.settings import EngineName
from limina.kb.state import Status


def run_here(project: LocalProject, number: int, unsandboxed: bool) -> None:
    state = project.store(number).read().state
    if state.status != Status.COMPLETE:
        how: Literal["start", "resume"] = "start" if state.status == Status.CREATED else "resume"
        if _set_going(project, number, how, Manner(unsandboxed=unsandboxed)):
            work_here(project, number, unsandboxed)
    show_status(project, number)
    if project.store(number).read().state.status == Status.FAILED:
        complain(f"Error: mission {number} failed. {project.store(number).read().active.blocker}")
        sys.exit(1)


def apply(number: int, operation: Operation) -> tuple[Result, str]:
    """Do what a person asks, and see that work follows. Return the result, and what they can do next."""
    project = current_project()
    result = project.submit(number, operation)
    if not isinstance(project, LocalProject):
        from limina.cli import hosted

        return result, hosted.advice(project, number)
    state = project.store(number).read().state
    idle = state.lease is None or not project.is_alive(state.lease.holder)
    if state.status == Status.RUNNING and state.engine != EngineName.EXTERNAL and idle:
        if not manner_of(project, number).detached:
            return result, f"Go on with `limina run {number}`."
        detach(project, number)
    return result, ""


def set_going_in_background(
    number: int, how: Literal["start", "resume"], unsandboxed: bool
) -> tuple[Result, str]:
    project = current_project()
    if not isinstance(project, LocalProject):
        if unsandboxed:
            raise BadInput("On GitHub the workflow decides: set `unsandboxed: true` in its `work` step.")
        return apply(number, Control(how))
    manner = Manner(detached=True, unsandboxed=unsandboxed or manner_of(project, number).unsandboxed)
    if _set_going(project, number, how, manner):
        detach(project, number)
        advice = f"Follow it with `limina watch {number}`."
    else:
        advice = f"Your agent can use `limina mcp {number}` now, or `limina tool {number} brief`."
    return {"mission": number, "status": project.store(number).read().state.status.value}, advice


def _set_going(project: LocalProject, number: int, how: Literal["start", "resume"], manner: Manner) -> bool:
    """Make the mission RUNNING if it can run here, and tell whether the work is ours to do."""
    from limina.action.engines.choose import choose_engine
    from limina.action.options import RunOptions

    kb = project.store(number).read()
    engine = choose_engine(
        project, kb.mission, kb.state.engine, RunOptions(os.environ, unsandboxed=manner.unsandboxed)
    )
    project.head()
    if (
        engine != EngineName.EXTERNAL
        and (lease := kb.state.lease)
        and not manner.detached
        and project.is_alive(lease.holder)
    ):
        raise Refused(f"Process {lease.holder.id} is working on it. Follow it with `limina watch {number}`.")
    if kb.state.lineage is None and (warning := project.uncommitted_warning()):
        complain(f"Warning: {warning}")
    project.submit(number, Control(how))
    remember(project, number, manner)
    if engine != EngineName.EXTERNAL:
        return True
    if kb.state.lineage is None:
        from limina.action.external import open_to_tools
        from limina.cli.progress import working

        with working(manner.unsandboxed, stderr=True) as options:
            open_to_tools(project, number, options)
    return False


def work_here(project: LocalProject, number: int, unsandboxed: bool) -> None:
    from limina.action.supervisor.local import work
    from limina.cli.progress import working

    with working(unsandboxed) as options:
        work(project, number, options)
