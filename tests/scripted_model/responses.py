"""Steps as the OpenAI Responses API sends them."""

import json
import time
from uuid import uuid4

from tests.scripted_model.steps import Say, Shell

ERROR_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
ERRORS = {
    "no credit": (429, "insufficient_quota", "You exceeded your current quota."),
    "overflow": (400, "context_length_exceeded", "Your input exceeds the context window of this model."),
}
SHELL_WAIT_MS = 30_000


def error(fail):
    status, code, message = (
        ERRORS[fail.kind] if fail.kind else (400, ERROR_CODES.get(fail.status), fail.message)
    )
    status = fail.status or status
    usual = "server_error" if status >= 500 else "invalid_request_error"
    kind = code if fail.kind == "no credit" else usual
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


def whole(request, step, tokens):
    return {
        "id": f"resp_{uuid4().hex}",
        "object": "response",
        "created_at": int(time.time()),
        "model": request.body.get("model"),
        "status": "completed",
        "output": [_item(request, step)],
        "usage": {
            "input_tokens": tokens.input + tokens.cached,
            "input_tokens_details": {"cached_tokens": tokens.cached},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
            "total_tokens": tokens.input + tokens.cached + tokens.output,
        },
    }


def events(response):
    begun = response | {"status": "in_progress", "output": [], "usage": None}
    return [
        {"type": "response.created", "response": begun},
        {"type": "response.output_item.done", "output_index": 0, "item": response["output"][0]},
        {"type": "response.completed", "response": response},
    ]


def _item(request, step):
    unique = uuid4().hex
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        return {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": content}
    call = {"type": "function_call", "call_id": f"call_{unique}"}
    if not isinstance(step, Shell):
        return call | {"namespace": "mcp__limina", "name": step.tool, "arguments": json.dumps(step.arguments)}
    arguments = json.dumps({"cmd": step.command, "yield_time_ms": SHELL_WAIT_MS})
    if any(item.get("type") == "additional_tools" for item in request.items):
        # In code mode the shell is a function that JavaScript calls.
        code = f"text((await tools.exec_command({arguments})).output)"
        return call | {"type": "custom_tool_call", "name": "exec", "input": code}
    return call | {"name": "exec_command", "arguments": arguments}
