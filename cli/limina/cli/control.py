"""Starting, steering and ending missions."""

from contextlib import suppress

import click

from limina.cli.background import manner_of
from limina.cli.context import current_project, mission_number, unsandboxed_option
from limina.cli.going import apply, run_here, set_going_in_background, work_here
from limina.cli.output import emit, wants_json
from limina.cli.summary import show_status
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.operations.missions import SetBudget
from limina.core.operations.review import Rebase, Reject
from limina.core.operations.runs import LeaseHeld
from limina.core.store.transaction import Operation, Result
from limina.kb.notes import GuidanceKind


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
            work_here(project, number, manner_of(project, number).unsandboxed)
    else:
        run_here(project, number, unsandboxed)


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


def _tell(result: Result, advice: str) -> None:
    emit(result, f"{_told(result)} {advice}".rstrip())


def _told(result: Result) -> str:
    recorded = f"Recorded {result['id']} ({result['kind']}). " if "id" in result else ""
    said = f"{result['text']} " if "text" in result else ""
    return f"{recorded}{said}Mission {result['mission']} is {result['status']}."
