"""The agent and the referee never use the machine at once.

While the agent waits for a result, its processes are suspended and the referee measures. When
guidance wakes the agent, the referee holds back until it waits again.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any


class Quiet:
    def __init__(self) -> None:
        self.suspend_agent: Callable[[], AbstractContextManager[None]] = nullcontext
        self._changed = threading.Condition()
        self._suspension: ExitStack | None = None
        self._waiting = self._waking = self._wakes = self._busy = 0
        self._call = threading.local()
        self.awaited: list[str | None] = []

    @property
    def is_waiting(self) -> bool:
        return self._waiting > 0

    @contextmanager
    def tool_call(self) -> Iterator[Callable[[], None]]:
        """A wake at any time in this thread's block ends its waits. So does calling what is yielded.

        Else a call that the engine has given up on for guidance could still suspend the agent.
        """

        def cut_short() -> None:
            self._call.wakes = -1

        with self._changed:
            self._call.wakes = self._wakes - bool(self._waking)
        try:
            yield cut_short
        finally:
            del self._call.wakes

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Hold the referee back for other work on this machine, without waking the agent."""
        with self._changed:
            self._busy += 1
            self._resume_agent()
        try:
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    @contextmanager
    def agent_waiting(self) -> Iterator[Callable[[], bool]]:
        """Yield a function that tells whether the agent has been woken since."""
        with self._changed:
            self._waiting += 1
            wakes = getattr(self._call, "wakes", self._wakes - bool(self._waking))
            self._changed.notify_all()
        try:
            yield lambda: self._wakes != wakes
        finally:
            with self._changed:
                self._waiting -= 1
                self._resume_agent()

    def wait_for(self, work: Future[Any], experiment: str | None = None) -> bool:
        """Wait until `work` is done or the agent is woken, and tell which. It is in `awaited` meanwhile."""
        work.add_done_callback(lambda _: self._notify())
        with self.agent_waiting() as woken, self._changed:
            self.awaited.append(experiment)
            self._changed.wait_for(lambda: work.done() or woken())
            self.awaited.remove(experiment)
        return work.done()

    @contextmanager
    def agent_awake(self) -> Iterator[None]:
        with self._changed:
            self._waking, self._wakes = self._waking + 1, self._wakes + 1
            self._resume_agent()
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._waiting, timeout=0.2)
        try:
            yield
        finally:
            with self._changed:
                self._waking -= 1
                self._changed.notify_all()

    @contextmanager
    def measuring(self, cancel: threading.Event) -> Iterator[Callable[[], bool]]:
        """Block until the agent is suspended. Yield a function that tells whether it has stayed so."""
        with self._changed:
            while (self._waking or self._busy or not self._waiting) and not cancel.is_set():
                self._changed.wait(0.1)
            if self._suspension is None and not cancel.is_set():
                self._suspension = ExitStack()
                self._suspension.enter_context(self.suspend_agent())
            suspension = self._suspension
        yield lambda: self._suspension is suspension

    def _resume_agent(self) -> None:
        if self._suspension is not None:
            self._suspension.close()
            self._suspension = None

    def _notify(self) -> None:
        with self._changed:
            self._changed.notify_all()
