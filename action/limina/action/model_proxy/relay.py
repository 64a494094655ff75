"""Passing a provider's reply to the caller while counting it."""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import httpx
from starlette.types import Send

from limina.action.model_proxy.calls import Rejected
from limina.action.model_proxy.counting import Tally
from limina.action.model_proxy.upstream import Upstream
from limina.core.redaction import Redactor


@dataclass
class Relay:
    """`settle` is awaited before the caller can tell that the reply is over."""

    upstream: Upstream
    tally: Tally
    redactor: Redactor
    settle: Callable[[], Awaitable[None]]
    send: Send

    async def deliver(self, reply: httpx.Response) -> None:
        kind = reply.headers.get("content-type", "")
        if not reply.is_success:
            self.tally.free = True
            if 300 <= reply.status_code < 400:
                raise Rejected(400, "The provider answered with a redirect. Set the base URL to its target.")
            content = self.redactor.data(await reply.aread())
        # ChatGPT's streams may come with no content type.
        elif "event-stream" in kind or (self.tally.call.stream and "json" not in kind):
            return await self._stream(reply)
        else:
            content = self.upstream.scrubbed(await reply.aread())
            self.tally.see(_parsed(content))
        await self.settle()
        await self._begin(reply)
        return await self.send({"type": "http.response.body", "body": content})

    async def _stream(self, reply: httpx.Response) -> None:
        await self._begin(reply)
        async for event in _events(reply.aiter_bytes()):
            data = b"\n".join(re.findall(rb"^data: ?(.*)", event, re.MULTILINE)).strip()
            self.tally.see(value := _parsed(data))
            if self.tally.ended or data == b"[DONE]":
                await self.settle()
            if self.tally.call.hide_usage and value.get("usage") and not value.get("choices"):
                continue
            failed = value.get("error") or value.get("type") in ("error", "response.failed")
            safe = self.redactor.data(event) if failed else self.upstream.scrubbed(event)
            await self.send({"type": "http.response.body", "body": safe, "more_body": True})
        await self.settle()
        await self.send({"type": "http.response.body"})

    async def _begin(self, reply: httpx.Response) -> None:
        headers = self.upstream.reply_headers(reply)
        await self.send({"type": "http.response.start", "status": reply.status_code, "headers": headers})


async def _events(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Whole server-sent events, byte for byte."""
    boundary = re.compile(rb"\n\r?\n")
    pending = bytearray()
    async for chunk in chunks:
        searched = max(0, len(pending) - 2)
        pending += chunk
        while found := boundary.search(pending, searched):
            yield bytes(pending[: found.end()])
            del pending[: found.end()]
            searched = 0
    if pending:
        yield bytes(pending)


def _parsed(content: bytes) -> dict[str, Any]:
    try:
        value = json.loads(content)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
