"""The list of missions, and each mission's report with a box to steer it."""

from functools import cache
from http import HTTPStatus
from importlib.resources import files
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from limina.app.identity.gate import Gate
from limina.app.operations.define import InMission, Name, Number, Owner, Visit, may
from limina.app.operations.listing import Show
from limina.app.operations.missions import list_all_missions
from limina.app.operations.paging import Cursor
from limina.core.github.models import Role
from limina.core.lifecycle import choices
from limina.core.views import facts
from limina.core.views.page import report_page
from limina.kb.state import Status

# A live page is drawn anew after every event.
RECENT_EVENTS, LATEST_NOTES = 30, 50
_POLICY = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
}


@cache
def _environment() -> Environment:
    loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("limina.core.views.page")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"facts": facts, "login": None}
    return environment


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_environment().get_template(template).render(values), status, _POLICY)


def wants_page(request: HTTPConnection) -> bool:
    for_programs = request.scope["path"].startswith(("/v1/", "/mcp"))
    return "text/html" in request.headers.get("accept", "") and not for_programs


def failure_page(request: HTTPConnection, failure: HTTPException) -> Response:
    if failure.status_code == 401 and not request.scope["path"].startswith(("/login", "/metrics")):
        return RedirectResponse(f"/login?{urlencode({'next': request.url.path})}", 303)
    status = failure.status_code
    page = render("failure.html", status, title=HTTPStatus(status).phrase, detail=failure.detail)
    page.headers.update(failure.headers or {})
    return page


def router(gate: Gate, *, is_local: bool) -> APIRouter:
    routes = APIRouter()

    @routes.get("/")
    def missions(
        request: Request, show: Show = "current", cursor: Annotated[Cursor, Query()] = ""
    ) -> Response:
        caller = gate.caller(request)
        found = list_all_missions(Visit(gate.directory, caller), show, cursor)
        return render("missions.html", login=caller.login, is_local=is_local, show=show, **found)

    @routes.get("/missions/{owner}/{name}/{mission}")
    def mission(request: Request, owner: Owner, name: Name, mission: Number) -> Response:
        caller = gate.caller(request)
        at = InMission(gate.directory.open(caller, f"{owner}/{name}"), caller, mission)
        kb, role = at.kb, at.project.role
        # All but the page's own markup is escaped, so these tags can only be its own.
        report = report_page(kb, LATEST_NOTES).partition("<main>")[2].rpartition("</main>")[0]
        return render(
            "mission.html",
            login=caller.login,
            project=at.project,
            kb=kb,
            report=Markup(report),
            events=list(kb.events(kb.state.seq - RECENT_EVENTS))[::-1],
            may_write=may(role, Role.EDITOR),
            is_over=kb.state.status in (Status.COMPLETE, Status.ARCHIVED),
            moves=[move for move in choices(kb.state.status) if move != "archive" or may(role, Role.OWNER)],
        )

    @routes.get("/static/{script}")
    def static(script: Literal["mission.js"]) -> Response:
        return Response((files(__package__) / "static" / script).read_bytes(), media_type="text/javascript")

    return routes
