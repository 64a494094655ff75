"""The App's own routes behind a real uvicorn in this process, on the fake GitHub's clock."""

import socket
import threading
from contextlib import closing, contextmanager

import uvicorn
from fastapi import FastAPI
from prometheus_client import REGISTRY

from limina.app.github_app import GitHubApp, load_credentials
from limina.app.github_app.api import AppApi
from limina.app.github_app.folders import own_folders
from limina.app.github_app.installations import Installations
from limina.app.github_app.roster import Roster
from limina.app.github_app.worker import Worker
from tests.fake_github.apps import ACTION
from tests.terminal import eventually


@contextmanager
def listening(application):
    with socket.create_server(("127.0.0.1", 0)) as door:
        server = uvicorn.Server(uvicorn.Config(application, log_config=None))
        thread = threading.Thread(target=server.run, args=([door],))
        thread.start()
        try:
            eventually(lambda: server.started)
            yield f"http://127.0.0.1:{door.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def running(app):
    """`app` is the fake's. Its start-up sweep is over when the block begins."""
    environ = app.environment()
    ours = GitHubApp(load_credentials(environ), environ, app.github.directory / "cache", app.github.now)
    application = FastAPI(lifespan=lambda _: ours.lifespan())
    application.include_router(ours.router)
    with listening(application) as url:
        app.deliver_to(url)
        eventually(ours.ready)
        settle(app)
        yield ours
        app.deliveries.wait()
        app.deliveries.url = None


@contextmanager
def worker_of(app):
    """What the backlogs call, with nothing that calls it. What it asks for later is not done."""
    github, clock = app.github, app.github.now
    with (
        closing(AppApi(github.api_url, load_credentials(app.environment()))) as api,
        own_folders(github.directory / "cache") as folders,
    ):
        installations = Installations(api, github.api_url, github.url, clock)
        yield Worker(api, installations, folders, Roster(), ACTION, clock, lambda task, seconds: None)


def backlog(*states):
    return sum(
        REGISTRY.get_sample_value("limina_app_backlog", {"backlog": name, "state": state})
        for name in ("sync", "sweep")
        for state in states
    )


def syncs():
    return REGISTRY.get_sample_value("limina_app_task_seconds_count", {"backlog": "sync"}) or 0


def settle(app):
    """Wait until every delivery is sent, and the App has been idle for longer than it holds back a burst."""
    looks = []

    def quiet():
        app.deliveries.wait()
        looks.append((len(app.deliveries), syncs(), backlog("due", "running")))
        return looks[-8:] == [(*looks[-1][:2], 0)] * 8

    eventually(quiet)
