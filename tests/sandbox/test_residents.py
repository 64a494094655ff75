import subprocess
import time
import uuid
from pathlib import Path

import pytest

from limina.action.sandbox.protocol import Access
from tests.sandbox.helpers import eventually, printed, running, write

BASH = Path("/bin/bash")

RESTLESS = {
    "threads": """python -c '
import threading
def work():
    for _ in range(10**6): open("ticks", "a").write("x")
for _ in range(4): threading.Thread(target=work).start()'""",
    "waking each other": """
        for n in 1 2 3; do (while ((SECONDS < 20)); do kill -CONT 0; echo >> ticks; done) & done; wait""",
    "forking and exiting": """python -c '
import os, time
end = time.time() + 20
while time.time() < end and not os.fork(): open("ticks", "a").write("x")'; sleep 20""",
    "woken by a timer": """python -c '
import ctypes, signal
libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
assert libc.timer_create(1, (ctypes.c_int * 16)(0, 0, signal.SIGCONT), ctypes.byref(timer)) == 0
assert libc.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 10**6, 0, 10**6), None) == 0
for _ in range(10**6): open("ticks", "a").write("x")'""",
}


def test_an_sdk_talks_to_an_engine_that_has_its_files_and_only_the_named_variables(sandbox, room, tmp_path):
    package = tmp_path / "venv/lib/python3/site-packages/engine"
    script = '#!/bin/sh\nread line; echo "$line|$1|$WANTED|$TOKEN|$GIVEN|$PWD"; cat "${0%/*}/../data"; exit 5'
    write(package, {"bin/engine": script, "data": "sibling"})
    with sandbox.resident(
        package / "bin/engine", room, Access({"GIVEN": "g"}), inherit=["WANTED"]
    ) as resident:
        for _ in range(2):
            env = {"WANTED": "w", "TOKEN": "canary"}
            ended = subprocess.run(
                [resident.executable, "a 'b"], input=b"hello\n", env=env, capture_output=True
            )
            assert ended.stdout.decode() == f"hello|a 'b|w||g|{sandbox.inside(room).checkout}\nsibling"
            assert ended.returncode == 5


@pytest.mark.parametrize("ending", ["leaving", "leaving while suspended", "terminating"])
def test_nothing_outlives_a_resident(sandbox, room, ending):
    name = uuid.uuid4().hex
    with sandbox.resident(BASH, room, Access()) as resident:
        engine = subprocess.Popen(
            [resident.executable, "-c", f"(setsid bash -c 'exec -a {name} sleep 30' &); sleep 30"]
        )
        eventually(lambda: running(name))
        if ending == "terminating":
            engine.terminate()
            eventually(lambda: not running(name))
        elif ending == "leaving while suspended":
            resident.suspend()
    assert running(name) == []
    assert engine.wait(10) != 0


def stands_still_only_while_suspended(sandbox, room, script):
    ticks = room.checkout / "ticks"
    with sandbox.resident(BASH, room, Access()) as resident:
        engine = subprocess.Popen([resident.executable, "-c", script])
        eventually(ticks.exists)
        for _ in range(2):
            resident.suspend()
            size = ticks.stat().st_size
            time.sleep(0.1)
            assert ticks.stat().st_size == size
            resident.resume()
            eventually(lambda size=size: ticks.stat().st_size > size)
    engine.wait(10)


@pytest.mark.parametrize("kind", RESTLESS)
def test_suspending_freezes_every_process(confined, room, kind):
    stands_still_only_while_suspended(confined, room, RESTLESS[kind])


def test_signals_freeze_it_where_debugging_is_forbidden(sandbox, room, monkeypatch):
    monkeypatch.setattr("limina.action.sandbox.freeze._seize", lambda thread: False)
    stands_still_only_while_suspended(sandbox, room, RESTLESS["threads"])


def test_an_engine_started_during_a_measurement_waits_for_its_end(sandbox, room):
    with sandbox.resident(BASH, room, Access()) as resident:
        resident.suspend()
        engine = subprocess.Popen([resident.executable, "-c", "touch began"])
        assert printed(sandbox, room, "sleep 0.2; ls") == ""
        resident.resume()
        assert engine.wait(10) == 0
    assert (room.checkout / "began").exists()
