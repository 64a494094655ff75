"""The HTTP proxy through which confined code reaches the hosts that its policy allows.

It serves listeners that each command's sandbox hands over, and h11 does the parsing. No proxy library
fits: proxy.py starts processes and listeners of its own, and tiny-proxy connects by name, so the
address could not be checked.
"""

import asyncio
import socket
import threading
from asyncio import StreamReader, StreamWriter
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import h11

from limina.action.sandbox.gateway import CHUNK_BYTES, pour, splice
from limina.action.sandbox.policy import LOOPBACK_NAMES, Policy, Target, allow_line

MOST_BLOCKED = 50
CONNECT_SECONDS = 30
HOP_HEADERS = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")

Streams = tuple[StreamReader, StreamWriter]


class Denied(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = status, reason


class Proxy:
    """`upstreams` is the machine's own proxy for each scheme, and under `no` the hosts that bypass it."""

    def __init__(self, policy: Policy, upstreams: Mapping[str, str], *, mission_hosts: Sequence[str]) -> None:
        self._policy, self._upstreams, self._mission_hosts = policy, upstreams, mission_hosts
        self._blocked: dict[str, None] = {}
        self._noting = threading.Lock()

    def take_blocked_hosts(self) -> tuple[str, ...]:
        with self._noting:
            blocked, self._blocked = tuple(self._blocked), {}
        return blocked

    async def handle(self, reader: StreamReader, writer: StreamWriter) -> None:
        client = h11.Connection(h11.SERVER)
        try:
            request = await _next_event(client, reader)
            if isinstance(request, h11.Request):
                await self._serve(request, client, (reader, writer))
        except (h11.ProtocolError, ValueError):
            _answer(writer, 400, "Limina's proxy takes CONNECT, or a request for a whole http:// URL")
        except Denied as denial:
            _answer(writer, denial.status, denial.reason)

    async def _serve(self, request: h11.Request, client: h11.Connection, near: Streams) -> None:
        tunnel = request.method == b"CONNECT"
        url = urlsplit(("https://" if tunnel else "") + request.target.decode())
        if not tunnel and url.scheme != "http":
            raise ValueError(url.scheme)
        target = Target.of(url.hostname or "", url.port or (443 if tunnel else 80))
        upstream = self._upstream(url.scheme, target)
        far = await self._connect(target, upstream)
        with closing(far[1]):
            if tunnel:
                early = await _ask_for_tunnel(upstream, target, far) if upstream else b""
                near[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n" + early)
                far[1].write(client.trailing_data[0])
                await splice(near, far)
            else:
                await _relay(_onward(request, url, target, upstream), client, near, far)

    def _upstream(self, scheme: str, target: Target) -> SplitResult | None:
        url = self._upstreams.get(scheme) or self._upstreams.get("all")
        if (
            not url
            or target.host in LOOPBACK_NAMES
            or proxy_bypass_environment(target.authority, self._upstreams)
        ):
            return None
        return urlsplit(url if "://" in url else f"http://{url}")

    async def _connect(self, target: Target, upstream: SplitResult | None) -> Streams:
        if not (grounds := self._policy.grounds(target)):
            raise self._block(target)
        # Behind a proxy, outside names often do not resolve here, and a named host needs no check.
        addresses = [] if upstream and grounds == "named" else await _resolve(target)
        if not all(self._policy.admits(target, address) for address in addresses):
            raise self._block(target)
        # Connecting to the address that was checked leaves DNS no second chance to answer differently.
        routes = [(address, target.port, False) for address in addresses]
        if upstream:
            if upstream.scheme not in ("http", "https"):
                raise Denied(502, "Limina can only use a machine's own proxy if it is an HTTP proxy")
            secure = upstream.scheme == "https"
            routes = [(upstream.hostname or "", upstream.port or (443 if secure else 80), secure)]
        for host, port, secure in routes:
            with suppress(OSError):
                return await asyncio.wait_for(
                    asyncio.open_connection(host, port, ssl=secure), CONNECT_SECONDS
                )
        through = " through the machine's proxy" if upstream else ""
        raise Denied(502, f"{target} is allowed, but could not be reached{through}")

    def _block(self, target: Target) -> Denied:
        with self._noting:
            if len(self._blocked) < MOST_BLOCKED:
                self._blocked[str(target)] = None
        line = allow_line([*self._mission_hosts, str(target)])
        return Denied(
            403, f"Limina blocked {target}. A person can allow it in the mission's settings: {line}"
        )


async def _resolve(target: Target) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(*target, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []
    return [str(address[0]) for *_, address in found]


async def _next_event(connection: h11.Connection, reader: StreamReader) -> object:
    while (event := connection.next_event()) is h11.NEED_DATA:
        connection.receive_data(await reader.read(CHUNK_BYTES))
    return event


def _answer(writer: StreamWriter, status: int, reason: str) -> None:
    # When a tunnel is refused, clients show the status line and drop the body.
    body = f"{reason}\n".encode()
    headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body))), ("Connection", "close")]
    response = h11.Response(status_code=status, reason=reason.encode(), headers=headers)
    writer.write(h11.Connection(h11.SERVER).send(response) + body)


def _credentials(upstream: SplitResult | None) -> list[tuple[bytes, bytes]]:
    if not upstream or not upstream.username:
        return []
    pair = unquote(f"{upstream.username}:{upstream.password or ''}")
    return [(b"Proxy-Authorization", b"Basic " + b64encode(pair.encode()))]


async def _ask_for_tunnel(upstream: SplitResult, target: Target, far: Streams) -> bytes:
    """Returns what the host has already sent through it."""
    talk = h11.Connection(h11.CLIENT)
    headers = [(b"Host", target.authority.encode()), *_credentials(upstream)]
    far[1].write(talk.send(h11.Request(method="CONNECT", target=target.authority, headers=headers)))
    with suppress(h11.ProtocolError):
        response = await _next_event(talk, far[0])
        if isinstance(response, h11.Response) and response.status_code == 200:
            return talk.trailing_data[0]
    raise Denied(502, f"{target} is allowed, but the machine's own proxy refused it")


def _onward(
    request: h11.Request, url: SplitResult, target: Target, upstream: SplitResult | None
) -> h11.Request:
    host = target.authority.removesuffix(":80")
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    kept = [header for header in request.headers.raw_items() if header[0].lower() not in HOP_HEADERS]
    return h11.Request(
        method=request.method,
        target=f"http://{host}{path}" if upstream else path,
        headers=[(b"Host", host.encode()), *kept, (b"Connection", b"close"), *_credentials(upstream)],
    )


async def _relay(request: h11.Request, client: h11.Connection, near: Streams, far: Streams) -> None:
    """Pass on exactly one request: a second on the same connection would not have been checked."""

    async def upload() -> None:
        server = h11.Connection(h11.CLIENT)
        far[1].write(server.send(request))
        with suppress(OSError, h11.ProtocolError):
            while isinstance(event := await _next_event(client, near[0]), h11.Data):
                far[1].write(server.send(event))
                await far[1].drain()
            far[1].write(server.send(h11.EndOfMessage()))
            return
        far[1].close()

    uploading = asyncio.create_task(upload())
    try:
        await pour(far[0], near[1])
    finally:
        uploading.cancel()
