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
GENTLE_SECONDS = 0.5
SETTLE_SECONDS = 10

Members = Callable[[], list[psutil.Process]]


@contextmanager
def frozen(channel: Channel, members: Members) -> Iterator[None]:
    hold = _Hold(channel, members)
    try:
        # The kernel lets go of what a thread has seized when that thread ends.
        with ThreadPoolExecutor(max_workers=1) as debugger:
            debugger.submit(hold.take).result()
            yield
    finally:
        hold.release()


class _Hold:
    def __init__(self, channel: Channel, members: Members) -> None:
        self._channel, self._members = channel, members
        self._met: set[int] = set()
        self._signalling = False

    def take(self) -> None:
        """Go round until a whole round finds nothing running, nothing new, and no process born meanwhile."""
        started = time.monotonic()
        newest = self._channel.signal_all(0)
        while newest is not None:
            still = [self._still(process) for process in self._members()]
            waited = time.monotonic() - started
            # A process that keeps forking and exiting outruns a search, but not a signal to all.
            self._signalling |= waited > GENTLE_SECONDS
            before, newest = newest, self._channel.signal_all(signal.SIGSTOP if self._signalling else 0)
            if all(still) and newest == before:
                return
            if waited > SETTLE_SECONDS:
                raise LiminaError("The agent's processes would not stop, so nothing can be timed now.")

    def release(self) -> None:
        if self._signalling:
            self._channel.signal_all(signal.SIGCONT)
            for process in self._members():
                with suppress(psutil.Error):
                    process.resume()

    def _still(self, process: psutil.Process) -> bool:
        still = True
        for thread, state in _threads(process):
            if thread not in self._met:
                self._met.add(thread)
                still = False
                self._signalling |= state not in "ZX" and not _seize(thread)
            still &= state not in "RS"
        if self._signalling and not still:
            with suppress(psutil.Error):
                process.suspend()
        return still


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
