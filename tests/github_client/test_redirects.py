"""A renamed repository redirects. Nothing is lost on the way, and nothing goes to another server."""

import httpx
import pytest

from limina.core.github.connection import connect
from limina.core.github.errors import GitHubError


def redirected(monkeypatch, status, location):
    """A client of a server that has moved `/old` to `location`, and the requests that got there."""
    arrived = []

    def answer(_, request):
        if request.url.path == "/old":
            return httpx.Response(status, headers={"Location": location})
        arrived.append((request.method, request.read(), request.headers.get("authorization")))
        return httpx.Response(200)

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", answer)
    return connect("https://github.example", {"Authorization": "Bearer token"}), arrived


@pytest.mark.parametrize("status", [301, 302, 307])
@pytest.mark.parametrize("method", ["POST", "PATCH", "DELETE"])
def test_a_write_is_repeated_whole(monkeypatch, status, method):
    client, arrived = redirected(monkeypatch, status, "/new")
    client.request(method, "/old", content=b"body")
    assert arrived == [(method, b"body", "Bearer token")]


@pytest.mark.parametrize(
    "server", ["https://other.example", "https://github.example:8443", "http://github.example"]
)
def test_a_secret_in_the_body_goes_to_no_other_server(monkeypatch, server):
    client, arrived = redirected(monkeypatch, 307, f"{server}/new?code=hush")
    with pytest.raises(GitHubError, match=f"redirects to {server}, and"):
        client.post("/old", data={"client_secret": "hush"})
    assert arrived == []
