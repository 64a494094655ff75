"""The proxy's HTTP side: check the caller and the request, ask the budget, then pass it on."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Router
from starlette.types import Message, Receive, Scope, Send

from limina.action.credentials import ANTHROPIC, OPENAI, Credentials
from limina.action.engines.protocol import Endpoint
from limina.action.model_proxy.calls import LARGEST_REQUEST, Call, Rejected, find_route, read_call
from limina.action.model_proxy.counting import Tally
from limina.action.model_proxy.ledger import Ledger, Meter
from limina.action.model_proxy.pricing import Tariff, load_price_list
from limina.action.model_proxy.relay import Relay
from limina.action.model_proxy.upstream import Upstream, new_client
from limina.action.serving import serve
from limina.core.redaction import Redactor
from limina.kb.errors import LiminaError, Refused
from limina.kb.settings import Price

REQUESTS_AT_ONCE = 64


@dataclass(frozen=True)
class ModelProxy:
    """`refusals` grows by the budget's reason whenever that turns a request away."""

    endpoint: Endpoint
    refusals: Sequence[str]

    def evaluator_env(self, names: Iterable[str], url: str) -> dict[str, str]:
        """What stands in for the provider keys among a mission's `secrets`. `url` leads to the proxy."""
        wanted, token, url = set(names), self.endpoint.token, url.rstrip("/")
        env: dict[str, str] = {}
        if named := wanted.intersection(ANTHROPIC.key_variables):
            env |= dict.fromkeys(sorted({*named, "ANTHROPIC_API_KEY"}), token)
            env["ANTHROPIC_BASE_URL"] = f"{url}/anthropic"
        if named := wanted.intersection(OPENAI.key_variables):
            env |= dict.fromkeys(sorted({*named, "OPENAI_API_KEY"}), token)
            env |= dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/openai/v1")
        return env


@contextmanager
def open_model_proxy(
    credentials: Credentials,
    socket: Path,
    meter: Meter,
    price: Price | None,
    redactor: Redactor,
    *,
    offline_socket: Path | None = None,
) -> Iterator[ModelProxy]:
    """Leaving settles the requests that are still open. `redactor` learns the credentials and the token.

    At `offline_socket` web search is refused. A second token would not do: the agent can hand its own on.
    """
    token = secrets.token_hex(24)
    for secret in (token, *credentials.secret_values):
        redactor.add(secret)
    with closing(Ledger(meter)) as ledger, ExitStack() as servers:
        for path in filter(None, (socket, offline_socket)):
            handler = _Handler(token, credentials, ledger, price, redactor, offline=path == offline_socket)
            app = Router(default=handler, lifespan=handler.lifespan, redirect_slashes=False)
            servers.enter_context(serve(app, path))
        yield ModelProxy(Endpoint(socket, token), ledger.refusals)


class _Handler:
    def __init__(
        self,
        token: str,
        credentials: Credentials,
        ledger: Ledger,
        price: Price | None,
        redactor: Redactor,
        *,
        offline: bool,
    ) -> None:
        self._token, self._credentials, self._ledger = token, credentials, ledger
        self._price, self._redactor, self._offline = price, redactor, offline
        self._client = new_client()
        self._slots = asyncio.Semaphore(REQUESTS_AT_ONCE)
        # A thread for every slot, so that requests waiting for the meter cannot keep others from settling.
        self._threads = ThreadPoolExecutor(REQUESTS_AT_ONCE, "model-proxy")

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        if self._price is None and self._credentials.default_engine():
            self._threads.submit(load_price_list)
        async with self._client:
            yield
        self._threads.shutdown(wait=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun = False

        async def watched_send(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            async with self._slots:
                return await self._handle(Request(scope, receive), watched_send)
        except ClientDisconnect:
            return None
        except Rejected as rejected:
            problem = rejected
        except httpx.HTTPError as error:
            problem = Rejected(502, f"The request to the model's provider failed: {error!r}", "api_error")
        except LiminaError as error:
            problem = Rejected(503, str(error), "api_error")
        # A reply that has begun is left unfinished, which closes the connection: it must not look whole.
        return None if begun else await self._error(scope["path"], problem)(scope, receive, send)

    async def _handle(self, request: Request, send: Send) -> None:
        self._check_token(request)
        route = find_route(request.method, request.scope["path"])
        try:
            credential = self._credentials.for_provider(route.provider)
        except Refused as refusal:
            raise Rejected(401, str(refusal), "authentication_error") from None
        in_thread = asyncio.get_running_loop().run_in_executor
        call = await in_thread(self._threads, read_call, route, await _content(request))
        if self._offline and (call.searches or call.lookups):
            raise Rejected(
                400, "A command that sees hidden files has no network, so it cannot search the web."
            )
        upstream = Upstream(self._client, credential, self._redactor)
        await upstream.sign(call)
        tariff = Tariff(route.provider.name, upstream.url, self._price)
        charge = await in_thread(self._threads, self._ledger.admit, call, tariff) if route.metered else None

        async def settle() -> None:
            if charge:
                await in_thread(self._threads, charge.settle)

        relay = Relay(upstream, charge.tally if charge else Tally(call), self._redactor, settle, send)
        try:
            if await request.is_disconnected():
                return
            if charge:
                charge.sent()
            exchange = _exchange(call, request, relay)
            # Hanging up stops a stream's cost. Any other reply may be billed in full, so we wait for it.
            await (_until_hang_up(exchange, request.receive) if call.stream else exchange)
        finally:
            await settle()

    def _check_token(self, request: Request) -> None:
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        shown = (request.headers.get("x-api-key", ""), bearer)
        if not any(secrets.compare_digest(token.encode(), self._token.encode()) for token in shown):
            raise Rejected(401, "Limina's model proxy needs this run's token.", "authentication_error")

    def _error(self, path: str, problem: Rejected) -> JSONResponse:
        error = {"type": problem.kind, "message": self._redactor.text(str(problem))}
        anthropic = {"type": "error", "error": error}
        openai = {"error": error | {"param": None, "code": problem.kind}}
        headers = {"x-should-retry": "true" if problem.status >= 500 else "false"}
        return JSONResponse(anthropic if path.startswith("/anthropic") else openai, problem.status, headers)


async def _content(request: Request) -> bytes:
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > LARGEST_REQUEST:
            raise Rejected(413, f"A request may hold {LARGEST_REQUEST >> 20} MB.", "request_too_large")
    return bytes(content)


async def _exchange(call: Call, request: Request, relay: Relay) -> None:
    try:
        reply = await relay.upstream.send(call, request.headers, request.query_params)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, Rejected, LiminaError):
        relay.tally.free = True  # it never arrived, or its login was turned down
        raise
    async with aclosing(reply):
        await relay.deliver(reply)


async def _until_hang_up(exchange: Coroutine[None, None, None], receive: Receive) -> None:
    work, hang_up = asyncio.ensure_future(exchange), asyncio.ensure_future(receive())
    try:
        await asyncio.wait((work, hang_up), return_when=asyncio.FIRST_COMPLETED)
    finally:
        work.cancel()
        hang_up.cancel()
    await asyncio.wait((work,))
    if not work.cancelled():
        work.result()
