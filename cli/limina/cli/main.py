"""The `limina` command. A subcommand's module is imported only when it is used."""

import atexit
import gc
import importlib
import os
import sys

import click

from limina.cli.context import place_options
from limina.cli.output import complain
from limina.kb.errors import LiminaError

# Each group of the help page, with the module and the name of each command in it.
COMMANDS = {
    "Get started": {
        "example": "examples",
        "preflight": "measuring",
        "mission": "missions",
        "init": "install",
        "doctor": "doctor",
    },
    "Run and steer": {
        **dict.fromkeys(("run", "start", "pause", "resume", "stop", "steer", "budget"), "control"),
        "attach": "following",
        **dict.fromkeys(("reject", "rebase"), "control"),
        **dict.fromkeys(("tool", "mcp"), "tools"),
    },
    "Read and check": {
        **dict.fromkeys(("status", "review", "search", "runs", "export"), "reading"),
        "watch": "following",
        "report": "report",
        "verify": "measuring",
        "kb": "kb",
    },
    "Keep knowledge": dict.fromkeys(("comment", "tag", "view", "source", "analytics"), "knowledge"),
    "Set up": {"resource": "resources", "runtime": "runtime", "serve": "serve", "completion": "completion"},
}
_MODULES = {name: module for group in COMMANDS.values() for name, module in group.items()}
_PLACELESS = ("example", "runtime", "completion")


def _add_place_options(command: click.Command) -> None:
    if not any(param.name == "repo" for param in command.params):
        command.params += place_options()
    for subcommand in getattr(command, "commands", {}).values():
        _add_place_options(subcommand)


class _Lazy(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"limina.cli.{_MODULES[cmd_name]}"), cmd_name
        )
        if cmd_name not in _PLACELESS:
            _add_place_options(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in COMMANDS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(
                    [(name, command.get_short_help_str(70)) for name, command in commands if command]
                )


@click.group(cls=_Lazy, params=place_options(), context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
@click.version_option(package_name="limina-github")
def limina(as_json: bool) -> None:
    """Research with a referee: an agent proposes, and the harness measures.

    \b
    Try it, with no key and no cost:
      limina example code-search demo --run
    """


def main() -> None:
    # Imports make hardly any garbage, yet looking for it, there and at exit, takes a quarter of a command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Else pydantic reads the metadata of every installed package, and shows our values to any plugin there.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    try:
        limina(prog_name="limina")
    except LiminaError as error:
        complain(f"Error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        complain(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(1)
    except Exception as error:
        if os.environ.get("LIMINA_DEBUG"):
            raise
        complain(f"Error: unexpected {type(error).__name__}: {error}. Set LIMINA_DEBUG=1 to see where.")
        sys.exit(1)
