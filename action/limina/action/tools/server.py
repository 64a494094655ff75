"""The one MCP server: over HTTP for the engines that we start, over stdio for a person's own."""

import hmac
import inspect
import json
import secrets
from collections.abc import Collection
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from limina.action.tools.calling import TOOLS, CallTool
from limina.kb.errors import LiminaError, Refused

# Where Claude Code and Codex put the id that the model gave to a call.
_CALL_IDS = ("claudecode/toolUseId", "callId")


def tool_server(
    call: CallTool, instructions: str | None = None, names: Collection[str] = TOOLS
) -> Server[Any]:
    session = secrets.token_hex(8)

    async def list_tools(context: object, parameters: object) -> types.ListToolsResult:
        described = (
            types.Tool(
                name=name, description=inspect.cleandoc(tool.__doc__ or ""), input_schema=_schema(name)
            )
            for name, tool in TOOLS.items()
            if name in names
        )
        return types.ListToolsResult(tools=list(described))

    async def call_tool(context: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        meta: dict[str, Any] = dict(request.meta or {})
        key = next((f"tool:{session}:{meta[name]}" for name in _CALL_IDS if meta.get(name)), None)
        try:
            if request.name in TOOLS and request.name not in names:
                raise Refused(f"This conversation has only these tools: {', '.join(names)}.")
            arguments = (request.name, request.arguments or {}, key)
            result = await anyio.to_thread.run_sync(call, *arguments, abandon_on_cancel=True)
        except LiminaError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(result, ensure_ascii=False))])

    return Server("limina", instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool)


def _schema(name: str) -> dict[str, Any]:
    schema = TOOLS[name].model_json_schema()
    return {key: value for key, value in schema.items() if key not in ("title", "description")}


def http_app(call: CallTool, names: Collection[str], token: str) -> ASGIApp:
    # Only the sandbox reaches this app's socket, and the token is checked instead of the Host header.
    security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    inner = tool_server(call, names=names).streamable_http_app(
        stateless_http=True, transport_security=security
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        shown = dict(scope.get("headers", ())).get(b"authorization", b"")
        allowed = scope["type"] == "lifespan" or hmac.compare_digest(shown, f"Bearer {token}".encode())
        await (inner if allowed else PlainTextResponse("Wrong token.", 401))(scope, receive, send)

    return app


def serve_stdio(call: CallTool, instructions: str) -> None:
    async def main() -> None:
        server = tool_server(call, instructions)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(main)
