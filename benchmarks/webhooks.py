"""Send 10,000 deliveries over 200 repositories to two replicas of `limina serve`, and kill one midway.

Every repository has a paused mission, on which editors leave two notes; every tenth is also resumed. The rest
is talk on another issue, and each delivery comes five times. A third of the repositories reach only one
replica, a third only the other, and a third both. The killed one comes back once the survivor is idle.

Each delivery also goes to a bare FastAPI route, in the same moment and so under the same load.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import signal
import socket
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

import psutil
import uvicorn
from fastapi import FastAPI, Request, Response

sys.path.insert(0, str(Path(__file__).parents[1]))

from limina.app.github_app.webhooks import WEBHOOK_PATH
from limina.core.git import Git
from limina.core.github.sync.mission import MissionSync
from limina.core.github.sync.schedule import DISPATCH_TIME
from limina.core.store.branch import Branch
from limina.core.store.store import Store
from limina.kb.leases import Holder
from tests.app.github_app.replica import Replica
from tests.fake_github import FakeGitHub
from tests.fake_github.apps import App
from tests.fake_github.repository import Repository
from tests.fake_github.traffic import Limits
from tests.github.installed import install, open_form, site_of, work_runs

REPOSITORIES, OWNERS, DISTINCT, COPIES = 200, 4, 10, 5
NOTE = "/limina note "
LANES = 4  # deliveries in flight at once


def serve_bare(listener):
    application = FastAPI()

    @application.post(WEBHOOK_PATH)
    async def receive(request: Request) -> Response:
        await request.body()
        return Response(status_code=202)

    uvicorn.Server(uvicorn.Config(application, log_config=None, access_log=False)).run([listener])


def send(deliveries, ports, bare_port, victim):
    """From a process of its own, so that the fake's threads add nothing to the times."""
    seconds, half = {"app": [], "bare": []}, len(deliveries) // 2

    def in_lanes(part, ports):
        with ThreadPoolExecutor(LANES) as lanes:
            list(lanes.map(lambda lane: _send(part[lane::LANES], ports, bare_port, seconds), range(LANES)))

    in_lanes(deliveries[:half], ports)
    os.kill(victim, signal.SIGKILL)
    in_lanes(deliveries[half:], (ports[0], ports[0]))
    return seconds


def _send(deliveries, ports, bare_port, seconds):
    connections = {port: HTTPConnection("127.0.0.1", port, timeout=60) for port in (*ports, bare_port)}
    dice = random.Random(1)
    for replica, headers, body in deliveries:
        for name, port in dice.sample([("app", ports[replica]), ("bare", bare_port)], 2):
            began = time.perf_counter()
            try:
                connections[port].request("POST", WEBHOOK_PATH, body, headers)
                answer = connections[port].getresponse()
            except ConnectionError:  # The server closed a connection that lay idle.
                connections[port].close()
                connections[port].request("POST", WEBHOOK_PATH, body, headers)
                answer = connections[port].getresponse()
            answer.read()
            seconds[name].append(time.perf_counter() - began)
            assert answer.status == 202, answer.status


def paused_missions(github, app):
    """One is made by a real sync, and the others are copies of it."""
    first = install(github, name="acme/template")
    (issue := open_form(first)).comment("/limina pause")
    rights = dict.fromkeys(("actions", "contents", "issues", "pull-requests"), "write")
    site = site_of(first, github.token(app.login, permissions=rights, repository=first))
    MissionSync(site, 1, Holder(kind="process", place=app.login, id=1, start=0), app.login).sync()
    for number in range(REPOSITORIES):
        name = f"owner{number % OWNERS}/r{number}"
        repo = github.repositories[name] = Repository(github, name, "alice", private=True)
        shutil.copytree(first.git.directory, repo.git.directory)
        repo.labels = dict(first.labels)
        copy = repo.open_issue(issue.title, issue.body, labels=issue.labels)
        for comment in issue.comments[1:]:
            copy.comment(comment.body.replace(first.name, name), by=comment.author)
        repo.open_issue("A bug")
        yield repo


def talk(app, repos):
    dice = random.Random(0)
    for number, repo in enumerate(repos):
        app.deliveries.clear()
        commands = [f"{NOTE}Remark {each} of {number}." for each in (1, 2)]
        for text in commands + ["/limina resume"] * (number % 10 == 0):
            repo.threads[1].comment(text)
        while len(app.deliveries) < DISTINCT:
            repo.threads[2].comment("I see this too.", by="carol")
        for index, delivery in enumerate(dice.sample(app.deliveries * COPIES, DISTINCT * COPIES)):
            yield (0, 1, index % 2)[number % 3], delivery.headers(app.webhook_secret), delivery.body


