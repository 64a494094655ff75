"""Starting, steering and ending missions."""

import os
import sys
from contextlib import suppress
from typing import Literal

import click

from limina.cli.background import Manner, detach, manner_of, remember
from limina.cli.context import current_project, mission_number, unsandboxed_option
from limina.cli.output import complain, emit, wants_json
from limina.cli.summary import show_status
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.operations.missions import SetBudget
from limina.core.operations.review import Rebase, Reject
from limina.core.operations.runs import LeaseHeld
from limina.core.store.transaction import Operation, Result
from limina.kb.errors import BadInput, Refused
from limina.kb.notes import GuidanceKind
from limina.kb.settings import EngineName
from limina.kb.state import Status


@click.command()
@mission_number
@unsandboxed_option
@click.option("--if-due", is_flag=True, hidden=True)
def run(number: int, unsandboxed: bool, if_due: bool) -> None:
    """Start or resume a mission, and work on it here. Ctrl-C pauses it.

    On GitHub the work happens in Actions, and this only follows it.

    \b
    limina run 1
    """
    project = current_project()
    if not isinstance(project, LocalProject):
        from limina.cli.following import watch

        since = project.store(number).read().state.seq if project.store(number).exists() else 0
        _tell(*set_going_in_background(number, "start", unsandboxed))
        if not wants_json():
            click.get_current_context().invoke(watch, number=number, since=since)
            show_status(project, number)
    elif if_due:
        with suppress(LeaseHeld):
            _work(project, number, manner_of(project, number).unsandboxed)
    else:
        run_here(project, number, unsandboxed)


def run_here(project: LocalProject, number: int, unsandboxed: bool) -> None:
    state = project.store(number).read().state
    if state.status != Status.COMPLETE:
        how: Literal["start", "resume"] = "start" if state.status == Status.CREATED else "resume"
        if _set_going(project, number, how, Manner(unsandboxed=unsandboxed)):
            _work(project, number, unsandboxed)
    show_status(project, number)
    if project.store(number).read().state.status == Status.FAILED:
        complain(f"Error: mission {number} failed. {project.store(number).read().active.blocker}")
        sys.exit(1)


@click.command()
@mission_number
@unsandboxed_option
def start(number: int, unsandboxed: bool) -> None:
    """Start a mission. Work goes on after the terminal closes."""
    _tell(*set_going_in_background(number, "start", unsandboxed))


@click.command()
@mission_number
@unsandboxed_option
def resume(number: int, unsandboxed: bool) -> None:
    """Go on with a paused, waiting, stopped or failed mission."""
    _tell(*set_going_in_background(number, "resume", unsandboxed))


@click.command()
@mission_number
def pause(number: int) -> None:
    """Interrupt the work, to resume it later."""
    submit(number, Control("pause"))


@click.command()
@mission_number
def stop(number: int) -> None:
    """End the work. The record and the findings stay."""
    submit(number, Control("stop"))


@click.command()
@mission_number
@click.argument("text", default="")
@click.option(
    "--kind", type=click.Choice(GuidanceKind, case_sensitive=False), help="Default: steer, or answer."
)
def steer(number: int, text: str, kind: GuidanceKind | None) -> None:
    """Send guidance to the agent.

    \b
    limina steer 1 "Try stemming before anything else"
    limina steer 1 --kind approval
    """
    submit(number, Steer(text, kind))


@click.command()
@mission_number
@click.argument("limits", metavar="NAME=VALUE...", nargs=-1, required=True)
def budget(number: int, limits: tuple[str, ...]) -> None:
    """Change what a mission may spend: usd, hours, experiments or tokens.

    \b
    limina budget 1 usd=50 hours=12
    """
    submit(number, SetBudget(limits))


@click.command()
@mission_number
@click.argument("finding", metavar="ID")
def reject(number: int, finding: str) -> None:
    """Take a win out of the champion. Later wins are measured again."""
    submit(number, Reject(finding))


@click.command()
@mission_number
def rebase(number: int) -> None:
    """Move the work onto HEAD, or on GitHub, the default branch."""
    submit(number, Rebase(current_project().head()))


def submit(number: int, operation: Operation) -> None:
    _tell(*apply(number, operation))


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


def _tell(result: Result, advice: str) -> None:
    emit(result, f"{_told(result)} {advice}".rstrip())


def _told(result: Result) -> str:
    recorded = f"Recorded {result['id']} ({result['kind']}). " if "id" in result else ""
    said = f"{result['text']} " if "text" in result else ""
    return f"{recorded}{said}Mission {result['mission']} is {result['status']}."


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


def _work(project: LocalProject, number: int, unsandboxed: bool) -> None:
    from limina.action.supervisor.local import work
    from limina.cli.progress import working

    with working(unsandboxed) as options:
        work(project, number, options)
