"""The agent's conversation: resumed from an earlier run if that can be done, else begun from the brief."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import replace

from limina.action.brief import brief, instructions
from limina.action.continuation.catching_up import guidance_since, unfinished_edits
from limina.action.continuation.keeper import Keeper, Saved
from limina.action.continuation.sealing import Unusable
from limina.action.engines.choose import Seat, open_engine
from limina.action.engines.protocol import Activity, Engine, EngineFailure, FailureKind, TranscriptRejected
from limina.action.lab.experiments import Experiments
from limina.action.sandbox.protocol import Room
from limina.action.supervisor.inbox import Inbox, render_guidance
from limina.action.tools.calling import CallTool
from limina.core.code import PatchConflict
from limina.core.operations.runs import Warn
from limina.kb.notes import Run
from limina.kb.settings import EngineName

RESUMED = (
    "The run that held this conversation has ended, and a new one goes on with it. Whatever you left running "
    "or kept outside the workspace is gone, and the record may have moved on. It has the last word:"
)
EDITS_KEPT = "The workspace holds the unfinished edits of an earlier conversation or run: see `git status`."
AT_THE_CHAMPION = "The workspace is the same as the champion."


class Researcher:
    """The engine starts with the first turn. Only a model engine has a `keeper`."""

    def __init__(
        self,
        name: EngineName,
        experiments: Experiments,
        room: Room,
        inbox: Inbox,
        call: CallTool,
        keeper: Keeper | None,
    ) -> None:
        self.engine: Engine | None = None
        self.resumed = False
        self._experiments, self._lab, self._inbox, self._keeper = experiments, experiments.lab, inbox, keeper
        self._seat = Seat(name, room, self._lab.equipment.access, instructions(), call, inbox)
        self._held = ExitStack()
        # What the conversation is told first, until the model has answered.
        self._opening: list[str] | None = []

    def start(self) -> Engine:
        if self.engine:
            return self.engine
        saved, problem = self._load()
        workspace = [self._restore_edits(saved)] if saved or (problem and self._has_a_past()) else []
        if saved and not problem:
            try:
                engine = self._open(replace(self._seat, resume=saved.transcript))
            except TranscriptRejected as error:
                problem = f"was rejected ({error})"
            else:
                self._opening = [*workspace, render_guidance(guidance_since(self._lab.scribe.kb, saved))]
                return engine
        if problem and (saved or self._has_a_past()):
            self._warn_of_fresh_start(f"The saved conversation {problem}")
        self._opening = workspace
        return self._open(self._seat)

    def turn(self, prompt: str, report: Callable[[Activity], None]) -> None:
        """A conversation that cannot go on is replaced, and its turn is over."""

        def note(activity: Activity) -> None:
            self._opening = None
            report(activity)

        engine, scribe = self.start(), self._lab.scribe
        opening = []
        if self._opening is not None:
            opening = [RESUMED * self.resumed, brief(scribe.kb, scribe.store.clock()), *self._opening]
        try:
            engine.turn("\n\n".join(filter(None, [*opening, self._inbox.hand_over(), prompt])), note)
        except EngineFailure as failure:
            if self._lab.halted.is_set() or not (reason := self._reason_to_replace(failure)):
                raise
            self._warn_of_fresh_start(reason)
            self.close()
            self._inbox.take_back(heard_too=True)
            self._opening = [EDITS_KEPT if self._experiments.all_changes().patch else AT_THE_CHAMPION]
            self._open(self._seat)
        finally:
            self._inbox.take_back()

    def interrupt(self) -> None:
        if self.engine:
            self.engine.interrupt()

    def close(self) -> None:
        """End the engine and all that it started. Its transcript can still be saved."""
        with self._lab.quiet.agent_awake():
            self._lab.quiet.suspend_agent = nullcontext
            self._held.close()

    def save_if_due(self) -> None:
        if self._keeper and self._keeper.due and not self._lab.quiet.is_waiting:
            self.save()

    def save(self) -> None:
        if self._keeper and self.engine:
            self._keeper.save(self._gather)

    def _gather(self) -> Saved:
        assert self.engine
        with self._lab.quiet.busy():
            seq, changes = self._lab.scribe.kb.state.seq, self._experiments.all_changes()
            return Saved(self._seat.engine, seq, changes.tree, changes.patch, self.engine.transcript())

    def _open(self, seat: Seat) -> Engine:
        engine = self.engine = self._held.enter_context(
            open_engine(seat, self._lab.equipment, self._lab.scribe)
        )
        self.resumed, self._lab.quiet.suspend_agent = seat.resume is not None, engine.suspended
        return engine

    def _load(self) -> tuple[Saved | None, str | None]:
        """What was saved, and why its conversation cannot be resumed."""
        if self._keeper is None:
            return None, None
        try:
            saved = self._keeper.load()
        except Unusable as problem:
            return None, str(problem)
        if saved.engine != self._seat.engine:
            return saved, f"is that of {saved.engine}"
        return saved, None if saved.transcript else "was too large to keep, or had not begun"

    def _has_a_past(self) -> bool:
        state = self._lab.scribe.kb.state
        return state.counts.get(Run.prefix, 0) > 1 and bool(state.spend.usd or state.spend.tokens)

    def _restore_edits(self, saved: Saved | None) -> str:
        """Return what to tell the agent of its workspace."""
        scribe = self._lab.scribe
        try:
            if self._experiments.restore_edits(unfinished_edits(scribe.kb, saved)):
                return EDITS_KEPT
        except PatchConflict:
            scribe.do(Warn("The unfinished edits no longer apply to the champion, and are dropped."))
        return AT_THE_CHAMPION

    def _reason_to_replace(self, failure: EngineFailure) -> str | None:
        """Nothing for a fresh conversation that was never answered: another would fare the same."""
        answered = self._opening is None
        if failure.kind == FailureKind.OVERFLOW and (answered or self.resumed):
            return "The conversation outgrew the model's context"
        if failure.kind == FailureKind.SPOILED and (answered or self.resumed):
            return "The provider could no longer read the conversation"
        if failure.kind in (FailureKind.OTHER, FailureKind.DECLINED) and self.resumed and not answered:
            return f"The provider refused the resumed conversation ({failure})"
        return None

    def _warn_of_fresh_start(self, reason: str) -> None:
        self._lab.scribe.do(Warn(f"{reason}, so a fresh conversation starts from the brief."))
