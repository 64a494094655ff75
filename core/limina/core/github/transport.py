"""Requests to one repository: one connection pool, conditional reads, and retries where they are safe."""

import json
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from limina.core.github import errors
from limina.core.github.connection import PAGE_SIZE, connect, pages
from limina.core.github.failures import explain, explain_query
from limina.core.github.retrying import Retries

_REMEMBERED_ANSWERS = 256
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)

Query = Mapping[str, str | int | None]


class Transport:
    """Paths are relative to the repository, unless they start with a slash."""

    def __init__(self, api_url: str, name: str, token: str, retries: Retries) -> None:
        self.api_url, self.name, self._retries = api_url, name, retries
        self.remaining: int | None = None
        self._http = connect(
            api_url, {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        )
        self._answers: OrderedDict[str, tuple[str, bytes]] = OrderedDict()
        self._lock = threading.Lock()
        self._repository_seen = False

    def close(self) -> None:
        self._http.close()

    def get(self, doing: str, path: str, query: Query | None = None) -> Any:
        """Read. An answer that has not changed since we last asked is free of the rate limit."""
        key = f"{path}?{query}"
        with self._lock:
            etag, content = self._answers.get(key, (None, b""))
        response = self._send(doing, "GET", path, query=query, etag=etag)
        if response.status_code != 304:
            etag, content = response.headers.get("etag"), response.content
        if etag:
            with self._lock:
                self._answers[key] = etag, content
                self._answers.move_to_end(key)
                if len(self._answers) > _REMEMBERED_ANSWERS:
                    self._answers.popitem(last=False)
        return json.loads(content)

    def get_all(
        self, doing: str, path: str, query: Query | None = None, *, key: str = "", size: int = PAGE_SIZE
    ) -> Iterator[Any]:
        return pages(lambda page: self.get(doing, path, {**(query or {}), **page}), key, size)

    def write(self, doing: str, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """Make a change that does no harm when made twice."""
        response = self._send(doing, method, path, body=body)
        return response.json() if response.content else None

    def create(self, doing: str, path: str, body: Mapping[str, Any], method: str = "POST") -> Any:
        """Make a change at most once; raises Uncertain if its answer is lost."""
        response = self._send(doing, method, path, body=body, repeatable=False)
        return response.json() if response.content else None

    def query(self, doing: str, query: str, **variables: str) -> Any:
        """Read through GraphQL."""
        url = f"{self.api_url.removesuffix('/v3')}/graphql"

        def attempt() -> Any:
            request = {"json": {"query": query, "variables": variables}}
            answer = self._attempt(f"{doing} ({self.name})", "POST", url, request, True).json()
            if problems := answer.get("errors"):
                raise explain_query(problems[0], f"{doing} ({self.name})")
            return answer["data"]

        return self._retries.of(attempt)

    def _send(
        self,
        doing: str,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: Mapping[str, Any] | None = None,
        etag: str | None = None,
        repeatable: bool = True,
    ) -> httpx.Response:
        """Values of None in `query` and `body` are left out."""
        in_repository = not path.startswith("/")
        url = f"/repos/{self.name}/{path}".rstrip("/") if in_repository else path
        request = {
            "params": _given(query or {}),
            "json": None if body is None else _given(body),
            "headers": {"If-None-Match": etag} if etag else {},
        }
        try:
            response = self._retries.of(
                lambda: self._attempt(f"{doing} ({self.name})", method, url, request, repeatable)
            )
        except errors.NotFound:
            if not path:
                raise errors.NoSuchRepository(
                    f"There is no repository {self.name} at {self.api_url}, or the token cannot see it. "
                    "Check the name, and that the token has access to it."
                ) from None
            if in_repository and not self._repository_seen:
                self.get("read the repository", "")
            raise
        self._repository_seen |= in_repository
        return response

    def _attempt(
        self, doing: str, method: str, url: str, request: Mapping[str, Any], repeatable: bool
    ) -> httpx.Response:
        try:
            response = self._http.request(method, url, **request)
        except httpx.RequestError as failure:
            cause = str(failure) or type(failure).__name__
            if not repeatable and not isinstance(failure, _NEVER_SENT):
                raise _uncertain(doing, cause) from None
            raise errors.Unavailable(
                f"Could not {doing}: no answer from {self.api_url} ({cause}). "
                "Check the address and the network."
            ) from None
        if response.headers.get("x-ratelimit-resource") == "core":
            self.remaining = int(response.headers["x-ratelimit-remaining"])
        if response.is_server_error and not repeatable:
            raise _uncertain(doing, f"status {response.status_code}")
        if response.is_error:
            raise explain(response, doing)
        if response.content and "json" not in response.headers.get("content-type", ""):
            raise errors.GitHubError(
                f"Could not {doing}: {self.api_url} does not answer as GitHub's API does. Check the address."
            )
        return response


def _uncertain(doing: str, cause: str) -> errors.Uncertain:
    return errors.Uncertain(
        f"GitHub did not confirm the request to {doing}: {cause}. "
        "It may have gone through; look before you try again."
    )


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
