"""Fresh runs of the baseline against the champion, for the mission's headline and its target."""

from dataclasses import dataclass

from limina.core.operations.experiments import Stale, lineage_of
from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.measurement import Measurement
from limina.kb.reader import Kb
from limina.kb.standing import champion_name, standing_from
from limina.kb.text import number
from limina.kb.verdict import decide


def unconfirmed_win(kb: Kb) -> str | None:
    """The champion that still has to meet the baseline, for the headline or for the target.

    It goes by the win that made it, or by its `champion_name` if a review did.
    """
    state, lineage, settings = kb.state, kb.state.lineage, kb.mission.settings
    if lineage is None or settings.goal is None or state.chores.champion_is_outdated:
        return None
    if lineage.unconfirmed:
        return champion_name(state)
    if not (wins := [win for win in state.wins if win.patch in lineage.patches and not win.carried]):
        return None
    latest = wins[-1].experiment
    known = (
        state.standing and state.standing.source == layout.measurement_path(latest) and not settings.target
    )
    return None if known or kb.files.read(layout.confirmation_path(latest)) else latest


@dataclass(frozen=True)
class RecordConfirmation:
    experiment: str
    measurement: Measurement

    def apply(self, kb: Transaction) -> Result:
        settings, decision = kb.mission.settings, decide(self.measurement)
        current = self.measurement.plan.trees.candidate == lineage_of(kb.state).champion_tree
        if decision is None or not current or unconfirmed_win(kb) != self.experiment:
            raise Stale("That confirmation is stale or unfinished.")
        kb.write(source := layout.confirmation_path(self.experiment), self.measurement)
        lineage_of(kb.state).unconfirmed = False
        if (standing := standing_from(kb, source, settings)) is None or settings.goal is None:
            kb.emit("warning", f"The champion could not be compared with the baseline. {decision.reason}")
            return {}
        kb.state.standing = standing
        values = f"{settings.goal.metric} {number(standing.baseline)} → {number(standing.best)}"
        kb.emit(
            "standing",
            f"Baseline against champion, in fresh runs: {values}."
            + " The target is met." * standing.target_met,
        )
        return {}
