"""`limina kb`: working with a kb folder."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

import click

from limina.cli.context import current_project, engine_option
from limina.cli.output import complain, emit


@click.group()
def kb() -> None:
    """Check or import a kb folder, or write the JSON Schemas of its files."""


@kb.command()
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
def validate(directory: Path) -> None:
    """Check the format, the links and the evidence, and recompute every verdict from its samples.

    If git tracks DIR, its history is checked too, for deleted results and rewritten claims.
    """
    from limina.core.history import history_problems
    from limina.kb.validate import kb_folder, validate_folder

    found = validate_folder(directory)
    found.problems.extend(history_problems(kb_folder(directory)))
    value = {"ok": not found.problems, "notes": found.notes, "problems": [asdict(p) for p in found.problems]}
    emit(value, "" if found.problems else f"The kb is valid: {found.notes} notes.")
    if found.problems:
        complain("\n".join(map(str, found.problems)))
        sys.exit(1)


@kb.command("import")
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
@engine_option
def import_kb(directory: Path, engine: str | None) -> None:
    """Make a new mission from a Limina kb, in its current or its older format.

    \b
    limina kb import ../old-project/kb --engine external
    """
    from limina.core.operations.importing import ImportNotes, check_importable
    from limina.core.operations.missions import with_engine
    from limina.core.store.store import utc_now
    from limina.kb.importing import read_kb

    imported, project = read_kb(directory, utc_now().date()), current_project()
    check_importable(imported, processes=os.cpu_count() or 1)
    number = project.create(with_engine(imported.mission, engine, str(directory)))["mission"]
    result = project.submit(number, ImportNotes(imported))
    created = {"mission": number, "status": result["status"]}
    emit(created, f"Created mission {number} with {imported.notes} imported notes, marked as not refereed.")


@kb.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def schemas(directory: Path) -> None:
    """Write the JSON Schemas of the mission file, the notes and the records."""
    from limina.kb.schemas import write_schemas

    names = write_schemas(directory)
    emit(names, f"Wrote {len(names)} schemas to {directory}.")
