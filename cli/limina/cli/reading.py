"""The commands that only read."""

import time
from pathlib import Path

import click

from limina.cli.context import current_project, mission_number
from limina.cli.output import emit, table, wants_json
from limina.cli.summary import show_status
from limina.core import queries
from limina.kb.notes import Run
from limina.kb.state import Status


@click.command()
@mission_number
def status(number: int) -> None:
    """Show where a mission stands."""
    show_status(current_project(), number)


@click.command()
@mission_number
@click.option("--since", metavar="SEQ", type=click.IntRange(0), default=0, help="Begin after this event.")
def watch(number: int, since: int) -> None:
    """Print a mission's events, and follow them while it runs."""
    store, events = current_project().store(number), []
    while True:
        kb = store.read()
        for event in kb.events(since):
            since = event.seq
            if wants_json():
                events.append(event.model_dump(mode="json"))
            else:
                emit(None, f"{event.seq:4d}  {event.at.astimezone():%H:%M:%S}  {event.text}")
        if wants_json() or (kb.state.status != Status.RUNNING and not kb.state.wake_at):
            break
        time.sleep(3 if store.branch.is_remote else 0.3)
        store.refresh()
    emit(events, "")


@click.command()
@mission_number
@click.option("--artifact", metavar="ID", help="Show one note in full, such as F001.")
def review(number: int, artifact: str | None) -> None:
    """List a mission's hypotheses, experiments, findings and guidance."""
    kb = current_project().store(number).read()
    if artifact:
        note = queries.artifact(kb, artifact)
        parts = [f"# {note['id']} {note['title']}", note["text"], note.get("patch")]
        parts += [f"## {name}\n\n{text}" for name, text in note.get("logs", {}).items()]
        emit(note, "\n\n".join(filter(None, parts)))
        return
    lists = queries.review(kb)
    blocks = [
        f"{name.title()}\n" + table((n["id"], n.get("verdict") or n.get("status"), n["title"]) for n in notes)
        for name, notes in lists.items()
        if notes
    ]
    emit(lists, "\n\n".join(blocks) or "Nothing is recorded yet.")


@click.command()
@click.argument("query")
def search(query: str) -> None:
    """Search the notes of every mission."""
    project = current_project()
    hits = [
        {"mission": n} | hit for n in project.missions() for hit in queries.search(project.store(n), query)
    ]
    emit(
        hits,
        table((hit["mission"], hit["id"], hit["status"], hit["title"]) for hit in hits) or "Nothing matches.",
    )


@click.command()
@mission_number
def runs(number: int) -> None:
    """List a mission's runs, with what each used and how it ended."""
    notes = current_project().store(number).read().all(Run)
    rows = [
        (
            run.id,
            run.engine,
            run.turns,
            f"{run.usage.tokens:,}",
            f"${run.usage.usd:.2f}",
            run.ending or "not yet",
        )
        for run in notes
    ]
    text = (
        table([("Run", "Engine", "Turns", "Tokens", "Cost", "Ended"), *rows])
        if rows
        else "There is no run yet."
    )
    emit([queries.describe(run) for run in notes], text)


@click.command()
@mission_number
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def export(number: int, directory: Path) -> None:
    """Write a mission's kb to DIR/kb."""
    files = queries.export(current_project().store(number), directory)
    emit({"path": str(directory / "kb"), "files": files}, f"Wrote {files} files to {directory / 'kb'}.")
