"""Challenge reviews: a fresh conversation that can only read, for each win and when progress stops."""

import tempfile
import threading
import time
from contextlib import AbstractContextManager
from pathlib import Path

from limina.action.brief import brief, instructions
from limina.action.engines.choose import Seat, open_engine
from limina.action.engines.protocol import Activity, Engine, NoReceipts
from limina.action.lab.experiments import Experiments
from limina.action.lab.lab import Lab
from limina.action.sandbox.protocol import Access, Room
from limina.action.supervisor.furnishing import furnish
from limina.action.supervisor.momentum import MOST_REPEATS, Momentum
from limina.action.tools.calling import READING_TOOLS, call_tool
from limina.action.tools.desk import Desk
from limina.core import queries
from limina.core.champion import restore_experiment
from limina.core.headway import headway_of
from limina.core.operations import challenges
from limina.core.operations.experiments import lineage_of
from limina.core.operations.runs import Warn
from limina.core.project import Host
from limina.core.store.transaction import Operation
from limina.kb.errors import LiminaError, Refused
from limina.kb.notes import Experiment, Note
from limina.kb.settings import EngineName
from limina.kb.state import Status
from limina.kb.text import fenced

MOST_REQUESTS, MOST_SECONDS, MOST_OF_THE_BUDGET = 30, 15 * 60, 0.1
REQUESTS_TO_WRITE = 3
WRITE_NOW = "Your time is up. Use no more tools, and write your review now from what you have seen."
NO_ANSWER = "The reviewer gave no answer within its limits, so nothing was checked."
ON_A_WIN = "An independent reviewer tried to break your win. Weigh this as advice, and fix what is right:"
ON_THE_DIRECTION = (
    "Step back, and decide whether to continue, change direction or stop. Record that in a `strategy` note. "
    "Then experiment, or use `checkpoint` to ask or to finish."
)


class _PutOff(Exception):
    """The team or the end of the run comes first. The review stays due."""


