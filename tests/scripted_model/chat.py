"""`Say` as OpenAI's chat completions send it, for evaluators that call a model."""

import time
from uuid import uuid4

from tests.scripted_model.responses import error

__all__ = ["error", "events", "whole"]


def whole(request, step, tokens):
    message = {"role": "assistant", "content": step.text}
    return {
        "id": f"chatcmpl-{uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": tokens.input + tokens.cached,
            "prompt_tokens_details": {"cached_tokens": tokens.cached},
            "completion_tokens": tokens.output,
            "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
            "total_tokens": tokens.input + tokens.cached + tokens.output,
        },
    }


def events(completion):
    """The last chunk holds the usage, which the server sends only to those who ask for it."""
    chunk = completion | {"object": "chat.completion.chunk", "usage": None}
    return [
        chunk
        | {"choices": [{"index": 0, "delta": completion["choices"][0]["message"], "finish_reason": None}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        chunk | {"choices": [], "usage": completion["usage"]},
    ]
