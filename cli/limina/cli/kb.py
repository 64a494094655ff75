"""`limina kb`: working with a kb folder."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from limina.cli.output import complain, emit


@click.group()
def kb() -> None:
    """Check a kb folder, or write the JSON Schemas of its files."""


@kb.command()
@click.argument("directory", metavar="DIR", type=click.Path(path_type=Path))
def validate(directory: Path) -> None:
    """Check the format, the links and the evidence, and recompute every verdict from its samples."""
    from limina.kb.validate import validate_folder

    found = validate_folder(directory)
    value = {"ok": not found.problems, "notes": found.notes, "problems": [asdict(p) for p in found.problems]}
    emit(value, "" if found.problems else f"The kb is valid: {found.notes} notes.")
    if found.problems:
        complain("\n".join(map(str, found.problems)))
        sys.exit(1)


@kb.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def schemas(directory: Path) -> None:
    """Write the JSON Schemas of the mission file, the notes and the records."""
    from limina.kb.schemas import write_schemas

    names = write_schemas(directory)
    emit(names, f"Wrote {len(names)} schemas to {directory}.")
