"""Calls to an SDK, made one after another in a thread that the process does not wait for at exit."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue


class Orders:
    """A request sent as the engine dies is never answered, and a thread pool's exit would wait for it."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[], object], Future[object]] | None] = SimpleQueue()
        self._closed = False
        threading.Thread(target=self._carry_out, daemon=True).start()

    def submit(self, order: Callable[[], object]) -> Future[object]:
        outcome: Future[object] = Future()
        self._queue.put((order, outcome))
        return outcome

    def close(self) -> None:
        """Orders that have not begun are dropped."""
        self._closed = True
        self._queue.put(None)

    def _carry_out(self) -> None:
        while (item := self._queue.get()) and not self._closed:
            order, outcome = item
            try:
                outcome.set_result(order())
            except Exception as error:
                outcome.set_exception(error)
