"""`limina mission`: making, changing and listing missions."""

from pathlib import Path

import click

from limina.cli.context import current_project, engine_option, mission_number
from limina.cli.output import emit, table
from limina.core import queries
from limina.core.local import LocalProject
from limina.core.operations.control import Control
from limina.core.operations.missions import EditMission, with_engine
from limina.core.views.headline import headline
from limina.kb.links import CHALLENGE
from limina.kb.mission import Mission, read_mission, written
from limina.kb.state import Status

mission_file = click.argument("file", type=click.Path(path_type=Path))


@click.group()
def mission() -> None:
    """Make, edit, list and archive missions."""


def load_mission(file: Path, engine: str | None) -> Mission:
    return with_engine(read_mission(file), engine, str(file))


@mission.command()
@mission_file
@engine_option
def create(file: Path, engine: str | None) -> None:
    """Make a mission from a mission file."""
    loaded = load_mission(file, engine)
    project = current_project()
    result = project.create(loaded)
    how = (
        "Work on it with `limina run" if isinstance(project, LocalProject) else "Start it with `limina start"
    )
    emit(result, f"Created mission {result['mission']}. {how} {result['mission']}`.")


@mission.command()
@mission_number
@mission_file
@engine_option
def edit(number: int, file: Path, engine: str | None) -> None:
    """Replace a mission's text and settings, until work begins."""
    emit(
        current_project().submit(number, EditMission(load_mission(file, engine))), f"Edited mission {number}."
    )


@mission.command("list")
@click.option("--all", "everything", is_flag=True, help="Include archived missions.")
def list_missions(everything: bool) -> None:
    """List the repository's missions."""
    project = current_project()
    stores = [project.store(number) for number in project.missions()]
    shown = [store for store in stores if everything or store.read().state.status != Status.ARCHIVED]
    rows = [(s.mission, s.read().state.status, s.read().mission.title, headline(s.read())) for s in shown]
    text = table(rows) or "There is no mission yet. Make one with `limina mission create FILE`."
    emit([queries.status(store.read(), store.clock()) for store in shown], text)


@mission.command()
@mission_number
def show(number: int) -> None:
    """Print a mission's text and settings."""
    store = current_project().store(number)
    kb = store.read()
    value = {"sections": kb.mission.sections, "settings": written(kb.mission.settings)}
    emit(queries.status(kb, store.clock()) | value, kb.text(CHALLENGE).rpartition("\n## Links")[0].rstrip())


@mission.command()
@mission_number
def archive(number: int) -> None:
    """Hide a mission from the list. Nothing is deleted."""
    emit(current_project().submit(number, Control("archive")), f"Mission {number} is ARCHIVED.")
