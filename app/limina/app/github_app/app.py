"""The App as the server sees it: a router, a lifespan, and answers about who has it installed."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing
from datetime import datetime
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from limina.app.github_app.api import AppApi
from limina.app.github_app.backlog import Backlog
from limina.app.github_app.credentials import AppCredentials, github_urls
from limina.app.github_app.events import (
    Everything,
    Installation,
    Payload,
    Repository,
    Sweep,
    Thread,
    changes_access,
    tasks_for,
)
from limina.app.github_app.folders import own_folders
from limina.app.github_app.installations import Installations
from limina.app.github_app.roster import FIRST_LOOKS, Roster, latest_first
from limina.app.github_app.set_up import action_pin
from limina.app.github_app.webhooks import webhook_router
from limina.app.github_app.worker import Worker
from limina.core.store.store import utc_now

# Sweeps have workers of their own, so that a large installation delays nobody's comment.
SYNC_WORKERS, SWEEP_WORKERS = 4, 4
# One deed, such as a review, is often several deliveries.
BURST_SECONDS = 0.25
SWEEP_SECONDS = 1800
DRAIN_SECONDS = 15


class GitHubApp:
    """Its methods that ask GitHub wait for the answer: call them in a thread."""

    def __init__(
        self,
        credentials: AppCredentials,
        environ: Mapping[str, str],
        cache: Path,
        clock: Callable[[], datetime] = utc_now,
    ) -> None:
        self.api_url, self.server_url = github_urls(environ)
        self.router = webhook_router(credentials.webhook_secret, self._accept)
        self._client_id, self._cache, self._clock = credentials.client_id, cache, clock
        self._pin = action_pin(environ)
        self._api = AppApi(self.api_url, credentials)
        self._installations = Installations(self._api, self.api_url, self.server_url, clock)
        self._open = self._key_accepted = False

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        with closing(self._api), own_folders(self._cache) as folders:
            worker = Worker(
                self._api, self._installations, folders, Roster(), self._pin, self._clock, self._later
            )
            self._syncs: Backlog[Thread] = Backlog("sync", worker.sync, SYNC_WORKERS)
            self._sweeps: Backlog[Sweep] = Backlog("sweep", partial(self._sweep, worker), SWEEP_WORKERS)
            self._open = True
            sweeping = asyncio.create_task(self._sweep_regularly())
            try:
                yield
            finally:
                self._open = False
                sweeping.cancel()
                worker.stopping.set()
                await asyncio.gather(self._sweeps.close(0), self._syncs.close(DRAIN_SECONDS))

    def ready(self) -> bool:
        """It takes deliveries, and GitHub has accepted its key."""
        return self._open and self._key_accepted

    def has_repository(self, name: str) -> bool:
        return self._installations.find(name.lower()) is not None

    def repositories_for(self, user_token: str) -> list[str]:
        """Those that have the App and that this person was given access to, the latest pushed to first."""
        return self._installations.shared_with(user_token)

    def nudge(self, name: str, number: int) -> None:
        """Sync that mission soon. Any thread may call it."""
        self._later(Thread(name.lower(), number), 0)

    def authorize_url(self, redirect_uri: str, state: str) -> str:
        query = urlencode({"client_id": self._client_id, "redirect_uri": redirect_uri, "state": state})
        return f"{self.server_url}/login/oauth/authorize?{query}"

    def exchange_code(self, code: str, redirect_uri: str) -> tuple[str, int]:
        """The person's token, and the seconds that it lasts. Raises BadToken if GitHub refuses the code."""
        return self._api.exchange_code(self.server_url, code, redirect_uri)

    def revoke(self, user_token: str) -> None:
        self._api.revoke(user_token)

    def _later(self, task: Thread | Repository, seconds: float) -> None:
        if not self._open:
            return
        if isinstance(task, Thread):
            self._syncs.add_from_thread(task, seconds)
        else:
            self._sweeps.add_from_thread(task, seconds)

    def _accept(self, event: str, payload: Payload) -> bool:
        tasks = tasks_for(event, payload)
        if event == "installation":
            self._installations.forget()
        elif changes_access(event):
            self._installations.forget(*(task.name for task in tasks if isinstance(task, Repository)))
        return self._open and all(map(self._add, tasks))

    def _add(self, task: Thread | Sweep) -> bool:
        if isinstance(task, Thread):
            return self._syncs.add(task, BURST_SECONDS)
        return self._sweeps.add(task, BURST_SECONDS)

    async def _sweep_regularly(self) -> None:
        while True:
            self._sweeps.add(Everything())
            await asyncio.sleep(SWEEP_SECONDS)

    def _sweep(self, worker: Worker, task: Sweep) -> None:
        match task:
            case Everything():
                self._key_accepted = bool(self._api.login)
                due = worker.roster.next_round(latest_first(self._installations.everywhere()))
            case Installation(number):
                installed = latest_first(self._installations.repositories(number))
                worker.roster.look_again(*installed)
                due = installed[:FIRST_LOOKS]
            case Repository(name):
                worker.sweep(name)
                return
        for name in due:
            self._later(Repository(name), 0)