class Reviews:
    """One at a time, in the caller's thread, while the referee holds back."""

    def __init__(self, host: Host, lab: Lab, name: EngineName) -> None:
        self._host, self._lab, self._name = host, lab, name
        self._lock = threading.Lock()
        self._failed: set[str] = set()
        self._engine: Engine | None = None
        self._momentum = Momentum()
        self._most_requests = self._most_usd = self._until = 0.0
        self._cut_short = False

    def catch_up(self, *, direction: bool) -> str:
        """Hold the reviews that are due, and return what to tell the agent of them."""
        advice = []
        with self._lock:
            try:
                wins = challenges.unreviewed_wins(self._lab.scribe.kb)
                for win in (win for win in wins if win.id not in self._failed):
                    advice.append(self._review_win(win))
                if direction and headway_of(self._lab.scribe.kb).calls_for == "review":
                    advice.append(self._review_direction())
            except _PutOff:
                pass
        return "\n\n".join(filter(None, advice))

    def attend(self) -> None:
        """Call it often, from another thread."""
        used = self._lab.purse.used
        spent = used.requests >= self._most_requests or used.usd >= self._most_usd
        over = spent or time.monotonic() > self._until or self._momentum.repeats >= MOST_REPEATS
        if (engine := self._engine) and (over or self._must_yield()):
            self._cut_short = True
            engine.interrupt()

    def close(self) -> None:
        """Wait for a review that the end of the run has put off."""
        while not self._lock.acquire(timeout=0.05):
            self.attend()
        self._lock.release()

    def _review_win(self, win: Experiment) -> str:
        kb = self._lab.scribe.kb
        notes = [_shown(kb.note(name, Note)) for name in win.links if name[0] in "HF"]
        task = [
            f"Review the win {win.id}: {win.title}. {win.reason} Your copy of the code has it applied.",
            *notes,
            f"The patch:\n\n{fenced(queries.artifact(kb, win.id)['patch'], 'diff')}",
            _asking_for(challenges.CHALLENGE_SECTIONS),
        ]
        if (answer := self._ask(win.id, task, win)) is None:
            self._failed.add(win.id)
            return ""
        return f"{ON_A_WIN}\n\n{self._record(challenges.ReviewWin(win.id, self._name, answer))}"

    def _review_direction(self) -> str:
        trouble = headway_of(self._lab.scribe.kb).trouble
        task = [
            f"{trouble}. Review the mission's direction. Your copy of the code is the champion.",
            _asking_for(challenges.CHALLENGE_SECTIONS + challenges.STRATEGY_SECTIONS),
            "Begin the Direction Decision with one word: continue, pivot or stop.",
        ]
        review = self._record(challenges.ReviewDirection(self._name, self._ask("the direction", task, None)))
        heading = f"{trouble}.{' An independent reviewer looked at the direction:' * bool(review)}"
        return "\n\n".join(filter(None, [heading, review, ON_THE_DIRECTION]))

    def _record(self, operation: Operation) -> str:
        names = self._lab.scribe.do(operation, "reviewer")["ids"]
        return "\n\n".join(_shown(self._lab.scribe.kb.note(name, Note)) for name in names)

    def _ask(self, subject: str, task: list[str], win: Experiment | None) -> str | None:
        """The reviewer's answer, or None once it is on the record why there is none."""
        lab = self._lab
        if self._must_yield() or lab.purse.empty():
            raise _PutOff
        lab.scribe.say("text", f"A reviewer is looking at {subject}.")
        prompt = "\n\n".join([brief(lab.scribe.kb, lab.scribe.store.clock()), "# Your task", *task])
        try:
            with (
                lab.quiet.busy(),
                tempfile.TemporaryDirectory(dir=lab.equipment.scratch, ignore_cleanup_errors=True) as folder,
                open_engine(self._seat(Path(folder), win), lab.equipment, lab.scribe) as engine,
            ):
                answer = self._turn(engine, prompt, MOST_REQUESTS)
                return answer or self._turn(engine, WRITE_NOW, REQUESTS_TO_WRITE) or NO_ANSWER
        except (LiminaError, OSError) as error:
            if self._must_yield():
                raise _PutOff from error
            lab.scribe.do(Warn(f"The review of {subject} failed, and work goes on without it. {error}"))
            return None

    def _turn(self, engine: Engine, prompt: str, requests: int) -> str:
        """Nothing if it was cut short, since the last message is then no review."""
        state, used = self._lab.scribe.kb.state, self._lab.purse.used
        left = state.limits.usd - state.spend.usd - used.usd
        share = min(MOST_OF_THE_BUDGET * state.limits.usd, left / 2)
        self._most_requests, self._most_usd = used.requests + requests, used.usd + max(share, 1e-6)
        self._until, self._momentum, self._cut_short = time.monotonic() + MOST_SECONDS, Momentum(), False
        last: list[Activity] = []

        def note(activity: Activity) -> None:
            last[:] = [activity]
            self._momentum.note(activity)

        self._engine = engine
        try:
            answer = engine.turn(prompt, note).strip()
        finally:
            self._engine = None
        if not self._cut_short or (last and last[0].kind == "text" and "critical issues" in answer.lower()):
            return answer
        if self._must_yield():
            raise _PutOff
        return ""

    def _seat(self, folder: Path, win: Experiment | None) -> Seat:
        lab, kb = self._lab, self._lab.scribe.kb
        room, tree = Room(folder / "workspace", folder / "home"), lineage_of(kb.state).champion_tree
        if win:
            restore_experiment(lab.code, kb, win)
            tree = kb.measurement(win.id).plan.trees.candidate
        furnish(lab, room, tree)
        desk = Desk(self._host, lab.scribe, _no_measuring)
        # Without the mission's secrets and hosts, it can change nothing outside either.
        return Seat(
            self._name,
            room,
            Access(hosts=[]),
            instructions("reviewer"),
            lambda name, arguments, key: call_tool(desk, name, arguments, key),
            NoReceipts(),
            tools=READING_TOOLS,
        )

    def _must_yield(self) -> bool:
        if self._lab.halted.is_set():
            return True
        state = self._lab.scribe.kb.state
        return bool(state.pending) or state.status != Status.RUNNING


def _no_measuring() -> AbstractContextManager[Experiments]:
    raise Refused("A reviewer can only read.")


def _asking_for(headings: tuple[str, ...]) -> str:
    return f"Answer under these headings: {', '.join(f'`## {heading}`' for heading in headings)}."


def _shown(note: Note) -> str:
    texts = (f"{heading}: {note.text(heading)}" for heading in note.sections if heading != "Links")
    return "\n".join([f"{note.id} {note.title}", *texts])
