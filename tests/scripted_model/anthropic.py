"""Steps as the Anthropic Messages API sends them."""

import json
from uuid import uuid4

from tests.scripted_model.steps import Say, Shell

ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    500: "api_error",
    529: "overloaded_error",
}
ERROR_MESSAGES = {
    "no credit": "Your credit balance is too low to access the Anthropic API.",
    "overflow": "prompt is too long: 1200000 tokens > 1000000 maximum",
}


def error(fail):
    status = fail.status or 400
    message = ERROR_MESSAGES[fail.kind] if fail.kind else fail.message
    details = {"type": ERROR_TYPES.get(status, "invalid_request_error"), "message": message}
    return status, {"type": "error", "error": details}


def whole(request, step, tokens):
    block = _block(step)
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": [block],
        "stop_reason": "end_turn" if block["type"] == "text" else "tool_use",
        "stop_sequence": None,
        "usage": {
            "input_tokens": tokens.input,
            "cache_read_input_tokens": tokens.cached,
            "cache_creation_input_tokens": 0,
            "output_tokens": tokens.output,
            "output_tokens_details": {"thinking_tokens": tokens.reasoning},
        },
    }


def events(message):
    [block], usage = message["content"], message["usage"]
    if block["type"] == "text":
        empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    so_far = usage | {"output_tokens": 1, "output_tokens_details": {"thinking_tokens": 0}}
    return [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "usage": so_far}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": usage},
        {"type": "message_stop"},
    ]


def _block(step):
    if isinstance(step, Say):
        return {"type": "text", "text": step.text}
    call = {"type": "tool_use", "id": f"toolu_{uuid4().hex}"}
    if isinstance(step, Shell):
        return call | {"name": "Bash", "input": {"command": step.command}}
    return call | {"name": f"mcp__limina__{step.tool}", "input": step.arguments}
