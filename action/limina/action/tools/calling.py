"""Calling a tool by its name, with arguments that nobody has checked yet."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from limina.action.tools import measuring, notes
from limina.action.tools.desk import Desk, Tool
from limina.core.store.transaction import Result
from limina.kb.errors import BadInput
from limina.kb.explain import explain, suggestion

# The name, the arguments and an idempotency key.
CallTool = Callable[[str, Mapping[str, Any], str | None], Result]
TOOLS: dict[str, type[Tool]] = {
    tool.name: tool
    for tool in (
        *(notes.Brief, notes.Search, notes.Read, notes.Hypothesize),
        *(measuring.RunExperiment, measuring.Wait, measuring.Tune, measuring.Propose),
        *(notes.Observe, notes.Conclude, notes.WriteNote, notes.Reply, notes.Checkpoint),
    )
}
READING_TOOLS = (notes.Brief.name, notes.Search.name, notes.Read.name)


def described_tools() -> Result:
    """For an agent without MCP, which would not know the arguments otherwise."""
    return {
        name: {
            "does": " ".join((tool.__doc__ or "").split()),
            "arguments": {
                key: f"{'Required' if each.is_required() else 'Optional'}. {each.description or ''}".strip()
                for key, each in tool.model_fields.items()
            },
        }
        for name, tool in TOOLS.items()
    }


def call_tool(desk: Desk, name: str, arguments: Mapping[str, Any], key: str | None = None) -> Result:
    if name not in TOOLS:
        raise BadInput(f"There is no tool `{name}`. {suggestion(name, TOOLS)}")
    redactor = desk.scribe.store.redactor
    given = {argument: value for argument, value in arguments.items() if value is not None}
    try:
        # Redacted before use, since a title also becomes a file's name.
        tool = TOOLS[name].model_validate(json.loads(redactor.text(json.dumps(given))))
    except ValidationError as error:
        problems = (message for _, message in explain(error, TOOLS[name]))
        raise BadInput(f"`{name}`: {' '.join(problems)}") from error
    result: Result = json.loads(redactor.text(json.dumps(tool.use(replace(desk, key=key)))))
    return result
