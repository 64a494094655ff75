"""One request to the scripted model, read the same way whichever engine sent it."""

import json
from dataclasses import dataclass

REVIEWER = "# You are the reviewer on a Limina mission"


@dataclass(frozen=True)
class Request:
    """`headers` has lower-case names; `at` is the arrival on `time.monotonic()`."""

    path: str
    headers: dict
    body: dict
    at: float

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def text(self):
        """Every string in the body: instructions, tools and the whole conversation."""
        return "\n".join(_strings(self.body))

    @property
    def is_review(self):
        return REVIEWER in self.text

    @property
    def items(self):
        items = self.body.get("messages") or self.body.get("input") or []
        return [{"role": "user", "content": items}] if isinstance(items, str) else items

    @property
    def prompt(self):
        """The last text that the user sent."""
        said = [_parts(item["content"]) for item in self.items if item.get("role") == "user"]
        return next((parts[-1] for parts in reversed(said) if parts), "")

    @property
    def results(self):
        """The text of every tool result so far, oldest first."""
        found = []
        for item in self.items:
            if item.get("type") in ("function_call_output", "custom_tool_call_output"):
                found.append(_without_preamble("".join(_parts(item["output"]))))
            elif isinstance(item.get("content"), list):
                blocks = [block for block in item["content"] if block.get("type") == "tool_result"]
                found += ["".join(_parts(block.get("content", ""))) for block in blocks]
        return found

    @property
    def result(self):
        """The last tool result, or "" before the first."""
        return self.results[-1] if self.results else ""

    @property
    def result_json(self):
        try:
            # An engine may add a reminder of its own after the tool's answer.
            return json.JSONDecoder().raw_decode(self.result.lstrip())[0]
        except ValueError:
            raise AssertionError(f"The last tool result is not JSON: {self.result!r}") from None


def _parts(content):
    return [content] if isinstance(content, str) else [part["text"] for part in content if "text" in part]


def _without_preamble(output):
    """Codex puts the wall time and the like before a tool's own output."""
    preamble, marker, rest = output.partition("Output:")
    return rest.removeprefix("\n") if marker and "Wall time" in preamble else output


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _strings(child)
