"""`limina attach`, in real terminals."""

import shlex
import subprocess
import tempfile

import pytest

from limina.core.local import LocalProject
from tests import tiny
from tests.repositories import make_repository
from tests.store.story import Story
from tests.terminal import LIMINA, eventually


@pytest.fixture
def tmux(terminal):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def tmux(*arguments):
            command = ["tmux", "-S", f"{folder}/socket", "-f", "/dev/null", *arguments]
            done = subprocess.run(
                command, cwd=terminal.directory, env=terminal.env, capture_output=True, text=True
            )
            return done.stdout

        yield tmux
        tmux("kill-server")


@pytest.mark.needs("tmux")
def test_two_people_attach_and_see_one_attributed_sequence(terminal, tmux):
    make_repository(terminal.directory, tiny.FILES)
    Story(LocalProject(terminal.directory, terminal.env).store(1))

    def shows(name, text):
        return eventually(lambda: text in (screen := tmux("capture-pane", "-p", "-J", "-t", name)) and screen)

    def types(name, text):
        tmux("send-keys", "-t", name, "-l", text)
        tmux("send-keys", "-t", name, "Enter")

    for name in ("ana", "ben"):
        attach = f"LIMINA_ACTOR={name} {shlex.quote(LIMINA)} attach 1; echo exit $?; sleep 60"
        tmux("new-session", "-d", "-s", name, "-x", "120", "-y", "50", attach)
    for name in ("ana", "ben"):
        shows(name, "The baseline is")
    tmux("send-keys", "-t", "ben", "-l", "half a tho")
    types("ana", "Try larger values")
    shows("ben", "ana: G001 STEER")
    types("ben", "ught")
    shows("ana", "half a thought")
    terminal.run("steer", 1, "Clear \x1b[2J\x1b]0;title\x07 nothing")
    for text in ("/interrupt Think again", "/puase", "/pause"):
        types("ana", text)

    screens = [shows(name, "Paused by ana") for name in ("ana", "ben")]
    sequences = [
        [line.rstrip() for line in screen.splitlines() if line[:4].strip().isdigit()] for screen in screens
    ]
    assert sequences[0] == sequences[1] and [int(line[:4]) for line in sequences[0]] == list(range(1, 9))
    assert "[2J" in sequences[0][5] and "ana: G004 INTERRUPT" in sequences[0][6]
    assert "Did you mean `/pause`?" in screens[0]
    types("ben", "/detach")
    tmux("send-keys", "-t", "ana", "C-d")
    for name in ("ana", "ben"):
        shows(name, "exit 0")
