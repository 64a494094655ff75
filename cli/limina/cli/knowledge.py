"""What the team adds to a kb: comments, tags, saved views and sources. And what it all adds up to."""

from pathlib import Path

import click

from limina.cli import control, going
from limina.cli.context import current_project, filters, mission_number
from limina.cli.output import emit, emit_table
from limina.cli.reading import note_row
from limina.core.knowledge.analytics import analytics as add_up
from limina.core.knowledge.views import open_view
from limina.core.operations.guidance import Steer
from limina.core.operations.library import RemoveView, SaveView, Tag
from limina.core.operations.sources import MAX_UPLOAD, AddSource, RemoveSource, Upload
from limina.core.queries import Json
from limina.kb.errors import BadInput
from limina.kb.library import View, library_of
from limina.kb.notes import GuidanceKind


@click.command()
@mission_number
@click.argument("text")
@click.option("--on", "about", metavar="ID", help="The note that it is about, such as F002.")
def comment(number: int, text: str, about: str | None) -> None:
    """Leave a remark for the team. The agent does not see it.

    \b
    limina comment 1 --on F002 "Check this on the large corpus"
    """
    control.submit(number, Steer(text, GuidanceKind.COMMENT, about))


@click.command()
@mission_number
@click.argument("note", metavar="ID")
@click.argument("tags", metavar="TAG...", nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Take these tags off.")
def tag(number: int, note: str, tags: tuple[str, ...], remove: bool) -> None:
    """Tag a note.

    \b
    limina tag 1 F002 keep latency
    """
    result, _ = going.apply(number, Tag(note, remove=tags) if remove else Tag(note, add=tags))
    emit(result, f"{result['id']} is tagged {', '.join(result['tags']) or 'with nothing'}.")


@click.group()
def view() -> None:
    """Save a search under a name.

    \b
    limina view save 1 dead-ends --kind hypothesis --status rejected
    limina view show 1 dead-ends
    """


@view.command("save")
@mission_number
@click.argument("name")
@click.argument("query", default="")
@filters
def save_view(number: int, name: str, query: str, **chosen: str | None) -> None:
    """Save a search, or replace one."""
    emit(going.apply(number, SaveView(name, View(query=query, **chosen)))[0], f"Saved the view {name}.")


@view.command("show")
@mission_number
@click.argument("name")
def show_view(number: int, name: str) -> None:
    """List the notes that match a saved search now."""
    notes = open_view(current_project().store(number), name)
    emit_table(notes, ("Note", "Status", "Title"), list(map(note_row, notes)), "No note matches it yet.")


@view.command("list")
@mission_number
def list_views(number: int) -> None:
    """List the saved searches."""
    views = library_of(current_project().store(number).read()).views
    listed = [{"name": name} | saved.model_dump() for name, saved in views.items()]
    header = ("View", "Words", "Kind", "Tag", "Status")
    emit_table(listed, header, [tuple(each.values()) for each in listed], "No view is saved yet.")


@view.command("remove")
@mission_number
@click.argument("name")
def remove_view(number: int, name: str) -> None:
    """Forget a saved search."""
    emit(going.apply(number, RemoveView(name))[0], f"Removed the view {name}.")


@click.group()
def source() -> None:
    """Give the agent pages, services and files to draw on.

    \b
    limina source add 1 https://example.org/paper
    limina source add 1 postgres://db.example.org:5432/runs --about "The password is in DB_PASSWORD"
    limina source add 1 profile.txt
    """


@source.command("add")
@mission_number
@click.argument("address", metavar="URL|FILE")
@click.option("--name", help="Default: its host, or the file's name.")
@click.option("--about", default="", help="What it is good for.")
def add_source(number: int, address: str, name: str | None, about: str) -> None:
    """Add an address, whose host the mission may then reach, or commit a file to the kb."""
    if "://" in address:
        result, advice = going.apply(number, AddSource(address, name, about))
    elif (file := Path(address)).is_file():
        with file.open("rb") as opened:
            upload = Upload(name or "-".join(file.name.split()), opened.read(MAX_UPLOAD + 1), about)
        result, advice = going.apply(number, upload)
    else:
        raise BadInput("That is neither a file nor an address such as `https://example.org/page`.")
    emit(result, f"Added the source {result['name']}. {advice}".strip())


@source.command("list")
@mission_number
def list_sources(number: int) -> None:
    """List the sources."""
    sources = library_of(current_project().store(number).read()).sources
    rows = [(name, each.kind, each.address, each.about) for name, each in sources.items()]
    listed = [{"name": name} | each.model_dump() for name, each in sources.items()]
    emit_table(listed, ("Source", "Kind", "Address", "About"), rows, "There is no source yet.")


@source.command("remove")
@mission_number
@click.argument("name")
def remove_source(number: int, name: str) -> None:
    """Remove a source. An upload stays in the branch's history."""
    emit(going.apply(number, RemoveSource(name))[0], f"Removed the source {name}.")


@click.command()
@click.argument("number", metavar="[N]", type=click.IntRange(1), required=False)
def analytics(number: int | None) -> None:
    """Add up runs, cost, experiments and answers, by day, for one mission or all."""
    project = current_project()
    found = add_up(project.store(each).read() for each in ([number] if number else project.missions()))
    rows = [_tally_row(day["day"], day) for day in found["days"]] + [_tally_row("Total", found["total"])]
    emit_table(found, ("Day", "Runs", "Tokens", "Cost", "Experiments", "Wins", "Answers", "Took"), rows, "")


def _tally_row(label: str, tally: Json) -> tuple[object, ...]:
    wait = tally["median_seconds_to_answer"]
    spent = (tally["runs"], f"{tally['tokens']:,}", f"${tally['usd']:.2f}")
    answers = (
        f"{tally['answers']} of {tally['questions']}",
        None if wait is None else f"{wait / 60:.0f} min",
    )
    return (label, *spent, tally["experiments"], tally["wins"], *answers)
