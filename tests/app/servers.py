"""The real `limina serve`, locally and as the App, and missions for it to show."""

import json
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from limina.core.github.project import GitHubProject
from limina.core.local import LocalProject
from limina.core.operations.baseline import Begin
from limina.core.operations.control import Control
from limina.kb.measurement import Preflight
from limina.kb.mission import parse_mission
from tests import tiny
from tests.repositories import make_repository
from tests.store.story import Story
from tests.terminal import LIMINA, Terminal

TOKEN = "local-token-0123456789"
FRIEND = "https://friend.example"
PEOPLE = {"stranger": "mallory", "viewer": "vera", "editor": "bob", "owner": "alice"}


class Served:
    def __init__(self, terminal, env, port=0):
        self.terminal, self._log = terminal, terminal.folder / "server.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [LIMINA, "--json", "serve", "--port", str(port)],
                cwd=terminal.directory if terminal.directory.exists() else terminal.folder,
                env=terminal.env | env,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.printed = json.loads(self.process.stdout.readline() or "null")
        assert self.printed, self.log
        self.url = self.printed["url"]
        self._transport = httpx.HTTPTransport()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def client(self, token=None, path=""):
        return httpx.Client(
            base_url=self.url + path, headers=bearer(token), timeout=60, transport=self._transport
        )

    def mcp(self, token):
        http = httpx2.AsyncClient(headers=bearer(token), timeout=60)
        return Client(streamable_http_client(f"{self.url}/mcp/", http_client=http))


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


@contextmanager
def serving_locally(folder, **env):
    with Terminal(folder) as terminal:
        make_repository(terminal.directory, tiny.files())
        with Served(terminal, env) as served:
            served.project = LocalProject(terminal.directory, terminal.env)
            yield served


class Begun(Story):
    """A mission that its project made, and whose baseline is fixed. No run ever comes for it locally."""

    def __init__(self, project, **settings):
        mission = parse_mission(tiny.mission_text(**settings), "MISSION.md")
        self.number = project.create(mission)["mission"]
        self.store = project.store(self.number)
        self.do(Control("start"))
        preflight = Preflight(ok=True, metrics={"score": 10}, samples=[10] * 5)
        self.do(Begin(self.kb.mission, "c" * 40, "tree-10", preflight))


@dataclass
class Hosted:
    """The App on the private repository acme/search. `tokens` has one for each of PEOPLE's roles."""

    app: object
    repo: object
    server: Served
    tokens: dict

    def project(self, repo=None):
        repo = repo or self.repo
        return GitHubProject(repo.client("alice"), repo.github.directory / f"alice-{repo.id}")

    def client(self, role, path=""):
        return self.server.client(self.tokens.get(role), path)
