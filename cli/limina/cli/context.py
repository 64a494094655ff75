"""What commands share: the project that they act on, and their common arguments."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from limina.core.local import LocalProject

mission_number = click.argument("number", metavar="N", type=click.IntRange(1, 10**9))
engine_option = click.option(
    "--engine",
    type=click.Choice(["codex", "claude-code", "tuner", "external"]),
    help="Who does the research.",
)
unsandboxed_option = click.option(
    "--unsandboxed", is_flag=True, help="Use no sandbox: the code that runs can do all that you can."
)


def local_project() -> "LocalProject":
    from limina.core.local import LocalProject

    return LocalProject(Path.cwd(), os.environ)
