"""`limina mission`: making, changing and listing missions."""

from pathlib import Path

import click

from limina.cli.context import current_project, engine_option, mission_number
from limina.cli.output import emit, emit_table
from limina.core import queries
from limina.core.knowledge.templates import TEMPLATES, compose_mission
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
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--name", help="The title. Default: the file's, or the start of the objective.")
@click.option("--objective", help="What to find out or improve.")
@click.option("--success", help="How you will know that it worked.")
@click.option("--context", help="What the agent should know.")
@click.option("--template", type=click.Choice(list(TEMPLATES)), help="Advice for this kind of question.")
@engine_option
def create(file: Path | None, engine: str | None, **words: str | None) -> None:
    """Make a mission, from a mission file or from a few words.

    \b
    limina mission create MISSION.md
    limina mission create --template speed --objective "Make the parser faster"
    """
    base = read_mission(file) if file else None
    composed = compose_mission(base, **words) if base is None or any(words.values()) else base
    loaded = with_engine(composed, engine, str(file or "the mission"))
    project = current_project()
    result = project.create(loaded)
    runs_here = isinstance(project, LocalProject) and loaded.settings.engine != "external"
    how = "Work on it with `limina run" if runs_here else "Start it with `limina start"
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
    emit_table(
        [queries.status(store.read(), store.clock()) for store in shown],
        ("Mission", "Status", "Title", "Result"),
        rows,
        "There is no mission yet. Make one with `limina mission create FILE`.",
    )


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


@mission.command()
def templates() -> None:
    """List the templates that `create --template` takes."""
    listed = [
        {"name": name, "summary": each.summary, "sections": each.sections} for name, each in TEMPLATES.items()
    ]
    emit_table(listed, ("Template", "For"), [(each["name"], each["summary"]) for each in listed], "")


@mission.command()
@mission_number
@engine_option
def move(number: int, engine: str | None) -> None:
    """Move a local mission, with all its evidence, to the repository on GitHub.

    \b
    limina --local pause 1 && limina mission move 1 --engine codex
    """
    from limina.cli import hosted

    result, url = hosted.move_to_github(number, engine)
    emit(result, f"Mission {number} is now {url}, and is {result['status']}. The copy here is archived.")
