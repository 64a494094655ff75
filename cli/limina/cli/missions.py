"""`limina mission`: making, changing and listing missions."""

from pathlib import Path

import click

from limina.cli.context import engine_option, local_project, mission_number
from limina.cli.output import emit, table
from limina.core import queries
from limina.core.operations.control import Control
from limina.core.operations.missions import EditMission
from limina.core.views.headline import headline
from limina.kb.errors import BadInput
from limina.kb.links import CHALLENGE
from limina.kb.mission import Mission, incoherences, read_mission, written
from limina.kb.settings import EngineName
from limina.kb.state import Status

mission_file = click.argument("file", type=click.Path(path_type=Path))


@click.group()
def mission() -> None:
    """Make, edit, list and archive missions."""


def load_mission(file: Path, engine: str | None) -> Mission:
    loaded = read_mission(file)
    if engine is None:
        return loaded
    settings = loaded.settings.model_copy(update={"engine": EngineName(engine)})
    if problems := incoherences(settings):
        raise BadInput(f"{file}: {problems[0][1]}")
    return loaded.model_copy(update={"settings": settings})


@mission.command()
@mission_file
@engine_option
def create(file: Path, engine: str | None) -> None:
    """Make a mission from a mission file."""
    loaded = load_mission(file, engine)
    result = local_project().create(loaded)
    emit(result, f"Created mission {result['mission']}. Work on it with `limina run {result['mission']}`.")


@mission.command()
@mission_number
@mission_file
@engine_option
def edit(number: int, file: Path, engine: str | None) -> None:
    """Replace a mission's text and settings, until work begins."""
    emit(local_project().submit(number, EditMission(load_mission(file, engine))), f"Edited mission {number}.")


@mission.command("list")
@click.option("--all", "everything", is_flag=True, help="Include archived missions.")
def list_missions(everything: bool) -> None:
    """List the repository's missions."""
    project = local_project()
    stores = [project.store(number) for number in project.missions()]
    shown = [store for store in stores if everything or store.read().state.status != Status.ARCHIVED]
    rows = [(s.mission, s.read().state.status, s.read().mission.title, headline(s.read())) for s in shown]
    text = table(rows) or "There is no mission yet. Make one with `limina mission create FILE`."
    emit([queries.status(store.read(), store.clock()) for store in shown], text)


@mission.command()
@mission_number
def show(number: int) -> None:
    """Print a mission's text and settings."""
    store = local_project().store(number)
    kb = store.read()
    value = {"sections": kb.mission.sections, "settings": written(kb.mission.settings)}
    emit(queries.status(kb, store.clock()) | value, kb.text(CHALLENGE).rpartition("\n## Links")[0].rstrip())


@mission.command()
@mission_number
def archive(number: int) -> None:
    """Hide a mission from the list. Nothing is deleted."""
    emit(local_project().submit(number, Control("archive")), f"Mission {number} is ARCHIVED.")
