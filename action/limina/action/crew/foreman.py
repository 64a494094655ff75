"""The lease holder's part in a shared measurement: it posts the orders, and counts the answers."""

from limina.action.crew.lookout import Lookout
from limina.action.referee import Measured, Observer
from limina.action.scribe import Scribe
from limina.core.board import sheet_for
from limina.core.operations.experiments import lineage_of
from limina.core.operations.orders import PostOrders
from limina.kb.forecast import forecast
from limina.kb.measurement import Measurement
from limina.kb.orders import Sheet
from limina.kb.runs import Needed
from limina.kb.verdict import next_step

_LOOK_EVERY = 0.05
_AFTER_THE_GOAL = ("baseline_pairs", "holdout_pairs", "fresh_pairs")


class Foreman:
    def __init__(self, scribe: Scribe) -> None:
        self._scribe, self.lookout = scribe, Lookout(scribe.store)

    def measure(self, name: str, record: Measurement, observer: Observer) -> Measured:
        """As `Referee.measure`, but it raises Stale once nothing waits for `name`.

        A duel that has beaten an outdated champion comes back undecided, before it uses the holdout.
        """
        board = None
        while True:
            if board is not self.lookout.board:
                sheet = sheet_for(board := self.lookout.board, name, record)
                if not isinstance(needed := next_step(sheet.record), Needed) or self._is_moot(record, needed):
                    return Measured(sheet.record, sheet.logs)
                self._supply(name, sheet)
            if observer.cancel.wait(_LOOK_EVERY) or observer.stop_reason():
                reason = observer.stop_reason() or "it was cancelled"
                return Measured(sheet.record.model_copy(update={"stopped": reason}), sheet.logs)

    def _is_moot(self, record: Measurement, needed: Needed) -> bool:
        outdated = record.plan.trees.champion != lineage_of(self._scribe.kb.state).champion_tree
        return record.plan.kind == "duel" and outdated and needed.stage in _AFTER_THE_GOAL

    def _supply(self, name: str, sheet: Sheet) -> None:
        """Each posting is a push, so it waits until a lane could run short."""
        placed, ahead = sheet.placed, forecast(sheet)
        waiting = [order for order in ahead if order.lane is None]
        soon = waiting[: max(self._scribe.kb.mission.settings.parallel, len(waiting) // 2)]
        if any(order.place not in placed for order in soon):
            self._scribe.do(PostOrders(name, sheet.record, tuple(ahead)), paced=False)
