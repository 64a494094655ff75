"""What one request used: read from its reply, and estimated where the reply does not say."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from limina.action.model_proxy.calls import Call

# All of these err on the high side.
BYTES_PER_TOKEN = 3
CEILING_BYTES_PER_TOKEN = 2
CEILING_SEARCHES = 10
CEILING_SEARCH_TOKENS = 100_000
LARGEST_CONTEXT = 1_050_000
TOKENS_PER_SECOND = 200  # reasoning is billed but not streamed, so only time tells of it

_FAILURES = ("error", "response.failed")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", *_FAILURES)


@dataclass(frozen=True)
class Counts:
    """`input`, `cached` and `written` do not overlap; `written_1h` and `reasoning` are parts of others."""

    input: int = 0
    cached: int = 0
    written: int = 0
    written_1h: int = 0
    output: int = 0
    reasoning: int = 0
    searches: int = 0
    us_only: bool = False
    usd: float | None = None


def ceiling(call: Call) -> Counts:
    """The dearest case: nothing is cached, all is written to the cache, and the output is at its limit."""
    prompt = _prompt_tokens(call, CEILING_BYTES_PER_TOKEN) + call.searches * CEILING_SEARCH_TOKENS
    return Counts(
        written=prompt,
        written_1h=prompt if b'"ttl":"1h"' in call.body else 0,
        output=call.output_limit,
        searches=call.lookups or call.searches * CEILING_SEARCHES,
        us_only=call.region == "us",
    )


@dataclass
class Tally:
    """Follows one reply, of any of the APIs, streamed or whole."""

    call: Call
    model: str | None = None
    tier: str | None = None
    ended: bool = False
    free: bool = False
    _usage: dict[str, Any] = field(default_factory=dict)
    _final: bool = False
    _characters: int = 0
    _searches: set[str] = field(default_factory=set)

    def see(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        reply = _object(event, "response") or _object(event, "message") or event
        if usage := _object(reply, "usage"):
            self._usage |= {name: value for name, value in usage.items() if value is not None}
            self._final = kind != "message_start"
        self.model = _text(reply, "model") or self.model
        self.tier = _text(usage, "speed") or _text(reply, "service_tier") or self.tier
        for item in (_object(event, "item"), *_objects(reply, "output")):
            if item.get("type") == "web_search_call":
                self._searches.add(_text(item, "id"))
        if _object(event, "content_block").get("name") == "web_search":
            self._searches.add(_text(event["content_block"], "id"))
        if kind in _FAILURES and not (self._usage or self._characters or self._searches):
            self.free = True  # a rate limit or an overflow, told inside the stream
        self._characters += _length([event.get(name) for name in ("delta", "item", "choices", "content")])
        self.ended |= kind in _LAST_EVENTS

    def counts(self, seconds: float) -> Counts:
        """`seconds` is how long the provider has had the request."""
        counts = _reported(self._usage)
        if "server_tool_use" not in self._usage:
            always_searches = self.call.searches and self.call.route.path == "/chat/completions"
            counts = replace(
                counts, searches=self.call.lookups or len(self._searches) or int(always_searches)
            )
        if not (has_prompt := counts.input + counts.cached + counts.written):
            counts = replace(counts, input=_prompt_tokens(self.call, BYTES_PER_TOKEN))
        if self._final and (has_prompt or counts.output):
            return counts
        guess = max(self._characters / BYTES_PER_TOKEN, seconds * TOKENS_PER_SECOND * self.call.choices)
        output = max(counts.output, min(math.ceil(guess), self.call.output_limit))
        return replace(counts, output=output, usd=None)


def _reported(usage: dict[str, Any]) -> Counts:
    # Anthropic lists the passes of a request that it compacted, and its totals leave the compaction out.
    passes = [usage, *(part for part in _objects(usage, "iterations") if part.get("type") != "message")]

    def total(*paths: str) -> int:
        return int(sum(max(_number(part, path) for path in paths) for part in passes))

    # OpenAI counts the cache within the input, and Anthropic beside it.
    cached = total("input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens")
    written = total("input_tokens_details.cache_write_tokens", "prompt_tokens_details.cache_write_tokens")
    all_written = written or total("cache_creation_input_tokens")
    output = total("output_tokens", "completion_tokens")
    reasoning = total(
        "output_tokens_details.reasoning_tokens",
        "output_tokens_details.thinking_tokens",
        "completion_tokens_details.reasoning_tokens",
    )
    own_key_cost = _number(usage, "cost_details.upstream_inference_cost") if usage.get("is_byok") else 0
    return Counts(
        input=max(0, total("input_tokens", "prompt_tokens") - cached - written),
        cached=cached or total("cache_read_input_tokens"),
        written=all_written,
        written_1h=min(all_written, total("cache_creation.ephemeral_1h_input_tokens")),
        output=max(output, reasoning),
        reasoning=reasoning,
        searches=total("server_tool_use.web_search_requests"),
        us_only=usage.get("inference_geo") == "us",
        usd=_number(usage, "cost") + own_key_cost if _is_amount(usage.get("cost")) else None,
    )


def _prompt_tokens(call: Call, bytes_per_token: int) -> int:
    """A request that continues a stored response is billed for text that we never see."""
    if call.continues:
        return LARGEST_CONTEXT
    tokens = math.ceil(call.size / bytes_per_token)
    return tokens if call.route.path == "/embeddings" else min(tokens, LARGEST_CONTEXT)


def _length(value: object) -> int:
    if isinstance(value, dict):
        return _length([item for name, item in value.items() if name != "type"])
    if isinstance(value, list):
        return sum(map(_length, value))
    return len(value) if isinstance(value, str) else 0


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 1e12


def _number(holder: dict[str, Any], path: str) -> float:
    parent, _, name = path.rpartition(".")
    value = (_object(holder, parent) if parent else holder).get(name, 0)
    return float(value) if _is_amount(value) else 0


def _text(holder: dict[str, Any], name: str) -> str:
    return value if isinstance(value := holder.get(name), str) else ""


def _object(holder: dict[str, Any], name: str) -> dict[str, Any]:
    return value if isinstance(value := holder.get(name), dict) else {}


def _objects(holder: dict[str, Any], name: str) -> list[dict[str, Any]]:
    items = holder.get(name)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
