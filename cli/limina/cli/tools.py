"""The agent's tools, for the `external` engine."""

import json
import os
import sys
from functools import partial

import click

from limina.action.options import RunOptions
from limina.cli.background import manner_of
from limina.cli.context import mission_number, only_local
from limina.kb.errors import BadInput


@click.command()
@mission_number
@click.argument("name")
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.option("--key", help="An idempotency key: repeating the call with it changes nothing.")
def tool(number: int, name: str, arguments: str, key: str | None) -> None:
    """Use one of the agent's tools on your working tree. JSON may be `-`, for standard input.

    \b
    limina tool 1 brief
    limina tool 1 hypothesize '{"title": "...", "statement": "...", "refuted_if": "..."}'
    limina tool 1 experiment '{"hypothesis": "H001", "title": "Stem words"}'
    """
    from limina.action.external import use_tool
    from limina.action.signals import stop_on_signals

    try:
        parsed = json.loads(sys.stdin.read() if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The arguments are not JSON: {error}.") from error
    if not isinstance(parsed, dict):
        raise BadInput('The arguments must be a JSON object, such as {"query": "stemming"}.')
    project = only_local("The `external` engine")
    options = RunOptions(os.environ, unsandboxed=manner_of(project, number).unsandboxed)
    with stop_on_signals(options.stop):
        result = use_tool(project, number, options, name, parsed, key and f"cli:{key}")
    click.echo(json.dumps(result, indent=2))


@click.command()
@mission_number
def mcp(number: int) -> None:
    """Serve the agent's tools to your own agent, over MCP on standard input and output."""
    from limina.action.brief import instructions
    from limina.action.external import use_tool
    from limina.action.tools.server import serve_stdio

    project = only_local("The `external` engine")
    project.store(number).read()
    options = RunOptions(os.environ, unsandboxed=manner_of(project, number).unsandboxed)
    try:
        serve_stdio(partial(use_tool, project, number, options), instructions())
    finally:
        options.stop.set()
