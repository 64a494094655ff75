"""The door that GitHub knocks at: check the signature, acknowledge, and leave the work to the backlog."""

import hmac
from collections.abc import Callable

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from limina.app.github_app.events import HEARD, Payload
from limina.app.github_app.metrics import DELIVERIES

WEBHOOK_PATH = "/github/webhook"
# Anyone can make us read this much. The events that we hear are some tens of kilobytes.
MOST_BYTES = 5 * 2**20
_PIECE = 2000
_TOO_LARGE = (413, "oversized", f"A delivery may have {MOST_BYTES // 2**20} MB at most.")


def webhook_router(secret: str, accept: Callable[[str, Payload], bool]) -> APIRouter:
    """`accept` must not block. It returns False if the work cannot be taken on."""
    router, key = APIRouter(), secret.encode()

    async def receive(request: Request) -> Response:
        headers = request.headers
        if not (signature := headers.get("x-hub-signature-256")):
            return _refuse(401, "unsigned", "The delivery has no X-Hub-Signature-256. Set a webhook secret.")
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return _refuse(*_TOO_LARGE)
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MOST_BYTES:
                    return _refuse(*_TOO_LARGE)
        except ClientDisconnect:
            return _refuse(400, "malformed", "The delivery was cut short.")
        if not hmac.compare_digest(signature.encode(), _signature(key, body).encode()):
            return _refuse(401, "wrongly_signed", "The signature does not match the App's webhook secret.")
        if (event := headers.get("x-github-event")) in HEARD:
            try:
                payload = Payload.model_validate_json(body)
            except (ValidationError, KeyError, TypeError):
                return _refuse(400, "malformed", f"This is not the JSON of the event `{event}`.")
            if not accept(event, payload):
                return _refuse(503, "busy", "The App is stopping or has too much to do. A sweep catches up.")
        DELIVERIES.labels("accepted").inc()
        return Response(status_code=202)

    router.add_api_route(WEBHOOK_PATH, receive, methods=["POST"], include_in_schema=False)
    return router


def _signature(key: bytes, body: bytearray) -> str:
    """For 2 KB or more at once Python gives up the interpreter, and would wait behind the syncs for it."""
    mac = hmac.new(key, digestmod="sha256")
    for start in range(0, len(body), _PIECE):
        mac.update(body[start : start + _PIECE])
    return f"sha256={mac.hexdigest()}"


def _refuse(status: int, outcome: str, detail: str) -> Response:
    DELIVERIES.labels(outcome).inc()
    problem = {"title": "The delivery was refused", "status": status, "detail": detail}
    return JSONResponse(problem, status, media_type="application/problem+json")
