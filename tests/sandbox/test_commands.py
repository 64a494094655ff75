import subprocess
import sys
import threading
import uuid

import pytest

from limina.action.sandbox.command import KEPT_BYTES
from tests.sandbox.helpers import eventually, printed, run, running


@pytest.mark.parametrize(
    ("script", "exit_code", "stdout", "stderr"),
    [
        ("echo out; echo err > /dev/stderr; exit 3", 3, "out\n", "err\n"),
        ("false | cat", 1, "", ""),
        ("false\necho a failed line was overlooked", 1, "", ""),
        ("kill -TERM $$", 143, "", ""),
        ("cat; printf 'caf\\303\\251 \\377'", 0, "café \ufffd", ""),
        ("yes | head -1", 141, "y\n", ""),
    ],
)
def test_a_command_ends_as_in_a_shell(sandbox, room, script, exit_code, stdout, stderr):
    outcome = run(sandbox, room, script)
    assert (outcome.exit_code, outcome.stdout, outcome.stderr) == (exit_code, stdout, stderr)


def test_a_command_gets_the_missions_variables_and_not_the_supervisors(sandbox, room, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "canary")
    with type(sandbox)(tmp_path / "scratch") as fresh:
        variables = printed(fresh, room, "env", env={"DATA_KEY": "two words"}).splitlines()
        inside = fresh.inside(room)
    assert {"DATA_KEY=two words", f"HOME={inside.home}", f"PWD={inside.checkout}"} <= set(variables)
    assert "canary" not in str(variables)


def stray(name):
    return f"(setsid bash -c 'touch began; exec -a {name} sleep 30' &); until [ -e began ]; do :; done"


def test_what_a_command_leaves_running_ends_with_it(sandbox, room):
    name = uuid.uuid4().hex
    outcome = run(sandbox, room, f"{stray(name)}; sleep 0.1")
    assert (outcome.exit_code, running(name)) == (0, [])
    assert outcome.seconds < 20


def test_a_command_that_hangs_is_stopped_and_its_output_kept(sandbox, room):
    outcome = run(sandbox, room, "trap '' TERM; echo so far; exec >&- 2>&-; sleep 30", timeout=1)
    assert (outcome.timed_out, outcome.exit_code, outcome.stdout) == (True, 137, "so far\n")


def test_a_command_can_be_cancelled(sandbox, room):
    cancel = threading.Event()
    threading.Timer(0.1, cancel.set).start()
    outcome = run(sandbox, room, "sleep 30", cancel=cancel)
    assert (outcome.cancelled, outcome.timed_out, outcome.exit_code) == (True, False, 137)


def test_killing_the_supervisor_ends_its_commands(sandbox, room, tmp_path):
    name, kind = uuid.uuid4().hex, type(sandbox)
    script = f"""
from pathlib import Path
from limina.action.sandbox.protocol import Access, Job, Room
from {kind.__module__} import {kind.__name__} as Sandbox
room = Room(Path("room/checkout"), Path("room/home"))
Sandbox(Path("scratch")).run(Job({stray(name) + "; sleep 30"!r}, room, Access(), 30))
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, env={"TMPDIR": str(tmp_path)}
    ) as supervisor:
        eventually(lambda: running(name))
        supervisor.kill()
    eventually(lambda: not running(name))


def test_a_flood_of_output_keeps_whole_lines_from_both_ends(sandbox, room):
    outcome = run(sandbox, room, "echo first; yes score=123456 | head -n 5000000 || true; echo last")
    first, *middle, last = outcome.stdout.splitlines()
    (marker,) = set(middle) - {"score=123456"}
    assert (first, last, outcome.truncated) == ("first", "last", True)
    assert marker.endswith("bytes left out ...]")
    assert len(outcome.stdout) < 2 * KEPT_BYTES + 100


def test_too_many_processes_stop_the_command(confined, room):
    script = (
        "import os, time\nfor _ in range(2200): os.posix_spawnp('sleep', ['sleep', '20'], {})\ntime.sleep(20)"
    )
    outcome = run(confined, room, 'python -c "$SCRIPT"', env={"SCRIPT": script})
    assert outcome.exit_code == 137
    assert "more than 2048 processes" in outcome.stderr


def test_time_and_memory_are_the_commands_own(sandbox, room):
    idle = run(sandbox, room, "sleep 0.2")
    hungry = run(sandbox, room, "python -c 'b\"x\" * 100 * 2**20'; true")
    assert idle.seconds >= 0.2
    assert idle.peak_mb < 10
    assert 100 < hungry.peak_mb < 140


def test_memory_counts_when_a_parent_discards_its_childs_account(confined, room):
    script = """
import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
done, working = os.pipe()
if os.fork() == 0:
    kept = b"x" * 100 * 2**20
    time.sleep(0.5)
    os._exit(0)
os.close(working)
os.read(done, 1)
"""
    assert run(confined, room, 'python -c "$SCRIPT"', env={"SCRIPT": script}).peak_mb > 100


def test_a_command_cannot_reach_what_measures_it(confined, room):
    script = """
        ls /proc/self/fd | xargs
        for part in fd/0 mem environ; do (: < /proc/1/$part) 2>/dev/null && echo opened $part; done
        kill -STOP 1; kill -INT 1; kill -KILL 1; sleep 0.2; exit 7
    """
    outcome = run(confined, room, script)
    assert (outcome.stdout, outcome.exit_code) == ("0 1 2 3\n", 7)  # 3 is the listing itself.
    assert outcome.seconds >= 0.2
