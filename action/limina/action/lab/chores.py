"""The git work and the measuring that reviews leave for a run."""

from limina.action.lab.lab import Lab, Listener
from limina.action.lab.rebasing import move_base
from limina.action.standalone import experiment_to_verify
from limina.core.board import verification_sheet
from limina.core.champion import restore_champion, restore_experiment
from limina.core.code import PatchConflict
from limina.core.operations.experiments import lineage_of
from limina.core.operations.review.agenda import Chore
from limina.core.operations.review.chores import MeasureAgain, RecordVerification, SendBack
from limina.core.operations.review.rest import EndChores, WakeForChores
from limina.core.store.transaction import Operation
from limina.kb.errors import LiminaError
from limina.kb.notes import Experiment
from limina.kb.verdict import plan_again


def do_chore(lab: Lab, chore: Chore) -> None:
    """Take one step. A duel that it registers is for the caller to measure."""
    operation: Operation | None
    match chore:
        case Chore.WAKE:
            operation = WakeForChores()
        case Chore.VERIFY:
            operation = _verify(lab)
        case Chore.MOVE_BASE:
            operation = move_base(lab.code, lab.scribe.store)
        case Chore.MEASURE_AGAIN:
            operation = _measure_again(lab)
        case Chore.END:
            operation = EndChores()
    if operation:
        lab.scribe.do(operation)


def _measure_again(lab: Lab) -> Operation | None:
    kb, code = lab.scribe.kb, lab.code
    chores, champion = kb.state.chores, lineage_of(kb.state).champion_tree
    if not chores.again or kb.state.measuring:
        return None
    note = kb.note(chores.again[0], Experiment)
    if chores.attempt:
        attempt = kb.note(chores.attempt, Experiment)
        return SendBack(note.id, f"Measured again as {attempt.id}, it is {attempt.verdict}. {attempt.reason}")
    restore_champion(code, kb)
    restore_experiment(code, kb, note)
    try:
        candidate = code.apply(champion, kb.patch(note.id))
    except PatchConflict:
        return SendBack(note.id, "It no longer applies.")
    return MeasureAgain(note.id, champion, candidate, code.diff(champion, candidate))


def _verify(lab: Lab) -> Operation | None:
    kb = lab.scribe.kb
    name = kb.state.chores.verify[0]
    try:
        experiment = experiment_to_verify(kb, name)
        restore_experiment(lab.code, kb, experiment)
        plan = plan_again(kb.measurement(experiment.id))
        again = lab.measure(verification_sheet(kb), plan, Listener(lab)).measurement
    except LiminaError as error:
        return RecordVerification(name, str(error))
    if again.stopped and (lab.halted.is_set() or lab.out_of_time()):
        return None
    return RecordVerification(name, f"Measuring ended early: {again.stopped}" if again.stopped else again)
