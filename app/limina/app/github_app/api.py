"""The calls that belong to no one repository: as the App, for a person signing in, or for a new App."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import httpx
import jwt

from limina.app.github_app.credentials import AppCredentials
from limina.core.github.connection import connect, pages
from limina.core.github.errors import BadToken, GitHubError, NotFound, Unavailable
from limina.core.github.failures import explain

# GitHub's user tokens last this long, unless the App's settings make them last for ever.
_USER_TOKEN_SECONDS = 8 * 3600


class Api:
    """It never retries: a person is waiting, or else the backlog tries again."""

    def __init__(self, api_url: str) -> None:
        self._http = connect(api_url, {"Accept": "application/json"})

    def close(self) -> None:
        self._http.close()

    def call(self, doing: str, method: str, path: str, token: str | None = None, **request: Any) -> Any:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            response = self._http.request(method, path, headers=headers, **request)
            if response.is_error:
                raise explain(response, doing)
            return response.json() if response.content else None
        except (httpx.HTTPError, ValueError) as error:  # Its text could quote the token.
            cause = f"no usable answer from {self._http.base_url} ({type(error).__name__})"
            raise Unavailable(f"Could not {doing}: {cause}. Check the address and the network.") from None

    def pages(self, doing: str, path: str, token: str, key: str = "", **query: str) -> Iterator[Any]:
        return pages(lambda page: self.call(doing, "GET", path, token, params={**query, **page}), key)


class AppApi(Api):
    def __init__(self, api_url: str, credentials: AppCredentials) -> None:
        super().__init__(api_url)
        self._credentials, self._key = credentials, credentials.signing_key()

    def jwt(self) -> str:
        now = int(time.time())  # GitHub allows ten minutes, and its clock may differ from ours.
        claims = {"iat": now - 60, "exp": now + 480, "iss": str(self._credentials.id)}
        return jwt.encode(claims, self._key, "RS256")

    def as_app(self, doing: str, method: str, path: str, **request: Any) -> Any:
        try:
            return self.call(doing, method, path, self.jwt(), **request)
        except BadToken:
            raise GitHubError(
                f"Could not {doing}: GitHub does not accept the key of App {self._credentials.id}. "
                "Check the App's id, its private key and this machine's clock."
            ) from None

    @cached_property
    def login(self) -> str:
        """Of the App's bot."""
        return f"{self.as_app('read the App', 'GET', '/app')['slug']}[bot]"

    def exchange_code(self, server_url: str, code: str, redirect_uri: str) -> tuple[str, int]:
        form = self._credentials.model_dump(include={"client_id", "client_secret"})
        form |= {"code": code, "redirect_uri": redirect_uri}
        answer = self.call("sign you in", "POST", f"{server_url}/login/oauth/access_token", data=form)
        if "access_token" not in answer:  # GitHub refuses with status 200
            raise BadToken(f"GitHub refused the sign-in ({answer.get('error')}). Sign in again.")
        return answer["access_token"], int(answer.get("expires_in", _USER_TOKEN_SECONDS))

    def revoke(self, user_token: str) -> None:
        client, secret = self._credentials.client_id, self._credentials.client_secret
        request = {"auth": (client, secret), "json": {"access_token": user_token}}
        with suppress(NotFound):  # It has ended already.
            self.call("sign you out", "DELETE", f"/applications/{client}/token", None, **request)
