"""The agent's tools, for the `external` engine."""

import json
import os
import sys
import threading
from collections.abc import Mapping
from typing import Any

import click

from limina.action.options import RunOptions
from limina.cli.background import manner_of
from limina.cli.context import mission_number, only_local
from limina.kb.errors import BadInput


@click.command()
@mission_number
@click.argument("name", required=False)
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.option("--key", help="An idempotency key: repeating the call with it changes nothing.")
def tool(number: int, name: str | None, arguments: str, key: str | None) -> None:
    """Use one of the agent's tools on your working tree. JSON may be `-`, for standard input.

    \b
    limina tool 1          # lists the tools and their arguments
    limina tool 1 brief
    limina tool 1 hypothesize '{"title": "...", "statement": "...", "refuted_if": "..."}'
    limina tool 1 experiment '{"hypothesis": "H001", "title": "Stem words"}'
    """
    from limina.action.external import use_tool
    from limina.action.signals import stop_on_signals
    from limina.action.tools.calling import described_tools

    if name is None:
        click.echo(json.dumps(described_tools(), indent=2))
        return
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
@click.argument("number", metavar="[N]", type=click.IntRange(1), required=False)
def mcp(number: int | None) -> None:
    """Serve the agent's tools to your own agent, over MCP on standard input and output.

    Without N, each call goes to the newest mission that your own agent has started.
    """
    from limina.action.brief import instructions
    from limina.action.external import newest_own_mission, use_tool
    from limina.action.tools.server import serve_stdio

    project, stop = only_local("The `external` engine"), threading.Event()
    if number:
        project.store(number).read()

    def call(name: str, arguments: Mapping[str, Any], key: str | None) -> dict[str, Any]:
        mission = number or newest_own_mission(project)
        options = RunOptions(os.environ, unsandboxed=manner_of(project, mission).unsandboxed, stop=stop)
        return use_tool(project, mission, options, name, arguments, key)

    try:
        serve_stdio(call, instructions())
    finally:
        stop.set()
