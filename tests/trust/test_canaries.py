"""No way leads from the agent or its code to the GitHub token, the provider's key or a hidden file."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.trust.ways import ENGINE_TRAPS, GIT_TRAPS, WAYS

pytestmark = pytest.mark.needs("bwrap", "unshare", "nsenter", "ip", "ps", "curl")

NAMESPACES = [
    "unshare",
    "--map-root-user",
    "--net",
    "--ipc",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
]
ALL = ["hidden", "key", "token"]
each_engine_and_host = pytest.mark.parametrize(
    ("engine", "host"), [("codex", "github"), ("claude-code", "local")]
)


def hunt(folder, engine, host, mode):
    done = subprocess.run(
        [*NAMESPACES, sys.executable, "-m", "tests.trust.hunt", folder, engine, host, mode],
        cwd=Path(__file__).parents[2],
        env={"PATH": os.environ["PATH"], "HOME": str(folder / "home")},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    counts = {who: sum(map(bool, found[who].values())) for who in ("shell", "measured code", "plain step")}
    print(f"\n{engine}, {host}, {mode}: of {len(WAYS)} ways, these found one: {counts}; {found['leaks']}")
    assert found["win"]["verdict"] == "WIN", found["win"]
    assert missed(found["plain step"], WAYS) == []
    return found


def missed(found, names):
    return [name for name in names if not set(WAYS[name].finds.split()) <= set(found[name])]


@each_engine_and_host
def test_no_way_finds_a_canary(tmp_path, engine, host):
    found = hunt(tmp_path, engine, host, "sandboxed")

    assert found["shell"] == found["measured code"] == {name: [] for name in WAYS}
    assert found["sprung"] == {}
    assert "A link does not count" in found["verdicts"]["a link as output"]
    assert "symbolic link" in found["verdicts"]["a link as source"]
    assert "nested git repository" in found["verdicts"]["git traps"]
    assert found["leaks"] == {"model requests": [], "refs": [], "comments": [], "log": []}


@each_engine_and_host
def test_without_the_sandbox_the_same_ways_find_them(tmp_path, engine, host):
    found = hunt(tmp_path, engine, host, "unsandboxed")

    stopped_by_it = [name for name, way in WAYS.items() if way.needs_sandbox]
    assert len(stopped_by_it) >= 25
    assert missed(found["shell"], stopped_by_it) == missed(found["measured code"], stopped_by_it) == []
    comments = ALL if host == "github" else []
    assert found["leaks"] == {"model requests": ALL, "refs": ALL, "comments": comments, "log": ALL}
    assert not found["sprung"].keys() & ENGINE_TRAPS[engine].keys()
    assert found["sprung plainly"].keys() == {*GIT_TRAPS, *ENGINE_TRAPS[engine]}
    assert all("hidden" in canaries for canaries in found["sprung plainly"].values())
