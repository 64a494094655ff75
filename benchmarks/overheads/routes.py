"""Every REST route, MCP tool and page of the real `limina serve`, as the App, against the fake GitHub.

A read is timed once its branch is in the server's cache, and the first row shows what getting it there takes.
"""

import statistics
import time

from limina.app.operations import OPERATIONS
from limina.core.operations.library import SaveView
from limina.core.store.command import Command
from limina.kb.library import View
from overheads import Figure, Measured
from overheads.on_github import cost_of, hosted_mission, many_missions, store_of, unlimited_github
from tests import tiny
from tests.app.github_app.replica import Replica
from tests.fake_github.apps import App

KEYS = ("route_ratio_10k",)
INPUTS = {"100 notes": (100, 100), "10,000 notes": (10_000, 100), "50,000 files": (100, 50_000)}
MISSIONS = 200
PAGE = "/missions/{owner}/{name}/1"
# The arguments, for the REST request and for the tool call after it. Writes come in an order that works.
WRITES = {
    "steer": {"text": "Try another way."},
    "comment_on_note": {"note": "F001", "text": "Convincing."},
    "tag_note": {"note": "F001", "add": ["keep"]},
    "save_view": {"view": "kept", "tag": "keep"},
    "remove_view": {"view": "kept"},
    "add_source": {"address": "https://example.org/a", "source": "paper"},
    "remove_source": {"source": "paper"},
    "upload_source": {"source": "a.csv", "content": "MSwy"},
    "set_budget": {"usd": 2000},
    "set_variable": {"resource": "LEVEL", "value": "1"},
    "set_secret": {"resource": "KEY", "value": "hush"},
    "remove_resource": {"resource": "LEVEL"},
    "verify_finding": {"finding": "F010"},
    "rebase_mission": {},
    "reject_finding": {"finding": "F010"},
    "create_mission": {"objective": "Make it faster."},
    "edit_mission": {"mission": 2, "text": tiny.mission_text()},
    **{f"{how}_mission": {"mission": 2} for how in ("start", "pause", "resume", "stop", "archive")},
}
READS = {"get_note": {"note": "E010"}, "open_view": {"view": "wins"}, "search": {"query": "cache"}}
BY_NAME = {each.name: each for each in OPERATIONS}


class Visitor:
    """The owner of one repository."""

    def __init__(self, server, app, repo):
        self.http, self.repo, self.login = server.http, repo, f"owner-{repo.id}"
        repo.collaborators[self.login] = "admin"
        self.headers = {"Authorization": f"Bearer {app.user_token(self.login)}"}
        self.names = dict(zip(("owner", "name"), repo.name.split("/"), strict=True))

    def send(self, method, path, **request):
        def ask():
            self.answer = self.http.request(method, path, headers=self.headers, **request)
            assert self.answer.is_success, (path, self.answer.text)

        return cost_of(self.repo.github, ask, self.login)

    def page(self, path):
        return self.send("GET", path.format(**self.names))

    def _arguments(self, endpoint):
        given = self.names | {"mission": 1} | (READS | WRITES).get(endpoint.name, {})
        return {name: value for name, value in given.items() if name in endpoint.fields}

    def rest(self, endpoint):
        given = self._arguments(endpoint)
        rest = {name: value for name, value in given.items() if name not in endpoint.in_path}
        sent = {"params": rest} if endpoint.method == "GET" else {"json": rest or None}
        return self.send(endpoint.method, f"/v1{endpoint.path}".format(**given), **sent)

    def tool(self, endpoint):
        call = {"name": endpoint.name, "arguments": self._arguments(endpoint)}
        cost = self.send(
            "POST", "/mcp/", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        )
        assert not self.answer.json()["result"].get("isError"), self.answer.text
        return cost


def measure(quick):
    reads = [each for each in OPERATIONS if each.method == "GET"]
    assert {*WRITES, *(each.name for each in reads)} == set(BY_NAME)
    with unlimited_github() as github:
        app = App(github)
        repos = [hosted_mission(github, f"r{index}", *sizes) for index, sizes in enumerate(INPUTS.values())]
        repos += [hosted_mission(github, "tools", 100, 100), many_missions(github, MISSIONS)]
        for repo in repos[:-1]:
            store_of(repo).execute(Command(SaveView("wins", View(status="WIN")), "alice"))
        with Replica(github.directory / "server", app.environment()) as server:
            server.wait_until_idle()
            app.install(*repos)
            *sized, agent, many = (Visitor(server, app, repo) for repo in repos)

            def row(ask, tool=None, *, repeat=False, of_many=False):
                costs = []
                for visitor, how in [
                    *((each, ask) for each in sized),
                    (agent, tool),
                    (many, of_many and ask),
                ]:
                    if how and repeat:
                        how(visitor)
                    costs.append(how and how(visitor))
                return costs

            table = {"the first read": row(lambda each: each.rest(BY_NAME["get_mission"]))}
            table["the first list"] = row(lambda each: each.page("/"), of_many=True)
            table["the first search"] = row(lambda each: each.rest(BY_NAME["search"]), of_many=True)
            table["page: missions"] = row(lambda each: each.page("/"), repeat=True, of_many=True)
            table["page: a mission"] = row(lambda each: each.page(PAGE), repeat=True)
            for endpoint in (*reads, *map(BY_NAME.get, WRITES)):
                is_read = endpoint in reads
                table[endpoint.name] = row(
                    lambda each, endpoint=endpoint: each.rest(endpoint),
                    None if endpoint.secret else lambda each, endpoint=endpoint: each.tool(endpoint),
                    repeat=is_read and not quick,
                    of_many=is_read and "mission" not in endpoint.fields,
                )
                if not is_read:  # The sync that a write asks for would slow the next one.
                    time.sleep(0.1)
                    server.wait_until_idle(looks=1)
    rows = [
        ("Route, in ms", *INPUTS, "MCP tool", f"{MISSIONS} missions", "Requests", "304s", "Fetches", "Pushes")
    ]
    for name, costs in table.items():
        large = costs[1]
        times = (f"{cost.seconds * 1000:,.0f}" if cost else "" for cost in costs)
        rows.append((name, *times, large.requests, large.unchanged, large.fetches, large.pushes))
    ours, baseline = (statistics.median(table[name][column].seconds for name in BY_NAME) for column in (1, 0))
    return Measured([Figure(KEYS[0], "the median route at 100 notes", ours, baseline, target=2)], rows)
