"""The commands that only read."""

from pathlib import Path

import click

from limina.cli.context import current_project, filters, mission_number
from limina.cli.output import emit, emit_table, table
from limina.cli.summary import show_status
from limina.core import queries
from limina.kb.errors import BadInput
from limina.kb.notes import Run, qualified


@click.command()
@mission_number
def status(number: int) -> None:
    """Show where a mission stands.

    \b
    limina status 1
    limina --json status 1
    """
    show_status(current_project(), number)


@click.command()
@mission_number
@click.option("--artifact", metavar="ID", help="Show one note in full, with its relations and revisions.")
def review(number: int, artifact: str | None) -> None:
    """List a mission's hypotheses, experiments, findings and guidance.

    \b
    limina review 1
    limina review 1 --artifact F002
    """
    store = current_project().store(number)
    if artifact:
        from limina.core.knowledge.relations import note_in_context

        note = note_in_context(store, artifact)
        emit(note, _note_text(note))
        return
    lists = queries.review(store.read())
    rows = [(*note_row(note), ", ".join(note["parents"])) for notes in lists.values() for note in notes]
    emit_table(lists, ("Note", "Status", "Title", "From"), rows, "Nothing is recorded yet.")


def note_row(note: queries.Json) -> tuple[object, ...]:
    status = note.get("verdict") or note.get("status") or ""
    return note["id"], qualified(status, note.get("refereed") == "false"), note["title"]


def _note_text(note: queries.Json) -> str:
    sections = {
        "Patch": note.get("patch"),
        **note.get("logs", {}),
        "Tags": ", ".join(note["tags"]),
        "Relations": table((each["relation"], each["id"], each["title"]) for each in note["relations"]),
        "Backlinks": table((each["id"], each["title"]) for each in note["backlinks"]),
        "Comments": "\n".join(f"{each['author']}: {each['text']}" for each in note["comments"]),
        "Revisions": table((each["commit"][:10], each["at"], each["summary"]) for each in note["revisions"]),
    }
    extra = (f"## {heading}\n\n{text.rstrip()}" for heading, text in sections.items() if text)
    return "\n\n".join([f"# {note['id']} {note['title']}", note["text"], *extra])


@click.command()
@click.argument("query", default="")
@click.option("--mission", "number", metavar="N", type=click.IntRange(1), help="Only this mission.")
@filters
def search(query: str, number: int | None, **chosen: str | None) -> None:
    """Search the notes of every mission.

    \b
    limina search "stemming recall"
    limina search --kind finding --tag keep
    """
    from limina.core.knowledge.views import find_notes
    from limina.kb.library import View

    if not (query.strip() or any(chosen.values())):
        raise BadInput("Give words to search for, or `--kind`, `--tag` or `--status`.")
    project, view = current_project(), View(query=query, **chosen)
    stores = [project.store(each) for each in ([number] if number else project.missions())]
    hits = [
        {"mission": store.mission} | hit
        for store in stores
        for hit in (find_notes(store, view) if any(chosen.values()) else queries.search(store, query))
    ]
    rows = [(hit["mission"], *note_row(hit)) for hit in hits]
    emit_table(hits, ("Mission", "Note", "Status", "Title"), rows, "Nothing matches.")


@click.command()
@mission_number
def runs(number: int) -> None:
    """List a mission's runs, with what each used and how it ended."""
    notes = current_project().store(number).read().all(Run)
    header = ("Run", "Engine", "Model", "Attempt", "Turns", "Tokens", "Cost", "Ended")
    emit_table(list(map(queries.describe, notes)), header, list(map(_run_row, notes)), "There is no run yet.")


def _run_row(run: Run) -> tuple[object, ...]:
    used = (run.turns, f"{run.usage.tokens:,}", f"${run.usage.usd:.2f}")
    return (run.id, run.engine, run.model, run.attempt, *used, run.ending or "not yet")


@click.command()
@mission_number
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def export(number: int, directory: Path) -> None:
    """Write a mission's kb to DIR/kb, which opens in Obsidian.

    \b
    limina export 1 out && limina kb validate out/kb
    """
    files = queries.export(current_project().store(number), directory)
    emit({"path": str(directory / "kb"), "files": files}, f"Wrote {files} files to {directory / 'kb'}.")
