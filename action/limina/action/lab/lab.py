"""One lease holder's means of measuring, and its ear for the referee."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from limina.action.lab.equipment import Equipment
from limina.action.lab.purse import Purse
from limina.action.lab.quiet import Quiet
from limina.action.referee import Measured, Observer
from limina.action.sandbox.policy import allow_line
from limina.action.scribe import Scribe
from limina.core import budget
from limina.core.code import Code
from limina.core.operations.baseline import Begin
from limina.core.operations.experiments import RecordSamples
from limina.core.operations.guidance import ReportBlockedHosts
from limina.kb.errors import Refused
from limina.kb.measurement import Measurement
from limina.kb.verdict import decide

if TYPE_CHECKING:
    from limina.action.crew.foreman import Foreman

# How much measuring a killed run can lose. A push costs more than a local commit.
SECONDS_BETWEEN_SAVES = {"local": 5, "remote": 60}


@dataclass(frozen=True)
class Lab:
    """Once `halted` is set, measuring stops and stays unfinished, for the next run to take up."""

    code: Code
    scribe: Scribe
    equipment: Equipment
    purse: Purse
    halted: threading.Event
    foreman: "Foreman | None" = None
    quiet: Quiet = field(default_factory=Quiet)

    def measure(self, name: str, record: Measurement, listener: Observer) -> Measured:
        """Here, or with a `foreman` on several runners. `name` is that of its sheet on the board."""
        if self.foreman:
            return self.foreman.measure(name, record, listener)
        return self.equipment.referee.measure(record, listener)

    def begin(self, commit: str, start_tree: str | None = None) -> None:
        """Preflight the mission on `commit`, and make that the baseline."""
        mission, tree = self.scribe.kb.mission, self.code.tree_of(commit)
        with self.quiet.agent_waiting():
            preflight = self.equipment.referee.preflight(mission.settings, tree, Listener(self))
        if not preflight.ok:
            advice = ["`limina preflight` shows what is withheld here."] * bool(mission.settings.hidden)
            raise Refused(
                "\n".join(["The preflight failed, so no work began.", *preflight.problems, *advice])
            )
        self.scribe.do(Begin(mission, commit, tree, preflight, start_tree))

    def out_of_time(self) -> str | None:
        state = self.scribe.kb.state
        return budget.exhausted(state, state.spent(self.scribe.store.clock()), "hours")

    def report_blocked(self, hosts: Sequence[str]) -> str:
        """Tell the team which hosts were denied, and return what to tell the agent."""
        if not hosts:
            return ""
        allowed = self.scribe.kb.mission.settings.network
        line = allow_line([*(() if allowed == "open" else allowed), *hosts])
        self.scribe.do(ReportBlockedHosts(tuple(hosts), line))
        return f"The sandbox blocked {', '.join(hosts)}. Only the team can allow that, with `{line}`."


class Listener(Observer):
    """With `experiment`, the samples so far are saved now and then."""

    def __init__(self, lab: Lab, experiment: str | None = None) -> None:
        super().__init__()
        self.cancel = lab.halted
        self.abandoned: str | None = None
        self._lab, self._experiment, self._saved = lab, experiment, time.monotonic()

    def progress(self, text: str) -> None:
        self._lab.scribe.say("progress", f"{self._experiment}: {text}" if self._experiment else text)

    def save(self, measurement: Measurement) -> None:
        scribe = self._lab.scribe
        pause = SECONDS_BETWEEN_SAVES["remote" if scribe.store.branch.is_remote else "local"]
        if self._experiment and time.monotonic() - self._saved > pause and decide(measurement) is None:
            scribe.do(RecordSamples(self._experiment, measurement))
            self._saved = time.monotonic()

    def stop_reason(self) -> str | None:
        return self.abandoned or ("the budget of hours ran out" if self._lab.out_of_time() else None)

    @contextmanager
    def quiet(self) -> Iterator[Callable[[], bool]]:
        with self._lab.quiet.measuring(self.cancel) as undisturbed:
            yield undisturbed

    def blocked(self, hosts: Sequence[str]) -> None:
        self._lab.report_blocked(hosts)
