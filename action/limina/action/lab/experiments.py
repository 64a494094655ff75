"""An experiment from the workspace to its verdict. Measuring goes on in a thread, so a wait can end early."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from wcmatch import glob

from limina.action.lab.chores import do_chore
from limina.action.lab.lab import Lab, Listener
from limina.action.workspace import Changes, Workspace
from limina.core import queries
from limina.core.champion import restore_experiment
from limina.core.lifecycle import is_due
from limina.core.operations.experiments import (
    RecordConfirmation,
    RecordSamples,
    Register,
    Stale,
    lineage_of,
    require_room_for_experiment,
    unconfirmed_win,
)
from limina.core.operations.review.agenda import Chore, next_chore
from limina.core.operations.runs import Restart
from limina.core.store.transaction import Result
from limina.kb.errors import Refused
from limina.kb.links import STATE
from limina.kb.measurement import Probe, Trees, Verdict
from limina.kb.notes import Experiment
from limina.kb.planning import plan_confirmation

AGENT = "agent"
WORKSPACE = "workspace"
_NO_CHANGE = "The workspace is the same as the champion, so there was nothing to measure: edit first."


class Experiments:
    def __init__(self, lab: Lab, workspace: Workspace) -> None:
        self.lab, self.workspace = lab, workspace
        self._thread, self._lock = ThreadPoolExecutor(max_workers=1), threading.RLock()
        self._work: Future[None] | None = None
        self._listener: Listener | None = None
        self._submitted: tuple[str, str] | None = None
        # Even with guidance pending, no turn begins on a champion that a review has outdated.
        if next_chore(kb := lab.scribe.kb) or lineage_of(kb.state).unconfirmed:
            self.finish_measuring()

    def close(self) -> None:
        self.lab.halted.set()
        self._thread.shutdown()

    def duel(self, hypotheses: Sequence[str], title: str, quick: bool, key: str | None) -> Result:
        kb = self.lab.scribe.kb
        require_room_for_experiment(kb)
        champion = lineage_of(kb.state).champion_tree
        changes = self.workspace.changes(champion, kb.mission.settings.editable_paths)
        invalid = changes.invalid or (None if changes.patch or quick else _NO_CHANGE)
        return self._run(
            Register(tuple(hypotheses), title, champion, changes.tree, changes.patch, invalid, quick), key
        )

    def probe(
        self,
        hypotheses: Sequence[str],
        title: str,
        command: str,
        at: Sequence[str],
        repeat: int,
        key: str | None,
    ) -> Result:
        require_room_for_experiment(self.lab.scribe.kb)
        champion = lineage_of(self.lab.scribe.kb.state).champion_tree
        changes = self.all_changes() if WORKSPACE in at else Changes(champion, b"", [])
        trees = {name: changes.tree if name == WORKSPACE else self._tree_at(name) for name in at}
        probe = Probe(command=command, at=trees, repeat=repeat)
        operation = Register(
            tuple(hypotheses), title, champion, changes.tree, changes.patch, changes.invalid, probe=probe
        )
        return self._run(operation, key)

    def all_changes(self) -> Changes:
        """The agent's edits to any file, for what cannot win: a probe or a proposal."""
        champion = lineage_of(self.lab.scribe.kb.state).champion_tree
        edited = self.workspace.changes(champion, []).paths
        return self.workspace.changes(champion, [glob.escape(path) for path in edited])

    def wait(self, name: str) -> Result:
        if (note := self.lab.scribe.kb.note(name, Experiment)).imported:
            raise Refused(f"{note.id} was imported, so the referee has no verdict to wait for.")
        name = note.id
        self.finish_measuring()
        kb = self.lab.scribe.kb
        result = queries.result_of(kb, name)
        if result["verdict"] is None:
            advice = (
                "Measuring is on hold while you work. Leave the files as they are, and call `wait` to go on."
            )
            return result | {"reason": advice}
        return result

    def finish_measuring(self) -> None:
        """Measure whatever the record lacks, also from an earlier run. Guidance ends the wait early."""
        with self._lock:
            kb = self.lab.scribe.kb
            if self._work is None and (kb.state.measuring or unconfirmed_win(kb) or next_chore(kb)):
                self._work = self._thread.submit(self._measure_all)
            work = self._work
        if work and self.lab.quiet.wait_for(work):
            with self._lock:
                self._work = None if self._work is work else self._work
            work.result()

    def abandon(self, why: str) -> None:
        """End the present experiment as INCONCLUSIVE. Submitting the same change resumes its score."""
        if self._listener:
            self._listener.abandoned = why

    def _run(self, operation: Register, key: str | None) -> Result:
        with self._lock:
            name = self.lab.scribe.do(operation, AGENT, key)["id"]
            self._submitted = (name, operation.candidate)
            if name in self.lab.scribe.kb.state.measuring:
                self._work = self._thread.submit(self._measure_all)
        return self.wait(name)

    def _measure_all(self) -> None:
        # First, so that a champion is confirmed before anything can replace it.
        self._confirm()
        self._measure_registered()
        self._confirm()
        self._do_chores()

    def _measure_registered(self) -> None:
        scribe = self.lab.scribe
        for name in scribe.kb.state.measuring:
            if not self.lab.halted.is_set():
                with suppress(Stale):  # A review has ended it meanwhile.
                    self._measure(scribe.kb.note(name, Experiment))

    def _do_chores(self) -> None:
        lab, scribe = self.lab, self.lab.scribe
        before = scribe.kb.state.lineage
        while (chore := next_chore(scribe.kb)) and not lab.halted.is_set() and not lab.out_of_time():
            do_chore(lab, chore)
            if chore in (Chore.MOVE_BASE, Chore.MEASURE_AGAIN):
                self._measure_registered()
                self._confirm()
        after = scribe.kb.state.lineage
        if before and after and before != after and self.workspace.managed:
            self.workspace.reset(after.champion_tree)
            if before.base != after.base and is_due(scribe.kb.state, scribe.store.clock()):
                scribe.do(Restart("The base has moved, so a fresh run sets up the workspace."))

    def _measure(self, note: Experiment) -> None:
        lab, kb = self.lab, self.lab.scribe.kb
        inherited = self._submitted is None or self._submitted[0] != note.id
        if inherited:
            restore_experiment(lab.code, kb, note)
        self._listener = Listener(lab, note.id)
        measured = lab.equipment.referee.measure(kb.measurement(note.id), self._listener)
        record = measured.measurement
        # A win is not given up only because the hours ran out while it was measured again.
        put_off = note.id == kb.state.chores.attempt and lab.out_of_time()
        if put_off or (lab.halted.is_set() and not self._listener.stop_reason()):
            record = record.model_copy(update={"stopped": None})
        verdict = lab.scribe.do(RecordSamples(note.id, record, measured.logs), "referee").get("verdict")
        if verdict and note.kind == "duel":
            self._return_to_champion(record.plan.trees, won=verdict == Verdict.WIN, inherited=inherited)

    def _return_to_champion(self, trees: Trees, *, won: bool, inherited: bool) -> None:
        if not self.workspace.managed:
            return
        now = self.workspace.changes(trees.champion, self.lab.scribe.kb.mission.settings.editable_paths)
        # Edits made since, by an agent that guidance woke, are in no record, so they stay.
        if now.tree == trees.candidate or (inherited and now.tree == trees.champion):
            self.workspace.reset(trees.candidate if won else trees.champion)

    def _confirm(self) -> None:
        kb = self.lab.scribe.kb
        if (win := unconfirmed_win(kb)) is None or self.lab.halted.is_set():
            return
        lineage = lineage_of(kb.state)
        baseline = lineage.baseline_tree
        trees = Trees(
            baseline=baseline, base=lineage.base_tree, champion=baseline, candidate=lineage.champion_tree
        )
        plan = plan_confirmation(kb.mission.settings, trees, timing=kb.state.timing)
        record = self.lab.equipment.referee.measure(plan, Listener(self.lab)).measurement
        if not record.stopped:
            with suppress(Stale):
                self.lab.scribe.do(RecordConfirmation(win, record), "referee")

    def _tree_at(self, revision: str) -> str:
        kb, code = self.lab.scribe.kb, self.lab.code
        lineage = lineage_of(kb.state)
        named = {"baseline": lineage.baseline_tree, "champion": lineage.champion_tree}
        if revision in named:
            return named[revision]
        # An older revision can hold the hidden files under another name.
        if kb.mission.settings.hidden:
            raise Refused(
                "This mission has hidden files, so `at` can be only `workspace`, `champion` or `baseline`."
            )
        tree = code.tree_of(lineage.base + revision[4:] if revision.startswith("HEAD") else revision)
        if code.git.resolve(f"{tree}:kb/{STATE}") or "stash" in revision:
            raise Refused(f"`{revision}` is not a revision of the repository's code.")
        return tree
