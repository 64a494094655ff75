"""The manifest flow: one form that creates the App on GitHub, and saves its credentials here."""

import json
import re
import secrets
import tempfile
from collections.abc import Callable, Mapping
from contextlib import closing
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2
from cachetools import TTLCache
from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from limina.app.github_app.api import Api
from limina.app.github_app.credentials import (
    AppCredentials,
    credentials_file,
    github_urls,
    load_credentials,
    save_credentials,
)
from limina.app.github_app.events import SUBSCRIBED
from limina.app.github_app.installations import Purpose
from limina.app.github_app.set_up import action_pin
from limina.app.github_app.webhooks import WEBHOOK_PATH
from limina.kb.errors import BadInput, LiminaError

SIGN_IN_PATH = "/auth/callback"
# A person's token holds only what the App may do too, and owners set secrets through the API.
PERMISSIONS = {name: "write" for purpose in Purpose for name in purpose.value} | {
    "secrets": "write",
    "metadata": "read",
}
_FLOW_SECONDS = 3600  # GitHub's own limit


def manifest(public_url: str, here: str) -> dict[str, Any]:
    """`here` is where the browser reaches this server, which need not be public yet."""
    return {
        "name": f"Limina {secrets.token_hex(2)}",  # It must be unique on GitHub, whose form can change it.
        "description": "Autonomous research on this repository: the agent proposes, the referee measures.",
        "url": public_url,
        "hook_attributes": {"url": f"{public_url}{WEBHOOK_PATH}"},
        "redirect_url": f"{here}/setup/done",
        "callback_urls": [f"{public_url}{SIGN_IN_PATH}"],
        "public": False,
        "default_permissions": PERMISSIONS,
        "default_events": SUBSCRIBED,
    }


def setup_router(environ: Mapping[str, str], public_url: str, guard: Callable[..., Any]) -> APIRouter:
    """`guard` demands the local token. The way back from GitHub, another site, has its `state` instead."""
    api_url, server_url = github_urls(environ)
    states: TTLCache[str, str] = TTLCache(64, _FLOW_SECONDS)
    template = jinja2.Template((files(__package__) / "setup.html").read_text("utf-8"), autoescape=True)

    def page(step: str, status: int = 200, /, **values: object) -> HTMLResponse:
        policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
        headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store"}
        return HTMLResponse(template.render(step=step, **values), status, headers)

    def still_open() -> None:
        if load_credentials(environ):
            raise HTTPException(404, "The App is set up, so this page is closed.")

    router = APIRouter(dependencies=[Depends(still_open)], include_in_schema=False)

    @router.get("/setup", dependencies=[Depends(guard)])
    async def begin(request: Request, url: str | None = None, organization: str = "") -> HTMLResponse:
        given = {"url": (url or public_url).strip().rstrip("/"), "organization": organization.strip(" @")}
        try:
            action_pin(environ)
            _check_storage(environ)
            if url is None:
                return page("ask", **given)
            _check(**given)
        except LiminaError as error:
            return page("ask", 400, problem=error, **given)
        states[state := secrets.token_urlsafe(32)] = given["url"]
        owner = f"/organizations/{given['organization']}" if given["organization"] else ""
        described = manifest(given["url"], str(request.base_url).rstrip("/"))
        target = f"{server_url}{owner}/settings/apps/new?state={state}"
        return page("confirm", target=target, manifest=described, text=json.dumps(described), **given)

    @router.get("/setup/done")
    async def finish(code: str = "", state: str = "") -> HTMLResponse:
        if (url := states.get(state)) is None:
            return page("failed", 403, problem="This set-up did not begin here, or began over an hour ago.")
        try:
            created = await run_in_threadpool(_convert, api_url, code, environ)
        except (LiminaError, OSError) as error:
            return page("failed", 502, problem=error)
        return page("done", app=created, url=url, file=credentials_file(environ))

    return router


def _convert(api_url: str, code: str, environ: Mapping[str, str]) -> dict[str, str]:
    with closing(Api(api_url)) as api:
        path = f"/app-manifests/{quote(code, safe='') or '-'}/conversions"
        created = api.call("fetch the new App's credentials", "POST", path)
    save_credentials(AppCredentials.model_validate(created | {"private_key": created["pem"]}), environ)
    return {key: created[key] for key in ("name", "html_url")}


def _check_storage(environ: Mapping[str, str]) -> None:
    """GitHub gives the credentials only once, so this is found out first."""
    folder = credentials_file(environ).parent
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise LiminaError(
            f"Credentials cannot be saved in {folder}: {error.strerror}. Set LIMINA_STATE_DIR."
        ) from error


def _check(url: str, organization: str) -> None:
    if not re.fullmatch(r"https?://[\w.-]+(:\d{1,5})?", url, re.ASCII):
        raise BadInput("Write the address as https://HOST or https://HOST:PORT, with no path.")
    if not re.fullmatch(r"[\w-]{0,100}", organization, re.ASCII):
        raise BadInput("Write the organisation's name as it stands in its address on GitHub.")
