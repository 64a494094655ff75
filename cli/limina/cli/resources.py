"""`limina resource`: the variables and secrets that missions can use."""

import os
import sys
from dataclasses import asdict

import click

from limina.cli.context import current_project
from limina.cli.output import emit, table
from limina.core.local import LocalProject
from limina.core.resources import VALUE_LIMIT, GitHubResources, check_name
from limina.core.resources.changing import Change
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
    _change(Change(name, "variable", given))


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
    _change(Change(name, "secret", _value(name, from_env, from_stdin)))


@resource.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a variable or a secret."""
    _change(Change(check_name(name), None))


@resource.command("list")
def list_resources() -> None:
    """List the variables, and the names of the secrets."""
    project = current_project()
    found = (
        project.vault if isinstance(project, LocalProject) else GitHubResources(project.repository)
    ).list()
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


def _change(change: Change) -> None:
    project, done, advice = current_project(), "set" if change.kind else "removed", ""
    if isinstance(project, LocalProject):
        change.make(project.vault, map(project.store, project.missions()), project.submit)
    else:
        from limina.cli.hosted import change_resource

        advice = change_resource(project, change)
    emit({"name": change.name, "change": done}, f"{change.name} is {done}. {advice}".strip())
