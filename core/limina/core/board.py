"""The board: with `parallel`, the orders that wait for a runner, and the jobs hired to run them.

A lane is whatever carries out orders: a measuring job, or the lease holder's own machine.
"""

from collections.abc import Iterator
from datetime import datetime

from limina.core.operations.confirmations import unconfirmed_win
from limina.core.operations.experiments import lineage_of
from limina.kb.forecast import forecast
from limina.kb.measurement import Measurement
from limina.kb.orders import Order, Sheet
from limina.kb.reader import Kb
from limina.kb.record import Record
from limina.kb.runs import used_seeds

BOARD = "mission/board.json"
# An order that was lost with this many jobs may be what kills them, so it is left to the lease holder.
MOST_LOSSES = 2


class Hire(Record):
    """A measuring job that was asked for and has not left. It is `proven` once it has answered an order."""

    number: int
    at: datetime
    proven: bool = False


class Board(Record):
    """`failures` counts the jobs in a row that ended badly before they had answered anything."""

    sheets: dict[str, Sheet] = {}
    hired: int = 0
    jobs: list[Hire] = []
    failures: int = 0

    def job(self, number: int) -> Hire | None:
        return next((job for job in self.jobs if job.number == number), None)

    def claimed(self) -> Iterator[tuple[str, Order]]:
        for name, sheet in self.sheets.items():
            yield from ((name, order) for order in sheet.orders if order.lane and order.answer is None)

    def put(self, name: str, order: Order) -> None:
        """In place of the sheet's order for the same run."""
        orders = self.sheets[name].placed | {order.place: order}
        self.sheets[name] = self.sheets[name].model_copy(update={"orders": list(orders.values())})

    def release(self, lane: str, *, lost: bool) -> None:
        for name, order in list(self.claimed()):
            if order.lane == lane:
                self.put(name, order.model_copy(update={"lane": None, "losses": order.losses + lost}))


def job_lane(number: int) -> str:
    return f"job {number}"


def own_lane(epoch: int) -> str:
    return f"run {epoch}"


def is_job(lane: str) -> bool:
    return lane.startswith("job ")


def confirmation_sheet(kb: Kb) -> str:
    lineage = lineage_of(kb.state)
    return f"confirmation {lineage.baseline_tree[:12]} {lineage.champion_tree[:12]}"


def verification_sheet(kb: Kb) -> str:
    """Each request gets its own, so that no verification takes up the runs of an earlier one."""
    return f"verification {kb.state.chores.verify[0]} {kb.state.chores.verified + 1}"


def wanted_sheets(kb: Kb) -> list[str]:
    """An experiment's sheet goes by its id."""
    confirmation = [confirmation_sheet(kb)] if unconfirmed_win(kb) else []
    return [*confirmation, *kb.state.measuring, *(verification_sheet(kb) for _ in kb.state.chores.verify[:1])]


def board_of(kb: Kb) -> Board:
    """Without the sheets of what has been decided since it was written."""
    if kb.files.read(BOARD) is None:
        return Board()
    board = kb.record(BOARD, Board)
    board.sheets = {name: board.sheets[name] for name in wanted_sheets(kb) if name in board.sheets}
    return board


def sheet_for(board: Board, name: str, record: Measurement) -> Sheet:
    """The sheet, counted. It starts anew from `record` if a run without a crew has taken that further."""
    sheet = board.sheets[name].counted() if name in board.sheets else None
    return sheet if sheet and _size(sheet.record) >= _size(record) else Sheet(record=record)


def measured_so_far(kb: Kb, experiment: str) -> Measurement:
    """With what the board has of it, so that no counted run is dropped."""
    return sheet_for(board_of(kb), experiment, kb.measurement(experiment)).record


def open_orders(sheet: Sheet, lane: str) -> list[Order]:
    """What `lane` could take, the most urgent first."""
    placed = sheet.placed
    waiting = (order for order in forecast(sheet) if order.place in placed and order.lane is None)
    return [order for order in waiting if order.losses < MOST_LOSSES or not is_job(lane)]


def _size(record: Measurement) -> int:
    return len(used_seeds(record)) + sum(map(len, record.probe_runs.values()))
