"""Creating the App, and finding its credentials again."""

import html
import re

import httpx
import pytest
from fastapi import FastAPI, Header, HTTPException

from limina.app.github_app import GitHubApp, load_credentials, setup_router
from limina.kb.errors import LiminaError
from tests.app.github_app.served import listening
from tests.fake_github.apps import ACTION


def guard(token: str = Header("")):
    if token != "local":
        raise HTTPException(401)


@pytest.fixture
def environ(github, tmp_path):
    urls = {"GITHUB_API_URL": github.api_url, "GITHUB_SERVER_URL": github.url}
    return urls | {"LIMINA_STATE_DIR": str(tmp_path / "state"), "LIMINA_ACTION": ACTION}


@pytest.fixture
def http(environ):
    application = FastAPI()
    application.include_router(setup_router(environ, "http://127.0.0.1:7433", guard))
    with listening(application) as url, httpx.Client(base_url=url, headers={"token": "local"}) as client:
        yield client


def test_only_the_operator_begins_only_their_flow_finishes_and_then_the_page_is_closed(
    http, environ, tmp_path
):
    assert http.get("/setup", headers={"token": "other"}).status_code == 401
    page = http.get("/setup", params={"url": "https://limina.example/ ", "organization": "@acme"}).text
    target, manifest = (html.unescape(re.search(f'{name}="(.*?)"', page)[1]) for name in ("action", "value"))
    back = httpx.URL(httpx.post(target, data={"manifest": manifest}).headers["location"])

    assert http.get(back.copy_set_param("state", "another")).status_code == 403
    assert http.get(back.copy_set_param("code", "stale")).status_code == 502 and not load_credentials(environ)
    done = httpx.get(back)

    saved = load_credentials(environ)
    assert "/installations/new" in done.text and saved.client_secret not in done.text + repr(saved)
    assert "/organizations/acme/" in target and "https://limina.example/github/webhook" in manifest
    assert [file.stat().st_mode & 0o777 for file in (tmp_path / "state").iterdir()] == [0o600]
    assert http.get("/setup").status_code == http.get(back).status_code == 404


@pytest.mark.parametrize(
    ("query", "variables", "complaint"),
    [
        ({"url": '"><b>limina.example'}, {}, "https://HOST"),
        ({"url": "https://limina.example", "organization": "Acme Inc"}, {}, "organisation"),
        ({}, {"LIMINA_ACTION": "limina"}, "Set LIMINA_ACTION"),
    ],
)
def test_a_mistake_is_named_before_github_creates_anything(http, environ, query, variables, complaint):
    environ |= variables
    answer = http.get("/setup", params=query)
    assert answer.status_code == 400 and "<b>" not in answer.text
    assert complaint in re.search('role="alert">(.*)', answer.text)[1]


@pytest.mark.parametrize("line_break", ["\r\n", "\\n", " "])
def test_a_key_works_however_its_lines_were_pasted(app, line_break):
    given = app.environment() | {"LIMINA_APP_PRIVATE_KEY": f'"{app.pem}"'.replace("\n", line_break)}
    assert load_credentials(given).signing_key().public_key() == app.key.public_key()


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("LIMINA_APP_WEBHOOK_SECRET", " ", "Set LIMINA_APP_WEBHOOK_SECRET"),
        ("LIMINA_APP_ID", "limina", "must be the number"),
        ("LIMINA_APP_PRIVATE_KEY", "key.pem", "whole text of the .pem file"),
    ],
)
def test_wrong_credentials_stop_the_start(app, tmp_path, name, value, complaint):
    environ = app.environment() | {name: value}
    with pytest.raises(LiminaError, match=complaint):
        GitHubApp(load_credentials(environ), environ, tmp_path)
