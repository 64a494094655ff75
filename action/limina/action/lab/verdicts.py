"""Recording a verdict, though another experiment may win at any moment."""

from limina.action.lab.lab import Lab
from limina.core.code import PatchConflict
from limina.core.operations.experiments import RecordSamples, Stale, Supersede, lineage_of
from limina.kb.measurement import Verdict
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


def _on_the_new_champion(lab: Lab, samples: RecordSamples) -> Supersede:
    kb = lab.scribe.kb
    champion = lineage_of(kb.state).champion_tree
    try:
        candidate = lab.code.apply(champion, kb.patch(samples.experiment))
    except PatchConflict:
        candidate = champion
    return Supersede(samples, champion, candidate, lab.code.diff(champion, candidate))
