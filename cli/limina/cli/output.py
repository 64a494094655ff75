"""Everything that the command prints. Text from elsewhere cannot drive the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence

import click

from limina.kb.text import clean

_COLOURS = dict.fromkeys(("WIN", "CONFIRMED", "COMPLETE"), "green") | dict.fromkeys(
    ("INVALID", "FAILED"), "red"
)


def wants_json() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.find_root().params.get("as_json"))


def emit(value: object, text: str) -> None:
    """The command's answer: `value` under `--json`, and otherwise `text`."""
    if wants_json():
        click.echo(json.dumps(value, default=str))
    elif text:
        click.echo(clean(text))


def emit_table(value: object, header: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> None:
    """On a terminal, a table that wraps to fit. In a pipe, plain columns."""
    if wants_json() or not rows or not sys.stdout.isatty():
        emit(value, table([header, *rows]) if rows else if_empty)
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(name, overflow="fold") for name in header)
    shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        shown.add_row(*(Text(text := _cell(cell), _COLOURS.get(text, "")) for cell in row))
    Console().print(shown)


def _cell(value: object) -> str:
    return "" if value is None else " ".join(clean(str(value)).split())


def complain(text: str) -> None:
    click.echo(clean(text), err=True)


def table(rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, as plain text."""
    cells = [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
