import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from limina.core.git import Git
from limina.core.store.branch import Branch, RemoteBranch
from limina.core.store.store import Store
from limina.kb.notes import Hypothesis
from limina.kb.validate import validate
from tests.store.story import Story

WRITERS, WRITES, KILLS_EACH = 8, 6, 2


def write_and_be_killed(name, repository, cache, env):
    """Return what was acknowledged, and the kills. Each restart repeats the write that was under way."""
    rng, acknowledged, kills = random.Random(name), {}, 0
    while len(acknowledged) < WRITES:
        command = [
            sys.executable,
            "-m",
            "tests.store.writer",
            repository,
            cache,
            name,
            len(acknowledged),
            WRITES,
        ]
        with subprocess.Popen(
            list(map(str, command)),
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            text=True,
            process_group=0,
            env=os.environ | env,
        ) as writer:
            lines = [writer.stdout.readline()]
            if kills < KILLS_EACH:
                time.sleep(rng.uniform(0, 0.15))
                os.killpg(writer.pid, signal.SIGKILL)
            acknowledged.update(line.split() for line in [*lines, *writer.stdout] if line)
        assert writer.returncode in (0, -signal.SIGKILL)
        kills += writer.returncode != 0
    return acknowledged, kills


@pytest.mark.parametrize("place", ["local", "remote"])
def test_eight_writers_some_killed_repeat_no_id_and_lose_no_write(tmp_path, place, github):
    if place == "remote":
        # A server of its own, as in real life: killing a writer does not kill the receiving git.
        remote = github.create_repository("acme/lab", {"README.md": "Lab"}).client().remote
        store = Store(RemoteBranch(tmp_path / "reader.git", remote, 1))
    else:
        store = Store(Branch(Git.bare(tmp_path / "repo.git"), 1))
    Story(store)

    def writer(number):
        if place == "local":
            return write_and_be_killed(f"writer{number}", store.branch.git.directory, "", {})
        return write_and_be_killed(f"writer{number}", remote.url, tmp_path / f"cache{number}.git", remote.env)

    with ThreadPoolExecutor(WRITERS) as pool:
        results = list(pool.map(writer, range(WRITERS)))

    store.refresh()
    recorded = [(note.title, note.id) for note in store.read().all(Hypothesis)]
    assert dict(recorded) == {
        title: name for acknowledged, _ in results for title, name in acknowledged.items()
    }
    assert [name for _, name in recorded] == [f"H{n + 1:03d}" for n in range(WRITERS * WRITES)]
    assert sum(kills for _, kills in results) >= WRITERS
    assert validate(store.read()).problems == []
