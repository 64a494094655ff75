"""Holding every process of a sandbox still.

SIGSTOP is not enough, since a neighbour or a timer undoes it with SIGCONT. A thread that a debugger has
interrupted stays still whatever it is sent, and notices nothing, so on Linux we are that debugger.
"""

import ctypes
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from limina.action.sandbox.channel import Channel
from limina.kb.errors import LiminaError

PTRACE_SEIZE, PTRACE_INTERRUPT = 0x4206, 0x4207
GENTLE_ROUNDS = 5
SETTLE_SECONDS = 10

Members = Callable[[], list[psutil.Process]]


@contextmanager
def frozen(channel: Channel, members: Members) -> Iterator[None]:
    signalled: set[psutil.Process] = set()
    try:
        # The kernel lets go of what a thread has seized when that thread ends.
        with ThreadPoolExecutor(max_workers=1) as debugger:
            debugger.submit(_hold, channel, members, signalled).result()
            yield
    finally:
        if signalled:
            channel.signal_all(signal.SIGCONT)
            for process in members():
                with suppress(psutil.Error):
                    process.resume()


def _hold(channel: Channel, members: Members, signalled: set[psutil.Process]) -> None:
    """Go round until a whole round finds nothing running, nothing new, and no process born meanwhile."""
    met: set[int] = set()
    deadline = time.monotonic() + SETTLE_SECONDS
    newest, rounds = channel.signal_all(0), 0
    while newest is not None:
        settled = True
        for process in members():
            for thread, state in _threads(process):
                if thread not in met:
                    met.add(thread)
                    settled = False
                    if state not in "ZX" and not _seize(thread):
                        signalled.add(process)
                if state in "RS":
                    settled = False
                    if process in signalled:
                        with suppress(psutil.Error):
                            process.suspend()
        rounds += 1
        # A process that keeps forking and exiting outruns a search, but not a signal to all.
        hurry = not settled and rounds > GENTLE_ROUNDS
        if hurry:
            signalled.update(members())
        before, newest = newest, channel.signal_all(signal.SIGSTOP if hurry else 0)
        if settled and newest == before:
            return
        if time.monotonic() > deadline:
            raise LiminaError("The agent's processes would not stop, so nothing can be timed beside them.")


def _threads(process: psutil.Process) -> Iterator[tuple[int, str]]:
    """Each thread's id, and its state as the letter that `ps` shows."""
    with suppress(OSError, psutil.Error):
        if sys.platform != "linux":
            yield process.pid, {"stopped": "T", "zombie": "Z"}.get(process.status(), "R")
            return
        for task in Path(f"/proc/{process.pid}/task").iterdir():
            with suppress(OSError):
                yield int(task.name), (task / "stat").read_bytes().rpartition(b") ")[2][:1].decode()


def _seize(thread: int) -> bool:
    if sys.platform != "linux":
        return False
    ptrace = ctypes.CDLL(None).ptrace
    return all(ptrace(request, thread, None, None) == 0 for request in (PTRACE_SEIZE, PTRACE_INTERRUPT))
