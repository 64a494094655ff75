"""An experiment from the workspace to its verdict. Measuring goes on in a thread, so a wait can end early."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from wcmatch import glob

from limina.action.lab.chores import do_chore
from limina.action.lab.lab import Lab, Listener
from limina.action.lab.revisions import tree_at
from limina.action.lab.verdicts import confirm_champion, record_verdict
from limina.action.workspace import Changes, Workspace
from limina.core import queries
from limina.core.board import measured_so_far
from limina.core.champion import restore_experiment
from limina.core.lifecycle import is_due
from limina.core.operations.confirmations import unconfirmed_win
from limina.core.operations.experiments import (
    RecordSamples,
    Register,
    Stale,
    lineage_of,
    require_room_for_experiment,
)
from limina.core.operations.review.agenda import Chore, next_chore
from limina.core.operations.runs import Restart
from limina.core.store.transaction import Result
from limina.kb.errors import Refused
from limina.kb.measurement import Probe, Trees, Verdict
from limina.kb.notes import Experiment

AGENT = "agent"
WORKSPACE = "workspace"
_NO_CHANGE = "The workspace is the same as the champion, so there was nothing to measure: edit first."


class Experiments:
    """One at a time, with the workspace left as it is until the verdict."""

    def __init__(self, lab: Lab, workspace: Workspace, at_once: int = 1) -> None:
        self.lab, self.workspace, self.at_once = lab, workspace, at_once
        # Side by side, each experiment may be followed by its confirmation, and there are chores too.
        self._threads = ThreadPoolExecutor(max_workers=1 if at_once == 1 else 2 * at_once + 1)
        self._lock = threading.RLock()
        self._work: Future[None] | None = None
        self._listeners: dict[str, Listener] = {}
        self._submitted: tuple[str, str] | None = None
        # Even with guidance pending, no turn begins on a champion that a review has outdated.
        if next_chore(kb := lab.scribe.kb) or lineage_of(kb.state).unconfirmed:
            self.finish_measuring()

    def close(self) -> None:
        self.lab.halted.set()
        self._threads.shutdown()

    @property
    def footing(self) -> str:
        """The champion that the workspace's edits were made to."""
        return lineage_of(self.lab.scribe.kb.state).champion_tree

    def catch_up(self) -> str:
        """Make the present champion the workspace's footing, and return it."""
        return self.footing

    def news(self) -> str:
        """What has happened that the agent did not wait for."""
        return ""

    def restore_edits(self, patch: bytes) -> bool:
        """Put an earlier run's edits in the workspace, and tell if there are any. Raises PatchConflict."""
        if (tree := self.lab.code.apply(champion := self.footing, patch)) != champion:
            self.workspace.reset(tree)
            self.workspace.changes(champion, [])  # The champion stays the agent's HEAD.
        return tree != champion

    def duel(self, hypotheses: Sequence[str], title: str, quick: bool, key: str | None) -> Result:
        require_room_for_experiment(kb := self.lab.scribe.kb, self.at_once)
        champion = self.catch_up()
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
        require_room_for_experiment(self.lab.scribe.kb, self.at_once)
        champion = self.catch_up()
        changes = self.all_changes() if WORKSPACE in at else Changes(champion, b"", [])
        trees = {name: changes.tree if name == WORKSPACE else tree_at(self.lab, name) for name in at}
        probe = Probe(command=command, at=trees, repeat=repeat)
        operation = Register(
            tuple(hypotheses), title, champion, changes.tree, changes.patch, changes.invalid, probe=probe
        )
        return self._run(operation, key)

    def all_changes(self) -> Changes:
        """The agent's edits to any file, for what cannot win: a probe or a proposal."""
        with self._lock:
            champion = self.footing
            edited = self.workspace.changes(champion, []).paths
            return self.workspace.changes(champion, [glob.escape(path) for path in edited])

    def wait(self, name: str) -> Result:
        if (note := self.lab.scribe.kb.note(name, Experiment)).imported:
            raise Refused(f"{note.id} was imported, so the referee has no verdict to wait for.")
        self.finish_measuring(note.id)
        result = queries.result_of(self.lab.scribe.kb, note.id)
        if result["verdict"] is None:
            advice = (
                "Measuring is on hold while you work. Leave the files as they are, and call `wait` to go on."
            )
            return result | {"reason": advice}
        return result

    def finish_measuring(self, only: str | None = None) -> None:
        """Measure what the record lacks, or at least `only`. Guidance ends the wait early."""
        with self._lock:
            kb = self.lab.scribe.kb
            if self._work is None and (kb.state.measuring or unconfirmed_win(kb) or next_chore(kb)):
                self._work = self._threads.submit(self._measure_all)
            work = self._work
        if work and self.lab.quiet.wait_for(work):
            with self._lock:
                self._work = None if self._work is work else self._work
            work.result()

    def abandon(self, why: str) -> None:
        """End what is being measured as INCONCLUSIVE. Submitting the same change resumes its score."""
        for listener in list(self._listeners.values()):
            listener.abandoned = why

    def _run(self, operation: Register, key: str | None) -> Result:
        name = self.lab.scribe.do(replace(operation, at_once=self.at_once), AGENT, key)["id"]
        return self._registered(name, operation)

    def _registered(self, name: str, operation: Register) -> Result:
        with self._lock:
            self._submitted = (name, operation.candidate)
            if name in self.lab.scribe.kb.state.measuring:
                self._work = self._threads.submit(self._measure_all)
        return self.wait(name)

    def _measure_all(self) -> None:
        # First, so that a champion is confirmed before anything can replace it.
        confirm_champion(self.lab)
        self._measure_registered()
        confirm_champion(self.lab)
        self._do_chores()

    def _measure_registered(self) -> None:
        tried = set[str]()
        while untried := [name for name in self.lab.scribe.kb.state.measuring if name not in tried]:
            tried.add(untried[0])
            self._measure_once(untried[0])

    def _measure_once(self, name: str) -> None:
        lab, listener = self.lab, Listener(self.lab, name)
        while self._listeners.setdefault(name, listener) is not listener:  # Another thread is at it.
            time.sleep(0.1)
        try:
            if name in lab.scribe.kb.state.measuring and not lab.halted.is_set():
                with suppress(Stale):  # A review has ended it meanwhile.
                    self._measure(lab.scribe.kb.note(name, Experiment), listener)
        finally:
            del self._listeners[name]

    def _do_chores(self) -> None:
        lab, scribe = self.lab, self.lab.scribe
        before, rebuilt = scribe.kb.state.lineage, False
        while (chore := next_chore(scribe.kb)) and not lab.halted.is_set() and not lab.out_of_time():
            do_chore(lab, chore)
            if chore in (Chore.MOVE_BASE, Chore.MEASURE_AGAIN):
                rebuilt = True
                self._measure_registered()
                confirm_champion(lab)
        after = scribe.kb.state.lineage
        if rebuilt and before and after and before != after and self.workspace.managed:
            self._reset(after.champion_tree)
            if before.base != after.base and is_due(scribe.kb.state, scribe.store.clock()):
                scribe.do(Restart("The base has moved, so a fresh run sets up the workspace."))

    def _reset(self, tree: str) -> None:
        self.workspace.reset(tree)

    def _measure(self, note: Experiment, listener: Listener) -> None:
        lab, kb = self.lab, self.lab.scribe.kb
        inherited = self._submitted is None or self._submitted[0] != note.id
        if inherited:
            restore_experiment(lab.code, kb, note)
        measured = lab.measure(note.id, measured_so_far(kb, note.id), listener)
        record = measured.measurement
        # A win is not given up only because the hours ran out while it was measured again.
        put_off = note.id == kb.state.chores.attempt and lab.out_of_time()
        halted = lab.halted.is_set() and not listener.stop_reason()
        if record.stopped and (put_off or halted):
            unfinished = record.model_copy(update={"stopped": None})
            lab.scribe.do(RecordSamples(note.id, unfinished, measured.logs), "referee")
            return
        verdict = record_verdict(lab, RecordSamples(note.id, record, measured.logs))
        if note.kind == "duel":
            self._return_to_champion(record.plan.trees, won=verdict == Verdict.WIN, inherited=inherited)

    def _return_to_champion(self, trees: Trees, *, won: bool, inherited: bool) -> None:
        if not self.workspace.managed:
            return
        now = self.workspace.changes(trees.champion, self.lab.scribe.kb.mission.settings.editable_paths)
        # Edits made since, by an agent that guidance woke, are in no record, so they stay.
        if now.tree == trees.candidate or (inherited and now.tree == trees.champion):
            self.workspace.reset(trees.candidate if won else trees.champion)
