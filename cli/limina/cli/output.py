"""Everything that the command prints. Text from elsewhere cannot drive the terminal."""

import json
from collections.abc import Iterable, Sequence

import click

from limina.kb.text import clean


def wants_json() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.find_root().params.get("as_json"))


def emit(value: object, text: str) -> None:
    """The command's answer: `value` under `--json`, and otherwise `text`."""
    if wants_json():
        click.echo(json.dumps(value, default=str))
    elif text:
        click.echo(clean(text))


def complain(text: str) -> None:
    click.echo(clean(text), err=True)


def table(rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, as plain text."""
    cells = [["" if cell is None else " ".join(str(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
