"""Recording a verdict and confirming a champion, though another experiment may win at any moment."""

from contextlib import suppress

from limina.action.lab.lab import Lab, Listener
from limina.core.board import confirmation_sheet
from limina.core.code import PatchConflict
from limina.core.operations.confirmations import RecordConfirmation, unconfirmed_win
from limina.core.operations.experiments import RecordSamples, Stale, lineage_of
from limina.core.operations.superseding import Supersede
from limina.kb.measurement import Trees, Verdict
from limina.kb.planning import plan_confirmation
from limina.kb.verdict import decide


def record_verdict(lab: Lab, samples: RecordSamples) -> Verdict:
    """A duel that beat an outdated champion is registered again. Raises Stale if a review has ended it."""
    scribe, decision = lab.scribe, decide(samples.measurement)
    if decision:
        try:
            scribe.do(samples, "referee")
        except Stale:
            if samples.experiment not in scribe.kb.state.measuring:
                raise
        else:
            return decision.verdict
    while not scribe.do(_on_the_new_champion(lab, samples), "referee"):
        pass
    return Verdict.INCONCLUSIVE


def confirm_champion(lab: Lab) -> None:
    """Measure it against the baseline, if the headline or the target still needs that."""
    kb = lab.scribe.kb
    if (win := unconfirmed_win(kb)) is None or lab.halted.is_set():
        return
    lineage = lineage_of(kb.state)
    baseline, champion = lineage.baseline_tree, lineage.champion_tree
    trees = Trees(baseline=baseline, base=lineage.base_tree, champion=baseline, candidate=champion)
    plan = plan_confirmation(kb.mission.settings, trees, timing=kb.state.timing)
    with suppress(Stale):
        record = lab.measure(confirmation_sheet(kb), plan, Listener(lab)).measurement
        if not record.stopped:
            lab.scribe.do(RecordConfirmation(win, record), "referee")


def _on_the_new_champion(lab: Lab, samples: RecordSamples) -> Supersede:
    kb = lab.scribe.kb
    champion = lineage_of(kb.state).champion_tree
    try:
        candidate = lab.code.apply(champion, kb.patch(samples.experiment))
    except PatchConflict:
        candidate = champion
    return Supersede(samples, champion, candidate, lab.code.diff(champion, candidate))
