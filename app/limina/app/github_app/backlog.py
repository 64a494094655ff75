"""Work that waits in memory. Repeats of a task coalesce, and what is lost with the process, a sweep finds."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

from limina.app.github_app.metrics import BACKLOG, TASK_SECONDS, TASKS
from limina.core.github.errors import RateLimited
from limina.kb.errors import LiminaError

log = logging.getLogger(__name__)
Task = TypeVar("Task", bound=Hashable)

CAPACITY = 50_000
RETRY_SECONDS = (1, 5, 30, 120, 600)


class Backlog(Generic[Task]):
    """It lives on the event loop. `perform` runs in a thread, and returns in how many seconds to repeat."""

    def __init__(self, name: str, perform: Callable[[Task], float | None], workers: int) -> None:
        self._name, self._perform, self._workers = name, perform, workers
        self._loop = asyncio.get_running_loop()
        self._threads = ThreadPoolExecutor(workers, name)
        self._timers: dict[Task, asyncio.TimerHandle] = {}
        self._due: dict[Task, None] = {}  # in order of arrival
        self._running: dict[Task, asyncio.Future[float | None]] = {}
        self._failures: dict[Task, int] = {}
        self._closed = False
        for state, tasks in (("later", self._timers), ("due", self._due), ("running", self._running)):
            BACKLOG.labels(name, state).set_function(tasks.__len__)

    def add(self, task: Task, delay: float = 0) -> bool:
        """The earliest wish wins, and one that comes while the task runs repeats it. False if full."""
        when, timer = self._loop.time() + delay, self._timers.get(task)
        if task in self._due or (timer and timer.when() <= when):
            return True
        if self._closed or (not timer and len(self._timers) + len(self._due) >= CAPACITY):
            self._failures.pop(task, None)
            return False
        if timer:
            timer.cancel()
        self._timers[task] = self._loop.call_at(when, self._make_due, task)
        return True

    def add_from_thread(self, task: Task, delay: float = 0) -> None:
        if not self._closed:
            self._loop.call_soon_threadsafe(self.add, task, delay)

    async def close(self, seconds: float) -> None:
        """Start tasks for `seconds` more, take no new ones, and let those that are running finish."""
        self._closed, deadline = True, self._loop.time() + seconds
        for task, timer in list(self._timers.items()):
            timer.cancel()
            if seconds and timer.when() < self._loop.time() + RETRY_SECONDS[0]:
                self._make_due(task)
        self._timers.clear()
        while self._running and (left := deadline - self._loop.time()) > 0:
            await asyncio.wait(self._running.values(), timeout=left)
        if self._due:
            log.info("Leaving %d %s tasks to the next sweep.", len(self._due), self._name)
            self._due.clear()
        await asyncio.to_thread(self._threads.shutdown)

    def _make_due(self, task: Task) -> None:
        del self._timers[task]
        self._due[task] = None
        self._start()

    def _start(self) -> None:
        while len(self._running) < self._workers:
            if (task := next((task for task in self._due if task not in self._running), None)) is None:
                return
            del self._due[task]
            self._running[task] = self._loop.run_in_executor(self._threads, self._timed, task)
            self._running[task].add_done_callback(partial(self._finish, task))

    def _timed(self, task: Task) -> float | None:
        with TASK_SECONDS.labels(self._name).time():
            return self._perform(task)

    def _finish(self, task: Task, outcome: asyncio.Future[float | None]) -> None:
        del self._running[task]
        failures, error = self._failures.pop(task, 0), outcome.exception()
        TASKS.labels(self._name, "failed" if error else "done").inc()
        if error is None:
            again = outcome.result()
        else:
            again = RETRY_SECONDS[failures] if failures < len(RETRY_SECONDS) else None
            if again:
                self._failures[task] = failures + 1
                again = max(again, error.seconds or 60) if isinstance(error, RateLimited) else again
            then = f"Trying again in {again:.0f} s." if again else "It is left to the next sweep."
            trace = None if isinstance(error, LiminaError) else error
            log.warning("%s failed: %s %s", task, error, then, exc_info=trace)
        if again is not None:
            self.add(task, again)
        self._start()
