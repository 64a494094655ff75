"""Which requests may pass: those whose cost can be read from the reply, and those that cost nothing."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from limina.action.credentials import ANTHROPIC, OPENAI, Provider

LARGEST_REQUEST = 32 * 2**20  # Anthropic's own limit
LONGEST_OUTPUT = 128_000  # for a request that sets no limit

_MODELS = r"GET /models(/\w[\w.:-]*)?"
_METERED = {
    ANTHROPIC: "POST /messages",
    OPENAI: "POST /(responses(/compact)?|chat/completions|embeddings|alpha/search)",
}
_FREE = {
    ANTHROPIC: f"POST /messages/count_tokens|{_MODELS}",
    OPENAI: f"POST /responses/input_tokens|{_MODELS}",
}
# Tools that the caller runs, and web search, which replies count. Other hosted tools are billed apart,
# read the account's files or reach hosts that the mission does not allow.
_TOOLS = (
    r"function|custom|namespace|local_shell|apply_patch"
    r"|(bash|text_editor|memory|computer|tool_search|wait|web_search)\w*"
)
_UNMETERED_OPTIONS = (
    "background",
    "container",
    "conversation",
    "fallbacks",
    "mcp_servers",
    "plugins",
    "prompt",
)
_SEARCHING_MODELS = r"-search-(preview|api)|:online|(^|/)sonar"
_ATTACHMENTS = ("image", "document", "image_url", "file", "input_image", "input_file", "computer_screenshot")


class Rejected(Exception):
    """The proxy's own answer to a request. `kind` is the error's type in the reply."""

    def __init__(self, status: int, message: str, kind: str = "invalid_request_error") -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


@dataclass(frozen=True)
class Route:
    provider: Provider
    method: str
    path: str
    metered: bool


@dataclass(frozen=True)
class Call:
    """`body` is what was checked, written out again, so that the provider cannot read it differently.

    `searches` says that the model may search the web; `lookups` counts searches that the caller orders.
    """

    route: Route
    body: bytes = b""
    size: int = 0
    model: str = ""
    stream: bool = False
    output_limit: int = 0
    choices: int = 1
    searches: bool = False
    lookups: int = 0
    continues: bool = False
    region: str = ""
    tier: str | None = None
    hide_usage: bool = False


def find_route(method: str, path: str) -> Route:
    for provider in (ANTHROPIC, OPENAI):
        if path.startswith(root := f"/{provider.name}/v1"):
            for metered, routes in ((True, _METERED), (False, _FREE)):
                if re.fullmatch(routes[provider], f"{method} {path.removeprefix(root)}", re.ASCII):
                    return Route(provider, method, path.removeprefix(root), metered)
    raise Rejected(
        404,
        f"Limina's model proxy does not pass {method} {path[:200]}. It passes messages, responses, "
        "chat completions, embeddings, web search, token counts and the list of models.",
        "not_found_error",
    )


def read_call(route: Route, content: bytes) -> Call:
    if route.method == "GET":
        return Call(route)
    try:
        return _call(route, json.loads(content), len(content))
    except (ValueError, RecursionError):
        raise Rejected(400, "The request's body must be uncompressed JSON.") from None


def _call(route: Route, body: Any, size: int) -> Call:
    if not (isinstance(body, dict) and isinstance(model := body.get("model"), str) and 0 < len(model) <= 256):
        raise Rejected(400, "The request must be a JSON object that names a `model`.")
    parts = list(_objects([body.get("system"), body.get("messages"), body.get("input")]))
    tools = [str(kind) for holder in (body, *parts) for kind in _tool_types(holder)]
    for feature in _forbidden(body, parts, tools):
        raise Rejected(
            400,
            f"Limina's model proxy does not pass {feature}: it could not count the cost, "
            "or the provider would reach past the sandbox.",
        )
    if route.path == "/alpha/search":
        return Call(route, _written(body), model=model, lookups=_lookups(body))
    if not isinstance(stream := body.get("stream") or False, bool):
        raise Rejected(400, "`stream` must be true or false.")
    hide_usage = False
    if stream and route.path == "/chat/completions":
        options = body["stream_options"] if isinstance(body.get("stream_options"), dict) else {}
        hide_usage = not options.get("include_usage")
        body["stream_options"] = options | {"include_usage": True}
    limits = [_count(body, name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens")]
    choices = _count(body, "n") or 1
    return Call(
        route,
        _written(body),
        size,
        model,
        stream,
        output_limit=0 if route.path == "/embeddings" else (max(limits) or LONGEST_OUTPUT) * choices,
        choices=choices,
        searches="web_search_options" in body
        or any(tool.startswith("web_search") for tool in tools)
        or bool(re.search(_SEARCHING_MODELS, model, re.IGNORECASE)),
        continues=bool(body.get("previous_response_id") or _option(body, "thread", "previous_message_id")),
        region=str(body.get("inference_geo") or ""),
        tier=str(body.get("speed") or body.get("service_tier") or "") or None,
        hide_usage=hide_usage,
    )


def _written(body: dict[str, Any]) -> bytes:
    return json.dumps(body, separators=(",", ":"), allow_nan=False).encode()


def _lookups(body: dict[str, Any]) -> int:
    """Codex's own web search is a request apart, whose reply tells no usage: each command is one search."""
    commands = list(_objects(body.get("commands")))[1:]
    if not all(re.fullmatch(r"\w*", str(command.get("ref_id", ""))) for command in commands):
        raise Rejected(400, "Web search opens only its own results. Fetch any other URL with curl.")
    return max(1, len(commands))


def _forbidden(body: dict[str, Any], parts: list[dict[str, Any]], tools: list[str]) -> Iterator[str]:
    yield from (f"`{option}`" for option in _UNMETERED_OPTIONS if body.get(option))
    if _option(body, "prompt_cache_options", "ttl") not in (None, "30m"):
        yield "a `ttl` for the prompt cache other than `30m`"
    yield from (f"the hosted tool `{tool[:60]}`" for tool in tools if not re.fullmatch(_TOOLS, tool))
    attached = (inner for part in parts if part.get("type") in _ATTACHMENTS for inner in _objects(part))
    for part in attached:
        links = (part.get(name) for name in ("url", "image_url", "file_url", "file_id"))
        if any(isinstance(link, str) and not link.startswith("data:") for link in links):
            yield "an attachment given by URL or file id (send its content instead)"


def _tool_types(holder: dict[str, Any]) -> Iterator[object]:
    tools = holder.get("tools")
    for tool in tools if isinstance(tools, list) else ():
        if isinstance(tool, dict):
            yield tool.get("type") or "custom"
            yield from _tool_types(tool)


def _objects(value: object) -> Iterator[dict[str, Any]]:
    """Every object of a conversation, but for tools' schemas and arguments, which are only data."""
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)
    elif isinstance(value, dict):
        yield value
        for name, item in value.items():
            if name not in ("input", "arguments", "tools") and isinstance(item, list | dict):
                yield from _objects(item)


def _option(body: dict[str, Any], group: str, name: str) -> object:
    return options.get(name) if isinstance(options := body.get(group), dict) else None


def _count(body: dict[str, Any], name: str) -> int:
    value = body.get(name) or 0
    if not isinstance(value, int) or not 0 <= value <= 10**7:
        raise Rejected(400, f"`{name}` must be a whole number, at most 10,000,000.")
    return value
