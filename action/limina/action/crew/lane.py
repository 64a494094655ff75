"""Carrying out orders on this machine, be it a measuring job's or the lease holder's."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from limina.action.crew.lookout import Lookout
from limina.action.lab.lab import Lab, Listener
from limina.action.referee.observer import Stopped
from limina.core.board import Board, job_lane, open_orders, own_lane
from limina.core.champion import restore_champion, restore_experiment
from limina.core.operations.orders import Exchange
from limina.core.operations.review.requests import experiment_behind
from limina.core.store.pace import PUSHES_PER_MINUTE, Pace
from limina.kb.measurement import Plan
from limina.kb.notes import Experiment
from limina.kb.orders import Answer, Order, Place
from limina.kb.state import Status

SHORTEST_BATCH_SECONDS = 3


class Lane:
    """`job` is None on the lease holder's machine, which measures only while the agent waits for a result.

    `available` says whether more may be claimed.
    """

    def __init__(self, lab: Lab, lookout: Lookout, job: int | None, available: Callable[[], bool]) -> None:
        self._lab, self._lookout, self._job, self._available = lab, lookout, job, available
        self._name = job_lane(job) if job else own_lane(lab.scribe.require_lease().epoch)
        self._running: _OrderListener | None = None
        self._empty: Board | None = None
        self._restored: set[str] = set()
        self._pace = Pace(lab.halted)  # It is only asked for its room, and never waited for.
        self.last_seconds = 0.0

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def work(self) -> bool:
        """Go on until nothing is left to claim, and tell whether there was anything.

        A measuring job raises Stopped if its machine cannot run the champion.
        """
        if not self._may_claim() or not self._sees_work():
            return False
        answers: dict[tuple[str, Place], Answer] = {}
        try:
            while claimed := self._exchange(answers):
                answers = {}
                for name, plan, order in claimed:
                    if answer := self._carry_out(name, plan, order):
                        answers[name, order.place] = answer
        except Stopped:
            self._lab.scribe.do(Exchange(self._job, answers), paced=False)
            raise
        return True

    def attend(self) -> None:
        """Call it often, from another thread. It ends a run that nobody will count."""
        if listener := self._running:
            disturbed = self._job is None and listener.timed and not self._available()
            if disturbed or not self._is_open() or listener.name not in self._lookout.board.sheets:
                listener.cancel.set()

    def _is_open(self) -> bool:
        lab = self._lab
        return lab.scribe.kb.state.status == Status.RUNNING and not (lab.halted.is_set() or lab.out_of_time())

    def _may_claim(self) -> bool:
        return self._is_open() and self._available()

    def _sees_work(self) -> bool:
        if (board := self._lookout.board) is self._empty:
            return False
        found = any(order.lane == self._name for _, order in board.claimed())  # after a failed push
        if not (found := found or any(open_orders(sheet, self._name) for sheet in board.sheets.values())):
            self._empty = board
        return found

    def _exchange(self, answers: dict[tuple[str, Place], Answer]) -> list[tuple[str, Plan, Order]]:
        self._lookout.look(slower=0)  # Others have written meanwhile, so a push without this would fail.
        first = next(iter(self._lab.quiet.awaited), None)
        self._lab.scribe.do(Exchange(self._job, answers, self._appetite(), first), paced=False)
        self._pace.spend()
        board = self._lookout.board
        mine = ((name, order) for name, order in board.claimed() if order.lane == self._name)
        return [(name, board.sheets[name].record.plan, order) for name, order in mine]

    def _appetite(self) -> int:
        """One order at a time spreads the work best. Quick ones go in batches, since each claim is a push."""
        if not (self._may_claim() and self.last_seconds):
            return int(self._may_claim())
        self._pace.sharers = lanes = len(self._lab.scribe.kb.state.crew) + 1
        seconds = SHORTEST_BATCH_SECONDS if self._pace.has_room else 60 / PUSHES_PER_MINUTE * lanes
        return max(int(seconds / self.last_seconds), 1)

    def _carry_out(self, name: str, plan: Plan, order: Order) -> Answer | None:
        if not self._may_claim() or name not in self._lookout.board.sheets:
            return None
        began = time.monotonic()
        self._running = listener = _OrderListener(self._lab, name, plan, self._available)
        try:
            self._restore(name)
            answer = self._lab.equipment.referee.carry_out(plan, order, listener)
        except Stopped as reason:
            if listener.cancel.is_set() or listener.stop_reason():
                return None
            if self._job:
                raise
            answer = Answer(stopped=str(reason))
        finally:
            self._running = None
        self.last_seconds = time.monotonic() - began
        return answer

    def _restore(self, name: str) -> None:
        """A measuring job has only the commits and the record. The lease holder has the trees already."""
        if self._job and name not in self._restored:
            code, kb = self._lab.code, self._lab.scribe.kb
            restore_champion(code, kb)
            if name in kb.state.measuring:
                restore_experiment(code, kb, kb.note(name, Experiment))
            elif name.startswith("verification") and kb.state.chores.verify:
                restore_experiment(code, kb, experiment_behind(kb, kb.state.chores.verify[0])[1])
            self._restored.add(name)


class _OrderListener(Listener):
    """It never waits for the agent: an order that cannot run now goes back on the board."""

    def __init__(self, lab: Lab, name: str, plan: Plan, available: Callable[[], bool]) -> None:
        super().__init__(lab, name if name in lab.scribe.kb.state.measuring else None)
        self.cancel = threading.Event()
        self.name, self.timed, self._available = name, plan.rule is None or plan.rule.timing, available

    @contextmanager
    def quiet(self) -> Iterator[Callable[[], bool]]:
        if not self._available():
            self.cancel.set()
            raise Stopped("this machine is needed for something else")
        with super().quiet() as undisturbed:
            yield undisturbed
