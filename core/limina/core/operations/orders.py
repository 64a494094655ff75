"""Posting orders and answering them. Only the lease holder posts, and a lane answers only what it claimed."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil

from limina.core.board import (
    BOARD,
    Board,
    board_of,
    is_job,
    job_lane,
    open_orders,
    own_lane,
    sheet_for,
    wanted_sheets,
)
from limina.core.operations.experiments import Stale
from limina.core.operations.runs import lease_held
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import Refused
from limina.kb.measurement import Measurement
from limina.kb.orders import Answer, Order, Place
from limina.kb.state import Status


@dataclass(frozen=True)
class PostOrders:
    """`record` begins the sheet, if it is new. An order that is posted already stays as it is."""

    name: str
    record: Measurement
    orders: tuple[Order, ...]

    def apply(self, kb: Transaction) -> Result:
        if self.name not in wanted_sheets(kb):
            raise Stale(f"Those orders are stale: nothing waits for {self.name} any more.")
        board = board_of(kb)
        sheet = sheet_for(board, self.name, self.record)
        orders = {order.place: order for order in self.orders} | sheet.placed
        board.sheets[self.name] = sheet.model_copy(update={"orders": list(orders.values())}).counted()
        kb.write(BOARD, board)
        return {}


@dataclass(frozen=True)
class Exchange:
    """A lane hands in `answers`, gives back whatever else it had, and claims up to `appetite` orders.

    `job` is None for the lease holder, which puts the sheet `first` before the others.
    """

    job: int | None
    answers: Mapping[tuple[str, Place], Answer] = field(default_factory=dict)
    appetite: int = 0
    first: str | None = None

    def apply(self, kb: Transaction) -> Result:
        lease, board = lease_held(kb, self.job), board_of(kb)
        before = board.model_dump_json()
        lane = own_lane(lease.epoch) if self.job is None else job_lane(self.job)
        for name, order in list(board.claimed()):
            if order.lane == lane and (answer := self.answers.get((name, order.place))):
                if any(run.seed != order.seed for run in answer.runs.values()):
                    raise Refused("That run did not use the seed that was registered for it.")
                board.put(name, order.model_copy(update={"answer": answer}))
                if (job := board.job(self.job or 0)) and not job.proven:
                    job.proven, board.failures = True, 0
        for other in {order.lane or "" for _, order in board.claimed()}:
            if other == lane or (self.job is None and not is_job(other)):  # or an earlier run's
                board.release(other, lost=False)
        if self.appetite and kb.state.status == Status.RUNNING:
            self._claim(board, lane, lanes=len(kb.state.crew) + 1)
        if board.model_dump_json() != before:
            lease.last_write = kb.now
            kb.write(BOARD, board)
        return {}

    def _claim(self, board: Board, lane: str, lanes: int) -> None:
        """Sheets share the lanes evenly. A lane stays with its sheet, whose arms it has set up."""
        waiting = {name: open_orders(sheet, lane) for name, sheet in board.sheets.items()}
        busy = Counter(name for name, _ in {(name, order.lane) for name, order in board.claimed()})
        known = {name for name, _ in self.answers}
        if names := [name for name, orders in waiting.items() if orders]:
            name = min(names, key=lambda name: (name != self.first, busy[name], name not in known))
            for order in waiting[name][: min(self.appetite, ceil(len(waiting[name]) / lanes))]:
                board.put(name, order.model_copy(update={"lane": lane}))
