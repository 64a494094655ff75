"""A read-only stand-in on loopback for a package index that needs credentials, which stay out here."""

import os
import ssl

import httpx
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route, Router

from limina.action.sandbox.indexes import Index
from limina.action.sandbox.policy import LOOPBACK_NAMES

TIMEOUT_SECONDS = 180


def relay(index: Index, certificates: list[str]) -> Router:
    trust = ssl.create_default_context()
    for path in filter(os.path.isfile, certificates):
        trust.load_verify_locations(path)
    remote = index.url.hostname not in LOOPBACK_NAMES

    async def fetch(request: Request) -> Response:
        if not index.covers(request.scope["path"]):
            return PlainTextResponse("Limina relays only the package index on this server.\n", 403)
        headers = {
            name: request.headers[name] for name in ("accept", "user-agent") if name in request.headers
        }
        if index.authorization:
            headers["authorization"] = index.authorization
        query = request.scope["query_string"]
        url = httpx.URL(index.origin).copy_with(raw_path=request.scope["raw_path"] + (query and b"?" + query))
        # httpx drops the credentials when a redirect leaves the index's origin.
        client = httpx.AsyncClient(
            verify=trust, timeout=TIMEOUT_SECONDS, follow_redirects=True, trust_env=remote
        )
        try:
            answer = await client.send(
                client.build_request(request.method, url, headers=headers), stream=True
            )
            kind = answer.headers.get("content-type", "")
            if "html" not in kind and "json" not in kind:
                closing = BackgroundTask(client.aclose)
                return StreamingResponse(
                    answer.aiter_bytes(), answer.status_code, None, kind or None, closing
                )
            # An index's pages link to its files by their whole address.
            page = (await answer.aread()).replace(
                index.origin.encode(), str(request.base_url).rstrip("/").encode()
            )
            response = Response(page, answer.status_code, media_type=kind)
        except httpx.HTTPError as error:
            response = PlainTextResponse(f"{index.origin} did not answer: {type(error).__name__}\n", 502)
        await client.aclose()
        return response

    return Router([Route("/{path:path}", fetch, methods=["GET"])])
