"""The pages of the website that an App sends a browser to. Whoever visits them agrees at once."""

import json
import re
import secrets
from urllib.parse import parse_qsl, urlencode

from tests.fake_github.apps import App

PATH = re.compile(r"(?:/organizations/([\w-]+))?/settings/apps/new|/login/oauth/(authorize|access_token)")


def answer(github, method, url, headers, content, credential):
    organization, step = PATH.fullmatch(url.path).groups()
    given = dict(parse_qsl(url.query) + parse_qsl(content.decode()))
    with github.lock:
        if step is None:
            app = App(github, json.loads(given["manifest"]), organization or "alice")
            app.code = secrets.token_hex(20)
            return _redirect(app.manifest["redirect_url"], app.code, given)
        app = next((app for app in github.apps if app.client_id == given.get("client_id")), None)
        if app is None:
            return 404, {}, b"Not Found"
        if step == "access_token":
            return 200, {"Content-Type": "application/json"}, json.dumps(_exchange(app, given)).encode()
        if given["redirect_uri"] not in app.manifest["callback_urls"]:
            return 400, {}, b"The redirect_uri is not associated with this application."
        app.sign_ins[code := secrets.token_hex(10)] = app.visitor, given["redirect_uri"]
        return _redirect(given["redirect_uri"], code, given)


def _exchange(app, given):
    if given.get("client_secret") != app.client_secret:
        return {"error": "incorrect_client_credentials"}
    login, redirect_uri = app.sign_ins.pop(given.get("code"), (None, None))
    if login is None:
        return {"error": "bad_verification_code"}
    if given.get("redirect_uri", redirect_uri) != redirect_uri:
        return {"error": "redirect_uri_mismatch"}
    return {"access_token": app.user_token(login), "expires_in": 28800, "token_type": "bearer", "scope": ""}


def _redirect(url, code, given):
    return 302, {"Location": f"{url}?{urlencode({'code': code, 'state': given.get('state', '')})}"}, b""
