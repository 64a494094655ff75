"""`limina resource`: the variables and secrets that missions can use."""

import os
import sys
from collections.abc import Callable
from dataclasses import asdict

import click

from limina.cli.context import local_project
from limina.cli.output import emit, table
from limina.core.operations.runs import Restart
from limina.core.resources import VALUE_LIMIT, Resources, check_name
from limina.kb.errors import BadInput
from limina.kb.text import decode

from_env = click.option(
    "--from-env",
    metavar="[VARIABLE]",
    is_flag=False,
    flag_value="",
    help="Read it from this variable, or NAME.",
)
from_stdin = click.option("--from-stdin", is_flag=True, help="Read it from standard input.")


@click.group()
def resource() -> None:
    """Set the variables and secrets that missions can use."""


@resource.command()
@click.argument("name")
@click.argument("value", required=False)
@from_env
@from_stdin
def variable(name: str, value: str | None, from_env: str | None, from_stdin: bool) -> None:
    """Set a variable. Every mission's commands get it."""
    name = check_name(name)
    given = _value(name, from_env, from_stdin) if value is None else value
    _change(name, "set", lambda resources: resources.set_variable(name, given))


@resource.command(context_settings={"allow_extra_args": True})
@click.argument("name")
@from_env
@from_stdin
@click.pass_context
def secret(context: click.Context, name: str, from_env: str | None, from_stdin: bool) -> None:
    """Set a secret. It cannot be read back, and only missions that list it get it."""
    if context.args:
        raise BadInput(
            "A secret is not taken from the command line. Use `--from-env`, `--from-stdin` or the prompt."
        )
    name = check_name(name)
    given = _value(name, from_env, from_stdin)
    _change(name, "set", lambda resources: resources.set_secret(name, given))


@resource.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a variable or a secret."""
    _change(check_name(name), "removed", lambda resources: resources.remove(name))


@resource.command("list")
def list_resources() -> None:
    """List the variables, and the names of the secrets."""
    found = local_project().vault.list()
    emit(
        [asdict(each) for each in found], table((r.name, r.kind, r.value) for r in found) or "There are none."
    )


def _value(name: str, from_env: str | None, from_stdin: bool) -> str:
    if from_env is not None and from_stdin:
        raise BadInput("Use `--from-env` or `--from-stdin`, not both.")
    if from_env is not None:
        if (from_env or name) not in os.environ:
            raise BadInput("`--from-env` needs the name of a variable that is set and exported.")
        return os.environ[from_env or name]
    if from_stdin:
        return (
            decode(sys.stdin.buffer.read(VALUE_LIMIT + 8), "Standard input")
            .removesuffix("\n")
            .removesuffix("\r")
        )
    if not sys.stdin.isatty():
        raise BadInput(f"There is no terminal to ask for {name}. Use `--from-env` or `--from-stdin`.")
    return str(click.prompt(name, hide_input=True, err=True))


def _change(name: str, done: str, change: Callable[[Resources], None]) -> None:
    project = local_project()
    change(project.vault)
    for number in project.missions():
        if project.store(number).read().state.lease:
            project.submit(
                number, Restart(f"{name} was {done}, so the work restarts with a fresh environment.")
            )
    emit({"name": name, "change": done}, f"{name} is {done}.")
