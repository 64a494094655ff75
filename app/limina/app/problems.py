"""Every failure as one kind of answer: RFC 9457's problem+json."""

import json
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.responses import Response

from limina.core.github import errors
from limina.core.store.branch import TryAgain
from limina.kb.errors import BadInput, LiminaError, Refused, Unknown
from limina.kb.text import shorten

MEDIA_TYPE = "application/problem+json"
_STATUSES: dict[type[LiminaError], int] = {
    BadInput: 422,
    Unknown: 404,
    Refused: 409,
    errors.BadToken: 401,
    errors.Forbidden: 403,
    errors.NoSuchRepository: 404,
    errors.NotFound: 404,
    errors.Rejected: 422,
    errors.RateLimited: 429,
    errors.Unavailable: 503,
    errors.GitHubError: 502,
    errors.Unrecorded: 503,
    TryAgain: 503,
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def as_http(error: LiminaError | HTTPException) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    pause = {"Retry-After": str(round(getattr(error, "seconds", None) or 30))}
    return HTTPException(status, str(error), pause if status in (429, 503) else None)


def invalid(mistakes: Iterable[Mapping[str, Any]]) -> BadInput:
    """The values are not repeated, since one may be a secret."""
    lines = [f"{shorten('.'.join(map(str, each['loc'])), 60)}: {each['msg']}." for each in mistakes]
    return BadInput(" ".join(lines[:10]))


def problem(error: HTTPException) -> Response:
    status = error.status_code
    body = Problem.model_construct(title=HTTPStatus(status).phrase, status=status, detail=error.detail)
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Response(json.dumps(dict(body)), status, {**challenge, **(error.headers or {})}, MEDIA_TYPE)
