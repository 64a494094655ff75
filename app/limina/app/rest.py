"""The operations as REST routes under /v1."""

import inspect
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Header, Path, Query, Request, Response
from fastapi.security import HTTPBearer

from limina.app.identity.gate import Gate
from limina.app.operations.define import KEY, Download, Endpoint, Visit
from limina.app.problems import MEDIA_TYPE, Problem

PREFIX = "/v1"
_FAILURES = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The caller's role is too low.",
    404: "There is no such thing, or the caller may not read its repository.",
    409: "The mission's state does not allow it.",
    413: "The body is too large.",
    422: "An argument is wrong.",
    429: "Too many failed sign-ins, or GitHub's rate limit.",
    502: "GitHub did not confirm it. Send it again with the same Idempotency-Key.",
    503: "GitHub cannot be reached. Send it again with the same Idempotency-Key.",
}
_BEARER = HTTPBearer(auto_error=False, description="Your GitHub token, or the local server's.")
# A report is shown from this origin, so its browser must not take it for one of our pages.
_INERT = {"Content-Security-Policy": "sandbox"}


def rest_router(endpoints: list[Endpoint], gate: Gate) -> APIRouter:
    def visit(request: Request) -> Visit:
        return Visit(gate.directory, gate.caller(request))

    schema = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    failures: dict[int | str, Any] = {
        code: {"description": why, "content": schema} for code, why in _FAILURES.items()
    }
    router = APIRouter(prefix=PREFIX, dependencies=[Depends(_BEARER)], responses=failures)
    for endpoint in endpoints:
        _add(router, endpoint, Annotated[Visit, Depends(visit)])
    return router


def describe_problems(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        described = generate()
        described["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return described

    app.openapi = openapi  # type: ignore[method-assign]


def _add(router: APIRouter, endpoint: Endpoint, visitor: Any) -> None:
    def handle(visit: Visit, body: Any = None, idempotency_key: str | None = None, **given: Any) -> Any:
        answer = endpoint.run(visit, given | dict(body or ()), idempotency_key)
        if not isinstance(answer, Download):
            return answer
        saved = {"Content-Disposition": f'attachment; filename="{answer.name}"'}
        return Response(answer.content, media_type=answer.media_type, headers=saved | _INERT)

    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
        for name, kind, default in [("visit", visitor, inspect.Parameter.empty), *_parameters(endpoint)]
    ]
    handle.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    answers: dict[str, Any] = {"response_model": endpoint.returns}
    if isinstance(endpoint.returns, str):
        answers = {"response_class": Response, "responses": {200: {"content": {endpoint.returns: {}}}}}
    router.add_api_route(
        endpoint.path,
        handle,
        methods=[endpoint.method],
        name=endpoint.name,
        operation_id=endpoint.name,
        description=endpoint.description,
        tags=[endpoint.tag],
        status_code=endpoint.status,
        **answers,
    )


def _parameters(endpoint: Endpoint) -> Iterator[tuple[str, Any, Any]]:
    rest = {name: field for name, field in endpoint.fields.items() if name not in endpoint.in_path}
    for name in endpoint.in_path:
        yield name, Annotated[endpoint.fields[name][0], Path()], inspect.Parameter.empty
    if endpoint.takes_key:
        header = Header(alias="Idempotency-Key", pattern=KEY["pattern"], description=KEY["description"])
        yield "idempotency_key", Annotated[str | None, header], None
    if endpoint.method == "GET":
        for name, (kind, default) in rest.items():
            yield name, Annotated[kind, Query()], inspect.Parameter.empty if default is ... else default
    elif rest:
        yield "body", Annotated[endpoint.model(rest), Body()], inspect.Parameter.empty