def unanswered(repo):
    """Commands without a receipt, and a resume with no job or with no change of label."""
    issue = repo.threads[1]
    commands = [comment for comment in issue.comments if comment.author == "alice"]
    resumed = commands[-1].body == "/limina resume"
    stuck = resumed and not (work_runs(repo) and "limina:running" in issue.labels)
    return sum("eyes" not in comment.reactions for comment in commands) + stuck


def audit(repo):
    """How many effects are missing, and how many came twice, on the branch and on GitHub."""
    issue, kb = repo.threads[1], Store(Branch(Git(repo.git.directory), 1)).read()
    log = [event.text for event in kb.events(0)]
    notes = [each.body.removeprefix(NOTE) for each in issue.comments if each.body.startswith(NOTE)]
    recorded = [sum(note in line for line in log) for note in notes]
    markers = Counter(
        "status" if "limina:status" in comment.body else comment.body.partition("\n")[0]
        for comment in issue.comments
        if comment.author != "alice"
    )
    counts = [*recorded, *markers.values(), len(work_runs(repo))]
    return recorded.count(0) + unanswered(repo), sum(max(count - 1, 0) for count in counts)


def wait_until_idle(*replicas):
    for replica in replicas:
        replica.wait_until_idle(looks=12)


def measure(folder):
    spawn = multiprocessing.get_context("spawn")
    with ExitStack() as stack:
        github = stack.enter_context(FakeGitHub(folder / "github"))
        # An hour's traffic comes in a minute here, so GitHub's limits are lifted.
        github.traffic.limits = Limits(*[10**6] * 5)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        (bare := spawn.Process(target=serve_bare, args=(listener,))).start()
        stack.callback(bare.kill)
        app = App(github)
        repos = list(paused_missions(github, app))
        survivor, victim = (stack.enter_context(Replica(folder, app.environment())) for _ in range(2))
        wait_until_idle(survivor, victim)
        for owner in range(OWNERS):
            app.install(*repos[owner::OWNERS])
        deliveries = list(talk(app, repos))

        with ProcessPoolExecutor(1, spawn) as sender:
            targets = (survivor.port, victim.port), listener.getsockname()[1], victim.process.pid
            seconds = sender.submit(send, deliveries, *targets).result()
        print("All deliveries are acknowledged.", file=sys.stderr)
        wait_until_idle(survivor)
        left = sum(map(unanswered, repos))
        print(f"The survivor is idle, and {left} commands are unanswered.", file=sys.stderr)
        revived = stack.enter_context(Replica(folder, app.environment()))
        wait_until_idle(revived)
        # A kill in mid-sync leaves a lease or a dispatch on record, which has to run out.
        give_up = time.monotonic() + DISPATCH_TIME.total_seconds() + 60
        while any(map(unanswered, repos)) and time.monotonic() < give_up:
            time.sleep(1)
        wait_until_idle(survivor, revived)

        lost, duplicated = map(sum, zip(*map(audit, repos), strict=True))
        cuts = {name: statistics.quantiles(times, n=100) for name, times in seconds.items()}
        return {
            "deliveries": len(seconds["app"]),
            "repositories": len(repos),
            "lost": lost,
            "duplicated": duplicated,
            "left_to_the_sweep": left,
            "p99_ratio_to_bare_fastapi": round(cuts["app"][98] / cuts["bare"][98], 2),
            **{f"p{p}_ms_{name}": round(cuts[name][p - 1] * 1000, 2) for p in (50, 99) for name in cuts},
            "syncs_by_the_survivor": int(survivor.metric("limina_app_tasks_total", backlog="sync")),
            "memory_mb": psutil.Process(survivor.process.pid).memory_info().rss // 2**20,
            "cache_mb": round(survivor.metric("limina_app_cache_bytes") / 2**20),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="the same: there is only one repetition")
    parser.parse_args()
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(Path(folder))
    figures |= {"seconds": round(time.monotonic() - began), "load_average": round(os.getloadavg()[1], 1)}
    for name, value in figures.items():
        print(f"{name:28}{value:>10}")
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
