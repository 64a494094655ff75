"""What every request to GitHub has in common: its headers, its redirects and its pages."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from http import HTTPStatus
from itertools import count
from typing import Any

import httpx

from limina.core.github.errors import GitHubError

API_VERSION = "2022-11-28"  # the one that Enterprise Server speaks too
PAGE_SIZE = 100
_TIMEOUT = httpx.Timeout(30, connect=10)

# Loading them takes longer than most requests, and the App opens a session for each sync.
_trusted_authorities = cache(httpx.create_ssl_context)


def connect(api_url: str, headers: Mapping[str, str]) -> httpx.Client:
    return httpx.Client(
        base_url=api_url,
        headers={"User-Agent": "limina", "X-GitHub-Api-Version": API_VERSION, **headers},
        timeout=_TIMEOUT,
        verify=_trusted_authorities(),
        follow_redirects=True,  # A renamed repository answers with them.
        event_hooks={"response": [_check_redirect]},
    )


def pages(read: Callable[[dict[str, int]], Any], key: str = "", size: int = PAGE_SIZE) -> Iterator[Any]:
    """The items of a list, which is each answer itself or its member `key`. Pages are read as needed."""
    for page in count(1):
        answer = read({"per_page": size, "page": page})
        yield from (found := answer[key] if key else answer)
        # Not the Link header: a full page stays "not modified" when a next one appears.
        if len(found) < size:
            return


def _check_redirect(response: httpx.Response) -> None:
    if not response.has_redirect_location:
        return
    here, there = response.url, response.url.join(response.headers["location"])
    # httpx would keep the token from another host, but not a secret in the body.
    if there.netloc != here.netloc or there.scheme not in (here.scheme, "https"):
        raise GitHubError(
            f"{here.netloc.decode()} redirects to {there.scheme}://{there.netloc.decode()}, "
            "and Limina follows no redirect to another server. Check the address."
        )
    # GitHub asks for the same request again. httpx would turn a write into a read, which seems to succeed.
    if response.status_code in (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.FOUND):
        response.status_code = HTTPStatus.TEMPORARY_REDIRECT
