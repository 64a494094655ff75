"""With `parallel`, a duel can beat a champion that another win has replaced meanwhile."""

from dataclasses import dataclass, replace

from limina.core.operations.experiments import (
    BeingMeasured,
    RecordSamples,
    Register,
    holdout_attempts_left,
    lineage_of,
)
from limina.core.store.transaction import Result, Transaction
from limina.kb.notes import Experiment
from limina.kb.verdict import used_holdout


@dataclass(frozen=True)
class Supersede:
    """End such a duel, and register `patch`, which makes the same change to the present `champion`.

    Without a patch, the change no longer applies. It does nothing if the champion has moved again.
    """

    samples: RecordSamples
    champion: str
    candidate: str
    patch: bytes

    def apply(self, kb: Transaction) -> Result:
        note = kb.note(self.samples.experiment, Experiment)
        if self.champion != lineage_of(kb.state).champion_tree:
            return {}
        outcome = "Its change does not apply to the new one, or is in it already"
        if self.patch and not note.finished:
            outcome = f"Its change is measured again as {self._register(kb, note)}"
        reason = f"It beat a champion that another win has since replaced. {outcome}."
        record = self.samples.measurement.model_copy(update={"outdated": reason})
        return replace(self.samples, measurement=record).apply(kb)

    def _register(self, kb: Transaction, note: Experiment) -> str:
        promised = len(kb.state.measuring) - 1 + used_holdout(self.samples.measurement)
        arms, allowed = (self.champion, self.candidate, self.patch), holdout_attempts_left(kb) > promised
        again = Register(tuple(note.parents), note.title, *arms, again=True, may_use_holdout=allowed)
        try:
            return str(again.apply(kb)["id"])
        except BeingMeasured as already:
            return already.experiment
