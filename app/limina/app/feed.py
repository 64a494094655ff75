"""The live feed: a mission's events over a WebSocket, from any point in its past."""

import secrets
import threading
from contextlib import suppress
from itertools import islice
from typing import Annotated

import anyio
from cachetools import TTLCache
from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from limina.app.identity.gate import Gate
from limina.app.operations.define import Api, InMission, Name, Number, Owner
from limina.app.operations.records import Since
from limina.app.problems import as_http, problem
from limina.core.github.errors import BadToken, RateLimited
from limina.core.github.models import Role
from limina.core.queries import Json
from limina.kb.errors import LiminaError
from limina.kb.state import Event

PROTOCOL, TICKET = "limina.v1", "limina.ticket."
TICKET_SECONDS, LONGEST_SECONDS = 30, 3600
MAX_FEEDS, MAX_FEEDS_EACH, MAX_TICKETS = 200, 20, 100_000
LOCAL_POLL, GITHUB_POLL = 0.25, 2.0
BATCH = 500
PATH = "/v1/projects/{owner}/{name}/missions/{mission}/feed"


class Ticket(BaseModel):
    url: str = Field(description="Add `?since=SEQ` to begin after that event.")
    protocols: list[str] = Field(description="Give these as the WebSocket's subprotocols.")
    expires_in: int


class Feed:
    """A ticket is sealed, so any replica takes it. Each remembers those that were used on it."""

    def __init__(self, gate: Gate) -> None:
        self._gate, self._seal, self._lock = gate, gate.seal("ticket"), threading.Lock()
        self._used: TTLCache[str, bool] = TTLCache(MAX_TICKETS, 2 * TICKET_SECONDS)
        self._listeners: list[str] = []
        self.api, self.router = Api("Live feed"), APIRouter()
        self.router.add_api_websocket_route(PATH, self.follow)

        @self.api("POST /tickets", Ticket, Role.VIEWER, status=201, keyed=False)
        def create_ticket(at: InMission) -> Json:
            """Get a ticket that opens the mission's WebSocket once."""
            owner, name = at.project.name.split("/")
            path = PATH.format(owner=owner, name=name, mission=at.number)
            values = {"token": at.caller.token, "path": path.lower(), "nonce": secrets.token_hex(12)}
            return {
                "url": f"ws{gate.settings.url.removeprefix('http')}{path}",
                "protocols": [PROTOCOL, TICKET + self._seal.close(TICKET_SECONDS, **values)],
                "expires_in": TICKET_SECONDS,
            }

    async def follow(
        self,
        socket: WebSocket,
        owner: Owner,
        name: Name,
        mission: Number,
        since: Annotated[Since, Query()] = 0,
    ) -> None:
        try:
            at = await run_in_threadpool(self._admit, socket, f"{owner}/{name}", mission)
            login = at.caller.login
            if len(self._listeners) >= MAX_FEEDS or self._listeners.count(login) >= MAX_FEEDS_EACH:
                raise HTTPException(429, "Too many feeds are open. Close one.")
        except (LiminaError, HTTPException) as error:
            return await socket.send_denial_response(problem(as_http(error)))
        self._listeners.append(login)
        try:
            await socket.accept(PROTOCOL)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_send, socket, at, since)
                while (await socket.receive())["type"] != "websocket.disconnect":
                    pass
                tasks.cancel_scope.cancel()
        finally:
            self._listeners.remove(login)

    def _admit(self, socket: WebSocket, project: str, mission: int) -> InMission:
        offered = socket.scope["subprotocols"]
        ticket = self._seal.open(
            next((each[len(TICKET) :] for each in offered if each.startswith(TICKET)), "")
        )
        with self._lock:
            valid = ticket and PROTOCOL in offered and ticket["path"] == socket.scope["path"].lower()
            if not ticket or not valid or ticket["nonce"] in self._used:
                raise BadToken("Offer the `protocols` of a fresh ticket for this mission: POST …/tickets.")
            if len(self._used) >= MAX_TICKETS:  # forgetting one would let it be used again
                raise RateLimited("Too many feeds were opened just now.", TICKET_SECONDS)
            self._used[ticket["nonce"]] = True
        caller = self._gate.directory.identify(ticket["token"])
        return InMission(self._gate.directory.open(caller, project), caller, mission)


async def _send(socket: WebSocket, at: InMission, since: int) -> None:
    def news() -> list[Event]:
        at.project.refresh(at.store)
        return list(islice(at.kb.events(since), BATCH))

    code, reason = 1000, "The hour is up. Connect again with a new ticket."
    # RuntimeError is Starlette's word for a socket that the other side has just closed.
    with suppress(WebSocketDisconnect, RuntimeError):
        try:
            with anyio.move_on_after(LONGEST_SECONDS):
                while True:
                    for event in (events := await run_in_threadpool(news)):
                        await socket.send_text(event.model_dump_json())
                        since = event.seq
                    if len(events) < BATCH:
                        await anyio.sleep(GITHUB_POLL if at.store.branch.is_remote else LOCAL_POLL)
        except LiminaError as error:
            code, reason = 4000 + as_http(error).status_code, str(error)
        await socket.close(code, reason.encode()[:120].decode(errors="ignore"))
