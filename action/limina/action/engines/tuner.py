"""The engine that needs no model: it searches the mission's knobs, through the same tools as any agent."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import takewhile
from typing import Any

from limina.action.engines.protocol import Activity, Receipts, Transcript
from limina.action.tools.calling import CallTool
from limina.core.store.store import Store
from limina.core.store.transaction import Result
from limina.core.views.headline import headline
from limina.kb.errors import Refused
from limina.kb.measurement import Verdict
from limina.kb.notes import Experiment, Finding, Guidance, Hypothesis
from limina.kb.state import Status
from limina.kb.text import shorten

TRIALS_PER_KNOB, MOST_TRIALS = 5, 40
ROUNDS_WITHOUT_A_WIN = 2
_NO_READER = (
    "The tuner only searches the mission's knobs, and cannot act on guidance. Use another engine for that."
)


class _Interrupted(Exception):
    pass


class Tuner:
    """A turn is one round: tune, duel the best values, conclude. All that it knows is in the record."""

    model = None

    def __init__(self, store: Store, call: CallTool, receipts: Receipts) -> None:
        self._receipts = receipts
        self._store, self._call, self._interrupted = store, call, False

    def turn(self, prompt: str, report: Callable[[Activity], None]) -> str:
        self._interrupted = False
        try:
            self._decline(prompt)
            self._round()
        except _Interrupted:
            pass
        except Refused:
            state = self._store.read().state
            if state.status == Status.RUNNING and not state.pending and not self._interrupted:
                raise
        return ""

    def steer(self, text: str) -> bool:
        return False

    def interrupt(self) -> None:
        self._interrupted = True

    def suspended(self) -> AbstractContextManager[None]:
        return nullcontext()

    def take_blocked_hosts(self) -> tuple[str, ...]:
        return ()

    def transcript(self) -> Transcript | None:
        return None

    def _use(self, tool: str, **arguments: Any) -> Result:
        if self._interrupted:
            raise _Interrupted
        return self._call(tool, arguments, None)

    def _decline(self, prompt: str) -> None:
        """The replies come before the receipt, so that a crash between them leaves nobody unanswered."""
        kb = self._store.read()
        for name in kb.state.pending:
            if "Replies" not in kb.note(name, Guidance).sections:
                self._use("reply", guidance=name, text=_NO_READER)
        self._receipts.heard(prompt)
        self._receipts.answered()

    def _round(self) -> None:
        kb = self._store.read()
        if kb.state.measuring:
            self._use("wait", id=kb.state.measuring[0])
        self._conclude()
        if self._finish() or kb.state.spend.experiments >= kb.state.limits.experiments:
            return
        settings = kb.mission.settings
        names = [key for keys in settings.knobs.values() for key in keys]
        round_number = kb.state.counts.get(Hypothesis.prefix, 0) + 1
        hypothesis = self._use(
            "hypothesize",
            title=shorten(
                f"Round {round_number}: other values of {', '.join(names)} do better",
                200,
            ),
            statement=f"Some values in the knobs' ranges {settings.goal} better than the champion's.",
            refuted_if="the best values that the search finds do not beat the champion in a duel.",
        )["id"]
        self._use(
            "checkpoint",
            objective=f"Tune the knobs to {settings.goal}.",
            next_step=f"Search for {hypothesis}'s values.",
        )
        tuned = self._use(
            "tune", hypothesis=hypothesis, trials=min(TRIALS_PER_KNOB * len(names), MOST_TRIALS)
        )
        values = ", ".join(f"{key}={value}" for keys in tuned["best"].values() for key, value in keys.items())
        title = f"Set {values}" if tuned["changed"] else "Keep the values, since the search found none better"
        self._use("experiment", hypothesis=hypothesis, title=shorten(title, 200), quick=not tuned["changed"])
        self._conclude()
        self._finish()

    def _conclude(self) -> None:
        """Write the finding of the latest experiment, if it lacks one."""
        latest = next(self._store.read().newest(Experiment), None)
        if (
            latest is None
            or not latest.finished
            or any(link.startswith(Finding.prefix) for link in latest.links)
        ):
            return
        outcome = "beats the champion" if latest.verdict == Verdict.WIN else "does not beat the champion"
        title = (
            f"{latest.title.removeprefix('Set ')} {outcome}"
            if latest.kind == "duel"
            else "The search found no better values"
        )
        text = "Optuna searched the knobs on one seed and tried the best few on others. " + (
            "The referee then measured the best against the champion, on fresh seeds."
            if latest.kind == "duel"
            else "None did better than the champion's values, so there was no duel."
        )
        self._use("conclude", experiment=latest.id, title=shorten(title, 200), text=text)

    def _finish(self) -> bool:
        kb = self._store.read()
        losses = list(takewhile(lambda note: note.verdict != Verdict.WIN, kb.newest(Experiment)))
        if kb.state.standing and kb.state.standing.target_met:
            why = "The target is met."
        elif len(losses) >= ROUNDS_WITHOUT_A_WIN:
            why = f"The last {len(losses)} rounds found nothing better."
        else:
            return False
        limit = "Only the knobs were searched, within their ranges; a change to the code may gain more."
        self._use("checkpoint", then="finish", text=f"{why} Result: {headline(kb)}. {limit}")
        return True
