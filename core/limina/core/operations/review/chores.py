"""What a run records as it works through the chores. One that a newer review has overtaken does nothing."""

from collections.abc import Mapping
from dataclasses import dataclass

from limina.core.operations.control import wait_for
from limina.core.operations.experiments import Register, lineage_of
from limina.core.operations.guidance import Steer
from limina.core.operations.review.requests import experiment_behind
from limina.core.operations.review.rewinding import names, restate
from limina.core.store.transaction import Result, Transaction
from limina.core.views.inert import inline
from limina.kb import layout
from limina.kb.lineage import Carried, Lineage
from limina.kb.measurement import Decision, Measurement
from limina.kb.notes import Experiment, Guidance, GuidanceKind
from limina.kb.standing import recorded_standing
from limina.kb.state import Status
from limina.kb.text import number, shorten
from limina.kb.verdict import decide, holds

MOST_PATHS_SHOWN = 5


@dataclass(frozen=True)
class AskAboutEvaluator:
    commit: str
    paths: tuple[str, ...]

    def apply(self, kb: Transaction) -> Result:
        state, chores = kb.state, kb.state.chores
        if chores.base == self.commit and state.status == Status.RUNNING:
            chores.asked, chores.rest = state.counts.get(Guidance.prefix, 0), None
            more = len(self.paths) - MOST_PATHS_SHOWN
            shown = ", ".join(shorten(path, 100) for path in self.paths[:MOST_PATHS_SHOWN])
            how = "/limina approve" if state.ceiling else f"limina steer {state.mission} yes --kind APPROVAL"
            wait_for(
                kb,
                "answer",
                f"Commit {self.commit[:10]} may change how the goal is measured: it changes {shown}"
                f"{f' and {more} more' * (more > 0)}. To measure the baseline and the open wins again "
                f"in the new way, use `{how}`. After any other answer, the mission stays on its old base.",
            )
        return {}


@dataclass(frozen=True)
class KeepBase:
    commit: str
    why: str

    def apply(self, kb: Transaction) -> Result:
        chores = kb.state.chores
        if chores.base == self.commit:
            chores.base = chores.asked = None
            kb.emit("notice", f"The mission stays on {lineage_of(kb.state).base[:10]}: {self.why}.")
        return {}


@dataclass(frozen=True)
class MoveBase:
    """The champion of `old`, rebuilt for the chore `commit`.

    `carried` has the open wins that are in `new`, with their `patches`; `merged` those that its base has
    already. The others duel again. With `same`, the two champions differ in reports alone.
    """

    commit: str
    old: Lineage
    new: Lineage
    carried: Mapping[str, Carried]
    patches: Mapping[str, bytes]
    merged: tuple[str, ...]
    same: bool

    def apply(self, kb: Transaction) -> Result:
        state, chores = kb.state, kb.state.chores
        if chores.base != self.commit or state.lineage != self.old:
            return {}
        wins = state.open_wins
        # A headline that was still to be confirmed is measured on the new champion.
        confirmed = self.same and state.standing == recorded_standing(kb) is not None
        for win in wins:
            win.carried = self.carried.get(win.experiment, win.carried)
            win.fate = "merged" if win.experiment in self.merged else win.fate
        for path, patch in self.patches.items():
            kb.write(path, patch)
        left = [win for win in wins if win.fate == "open" and win.experiment not in self.carried]
        chores.base = chores.asked = None
        chores.again = [*(win.experiment for win in left), *chores.again]
        state.lineage = self.new.model_copy(deep=True)
        if not confirmed:
            restate(kb)
        elif kb.mission.settings.target and state.standing:
            state.lineage.unconfirmed = state.standing.source.endswith("/measurement.json")
        again = f" {names(left)} will be measured again." * bool(left)
        kb.emit("rebased", f"The champion now stands on {self.new.base[:10]}.{again}")
        return {}


@dataclass(frozen=True)
class MeasureAgain:
    """Register the change of `experiment`, which `patch` makes to the present champion."""

    experiment: str
    champion: str
    candidate: str
    patch: bytes

    def apply(self, kb: Transaction) -> Result:
        state, note = kb.state, kb.note(self.experiment, Experiment)
        current = self.champion == lineage_of(state).champion_tree and not state.measuring
        if current and state.chores.again[:1] == [note.id]:
            arms = (self.champion, self.candidate, self.patch)
            again = Register(tuple(note.parents), note.title, *arms, again=True)
            state.chores.attempt = again.apply(kb)["id"]
        return {}


@dataclass(frozen=True)
class SendBack:
    """Give the agent a change that no longer applies, or no longer wins."""

    experiment: str
    why: str

    def apply(self, kb: Transaction) -> Result:
        state, chores = kb.state, kb.state.chores
        if chores.again[:1] != [self.experiment] or state.status != Status.RUNNING:
            return {}
        chores.again, chores.attempt = chores.again[1:], None
        if win := state.win_of(self.experiment):
            win.fate = "rejected"
            kb.emit(
                "notice", f"{win.name} is out of the champion, and back with the agent. {inline(self.why)}"
            )
        text = (
            f"A review changed the champion, and the change of {self.experiment} is not in it. {self.why} "
            f"Its patch is in `read {self.experiment}`: rework it if the idea still holds."
        )
        return Steer(text, GuidanceKind.STEER, win.name if win else self.experiment).apply(kb)


@dataclass(frozen=True)
class RecordVerification:
    """`again` is the new measurement of the experiment behind `name`, or why there is none."""

    name: str
    again: Measurement | str

    def apply(self, kb: Transaction) -> Result:
        if self.name not in kb.state.chores.verify:
            return {}
        kb.state.chores.verify.remove(self.name)
        kb.state.chores.verified += 1
        if isinstance(self.again, str):
            kb.emit("notice", f"**{self.name} could not be verified.** {inline(self.again)}", self.name)
            return {}
        experiment = experiment_behind(kb, self.name)[1].id
        original, files = kb.measurement(experiment), kb.files.names(layout.data_folder(experiment))
        count = sum(name.startswith("verification-") for name in files)
        kb.write(path := layout.verification_path(experiment, count + 1), self.again)
        held = holds(original, self.again)
        lines = [
            f"**{self.name} {'holds' if held else 'does not hold'}.**\n",
            _line("Recorded", decide(original)),
            _line("Measured now", decide(self.again)),
            f"\nEvery sample is in `kb/{path}`.",
        ]
        kb.emit("notice", "\n".join(lines), self.name)
        return {"holds": held}


def _line(label: str, decision: Decision | None) -> str:
    assert decision
    interval = f" Gain: {' to '.join(map(number, decision.interval))}." if decision.interval else ""
    return f"- {label}: {inline(decision.reason)}{interval}"
