"""How soon a comment reaches the model with no server, and what a running job asks of GitHub.

Latency is real time, from the comment to the first model request that holds it: the Action's entry point and
the real engines, against the fake GitHub and the scripted model on loopback. The hourly figures come from the
job's own polling and publishing, with real requests and pushes, on a clock that is moved a second at a time.
"""

import argparse
import json
import math
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from limina.core.github.sync.live import LiveSync
from limina.core.github.sync.mission import MissionSync
from limina.core.lease import lease_for
from limina.core.operations.control import Checkpoint
from limina.core.operations.guidance import Acknowledge
from limina.core.operations.runs import TakeLease
from limina.core.store.command import Command
from limina.core.store.pace import Pace
from limina.kb.leases import Holder
from tests.fake_github import FakeGitHub
from tests.github.installed import Worker, install, open_form, site_of, sync, work_runs
from tests.scripted_model import ScriptedModel, Shell
from tests.terminal import ENGINES, KEY, eventually

HOUR = 3600


def latencies(folder, engine, count):
    """The agent is in a long shell command for half of the comments, and among short ones for the rest."""
    dice, command, seconds = random.Random(1), ["sleep 0.3"], []
    with FakeGitHub(folder / engine) as github, ScriptedModel(lambda _: Shell(command[0])) as model:
        repo = install(github)
        issue = open_form(repo, Engine=engine)
        sync(repo)
        env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{model.url}/v1"}
        env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": model.url}
        with Worker(work_runs(repo)[0], folder, env):
            model.wait_for("Raise the score", timeout=180)
            for index in range(count):
                time.sleep(1 + dice.random())
                command[0] = "sleep 0.3" if index % 2 else "sleep 300"
                words, posted = f"Guidance number {index}.", time.monotonic()
                comment = issue.comment(words, by="bob")
                seconds.append(model.wait_for(words).at - posted)
                eventually(lambda comment=comment: "rocket" in comment.reactions)
    return seconds


class Hour:
    """One job's hour, in a repository where other people comment on another issue every five seconds."""

    def __init__(self, github):
        self.github, self.repo, self.second = github, install(github), 0
        self.issue, self.other = open_form(self.repo), self.repo.open_issue("Something else")
        sync(self.repo)
        site, run = site_of(self.repo), work_runs(self.repo)[0]
        holder = Holder(kind="actions", place=self.repo.name, id=run.id, start=1)
        self.store, self.comment_every = site.store(1), None
        self.epoch = lease_for(
            self.store, TakeLease(holder, site.clock() + timedelta(hours=6)), site.is_alive
        )
        self.store.pace = Pace(self, lambda: self.second)
        self.live = LiveSync(MissionSync(site, 1, holder), self.store.pace, lambda: self.second)
        self.wait()

    def wait(self, _=None):
        """A second passes. The store's pace waits through this too."""
        self.second += 1
        self.github.advance(1)
        if self.second % 5 == 0:
            self.other.comment("Unrelated.", by="carol").delete()
            self.repo.take_events()
        if self.comment_every and self.second % self.comment_every == 0:
            self.issue.comment("Try another way.", by="bob")
        self.live.intake()
        self.live.publish(self.epoch, final=False)

    def measure(self, *, busy):
        """When `busy`, the agent writes as fast as it may, and someone steers every two minutes."""
        self.comment_every, requests = 120 if busy else None, self.github.traffic.requests
        first, end = len(requests), self.second + HOUR
        while self.second < end:
            self.wait()
            if busy:
                pending = tuple(self.store.read().state.pending)
                step = Acknowledge(pending) if pending else Checkpoint(next_step=f"Step {self.second}")
                self.store.execute(Command(step, "agent", epoch=self.epoch))
        api = [each for each in requests[first:] if each.operation not in ("git/fetch", "git/push")]
        points = Counter()
        for each in api:
            points[each.time // 60] += 1 if each.method == "GET" else 5
        return {
            "counted_requests": sum(each.status != 304 for each in api),
            "writes": sum(each.method != "GET" for each in api),
            "pushes": sum(each.operation == "git/push" for each in requests[first:]),
            "most_points_in_a_minute": max(points.values()),
        }


def percentile(values, share):
    return round(sorted(values)[math.ceil(share * len(values)) - 1], 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="send 6 comments to each engine, not 20")
    count = 6 if parser.parse_args().quick else 20
    with tempfile.TemporaryDirectory() as name:
        with ProcessPoolExecutor() as pool:  # side by side, since they mostly wait
            timed = pool.map(partial(latencies, Path(name), count=count), ENGINES)
            seconds = dict(zip(ENGINES, timed, strict=True))
        with FakeGitHub(Path(name) / "hours") as github:
            hour = Hour(github)
            idle, busy = hour.measure(busy=False), hour.measure(busy=True)

    print(f"{'Comment to model request':26}{'median':>8}{'p95':>8}{'most':>8}")
    for engine, values in seconds.items():
        print(f"{engine:26}" + "".join(f"{percentile(values, share):8.2f}" for share in (0.5, 0.95, 1)))
    print(f"\n{'One job, for an hour':26}{'idle':>8}{'busy':>8}{'GitHub':>8}")
    for key, limit in zip(idle, (1000, 500, 360, 900), strict=True):
        print(f"{key.replace('_', ' '):26}{idle[key]:8}{busy[key]:8}{limit:8}")
    figures = {
        "p95_seconds": max(percentile(values, 0.95) for values in seconds.values()),
        "counted_requests_per_idle_hour": idle["counted_requests"],
    }
    print(json.dumps(figures | {"idle_hour": idle, "busy_hour": busy}))


if __name__ == "__main__":
    main()
