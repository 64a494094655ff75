"""Getting a session: with GitHub for the App, and with the token or the printed link locally."""

import hmac
import re
import secrets
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from limina.app.dashboard.pages import render
from limina.app.identity.gate import Gate
from limina.app.identity.sealing import Seal
from limina.app.settings import Settings
from limina.core.github.errors import BadToken

if TYPE_CHECKING:
    from limina.app.github_app import GitHubApp

LINK_SECONDS, STATE_SECONDS = 3600, 600
LOCAL_SESSION_SECONDS, GITHUB_SESSION_SECONDS = 7 * 24 * 3600, 8 * 3600


def sign_in_link(settings: Settings) -> str:
    """It does not hold the token, since terminals and containers' logs keep what is printed."""
    return f"{settings.url}/login/link?key={Seal(settings.token, 'link').close(LINK_SECONDS)}"


def _own_page(path: str) -> str:
    return path if re.fullmatch(r"(/[\w.-]+)+", path, re.ASCII) else "/"


def router(gate: Gate, github: "GitHubApp | None") -> APIRouter:
    routes = _with_github(gate, github) if github else _with_token(gate)

    @routes.get("/login")
    def login(next: str = "/") -> Response:
        return _login_page(gate, github is None, next)

    @routes.post("/logout")
    def logout(request: Request) -> Response:
        gate.require_own_page(request)
        response = RedirectResponse("/login", 303)
        gate.end_session(request, response)
        return response

    return routes


def _login_page(gate: Gate, is_local: bool, page: str, failure: str | None = None) -> Response:
    values = {"url": gate.settings.url, "is_local": is_local, "next": _own_page(page), "failure": failure}
    return render("login.html", 401 if failure else 200, **values)


def _enter(gate: Gate, token: str, seconds: int, page: str) -> Response:
    response = RedirectResponse(_own_page(page), 303)
    gate.start_session(response, token, seconds)
    return response


def _with_token(gate: Gate) -> APIRouter:
    routes = APIRouter()

    def refuse(why: str, page: str) -> Response:
        return _login_page(gate, True, page, why)

    @routes.get("/login/link")
    def by_link(key: str = "") -> Response:
        if gate.seal("link").open(key) is None:
            return refuse(
                "That link has expired. Use the token, or start the server again for a new link.", "/"
            )
        return _enter(gate, gate.settings.token, LOCAL_SESSION_SECONDS, "/")

    @routes.post("/login")
    def by_token(
        request: Request, token: Annotated[str, Form()], next: Annotated[str, Form()] = "/"
    ) -> Response:
        gate.require_own_page(request)
        try:
            caller = gate.sign_in(request, token.strip())
        except BadToken:
            return refuse("That is not this server's token.", next)
        return _enter(gate, caller.token, LOCAL_SESSION_SECONDS, next)

    return routes


def _with_github(gate: Gate, github: "GitHubApp") -> APIRouter:
    routes, states = APIRouter(), gate.seal("sign-in")
    callback = f"{gate.settings.url}/auth/callback"

    @routes.get("/login/github")
    def leave(next: str = "/") -> Response:
        state = secrets.token_urlsafe(24)
        response = RedirectResponse(github.authorize_url(callback, state), 303)
        sealed = states.close(STATE_SECONDS, state=state, page=_own_page(next))
        gate.set_cookie(response, "sign-in", sealed, STATE_SECONDS)
        return response

    @routes.get("/auth/callback")
    def come_back(request: Request, code: str = "", state: str = "") -> Response:
        begun = states.open(gate.cookie(request, "sign-in"))
        try:
            if not begun or not code or not hmac.compare_digest(begun["state"].encode(), state.encode()):
                raise BadToken("That sign-in was cancelled, took too long, or was not begun here. Try again.")
            token, seconds = gate.throttled(request, lambda: github.exchange_code(code, callback))
        except BadToken as error:
            return _login_page(gate, False, "/", str(error))
        response = _enter(gate, token, int(min(seconds, GITHUB_SESSION_SECONDS)), begun["page"])
        gate.set_cookie(response, "sign-in", "", 0)
        return response

    return routes
