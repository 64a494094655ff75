"""With `parallel`, the agent goes on while its experiments are measured, several at a time."""

import threading
from concurrent.futures import Future
from contextlib import suppress

from limina.action.lab.experiments import Experiments
from limina.action.lab.lab import Lab
from limina.action.lab.verdicts import confirm_champion
from limina.action.workspace import Workspace
from limina.core.champion import tree_before
from limina.core.code import PatchConflict
from limina.core.operations.confirmations import unconfirmed_win
from limina.core.operations.experiments import Register, lineage_of
from limina.core.operations.review.agenda import next_chore
from limina.core.store.transaction import Result
from limina.kb.errors import Refused
from limina.kb.measurement import Trees, Verdict
from limina.kb.notes import Experiment

GO_ON = (
    "Other runners are measuring it, and your workspace is back at the champion. Go on with an idea that "
    "does not depend on this one: the verdict comes under `meanwhile` in a later result. Or call `wait`."
)


class SideBySide(Experiments):
    """A win never changes files under the agent: the workspace catches up in the next measuring tool."""

    def __init__(self, lab: Lab, workspace: Workspace) -> None:
        self._footing = lineage_of(lab.scribe.kb.state).champion_tree
        self._works: dict[str, Future[None]] = {}
        self._housekeeping = threading.RLock()
        self._untold = set(lab.scribe.kb.state.measuring)
        self._news: list[str] = []
        self._target_told = False
        super().__init__(lab, workspace, at_once=lab.scribe.kb.mission.settings.parallel)

    @property
    def footing(self) -> str:
        return self._footing

    def catch_up(self) -> str:
        if conflicts := self._move_to_champion():
            raise Refused(f"{conflicts} Then try again.")
        return self._footing

    def news(self) -> str:
        kb = self.lab.scribe.kb
        with self._lock:
            ended = sorted(self._untold - set(kb.state.measuring))
            self._untold = self._untold.difference(ended) | set(kb.state.measuring)
            news, self._news = self._news, []
            met = bool(kb.state.standing and kb.state.standing.target_met)
            news += ["The target is met."] * (met and not self._target_told)
            self._target_told = met
        notes = (kb.note(name, Experiment) for name in ended)
        return " ".join([*(f"{note.id} is {note.verdict}: {note.reason}" for note in notes), *news])

    def restore_edits(self, patch: bytes) -> bool:
        """They may have been made to the champion before a win that came in meanwhile."""
        kb, present = self.lab.scribe.kb, self._footing
        for footing in (present, *(tree_before(kb, win) for win in reversed(kb.state.open_wins))):
            with self._lock, suppress(PatchConflict):
                self._footing = footing
                restored = super().restore_edits(patch)
                if clash := self._move_to_champion():
                    self._news.append(clash)
                return restored
        self._footing = present
        raise PatchConflict("The edits apply to no champion.")

    def wait(self, name: str) -> Result:
        result = super().wait(name)
        if result["verdict"] is None:
            return result | {"reason": "It is still being measured. Call `wait` again when you are ready."}
        self._untold.discard(result["id"])
        return result

    def finish_measuring(self, only: str | None = None) -> None:
        kb = self.lab.scribe.kb
        self._start(housekeeping=only is None and bool(unconfirmed_win(kb) or next_chore(kb)))
        while work := self._unfinished(only):
            if not self.lab.quiet.wait_for(work, only):
                break
        if conflicts := self._move_to_champion():
            self._news.append(conflicts)

    def _registered(self, name: str, operation: Register) -> Result:
        self._untold.add(name)
        self._start()
        if (note := self.lab.scribe.kb.note(name, Experiment)).kind != "duel":
            return self.wait(name)
        self._reset(self._footing)
        if note.finished or self.lab.scribe.kb.measurement(name).invalid:
            return self.wait(name)
        return {"id": name, "verdict": None, "reason": GO_ON}

    def _start(self, *, housekeeping: bool = False) -> None:
        with self._lock, suppress(RuntimeError):  # Once it is closed, the next run takes the work up.
            for name in self.lab.scribe.kb.state.measuring:
                if name not in self._works:
                    self._works[name] = self._threads.submit(self._see_through, name)
            if housekeeping and self._works.get("", _DONE).done():
                self._works.pop("", _DONE).result()
                self._works[""] = self._threads.submit(self._keep_house)

    def _unfinished(self, only: str | None) -> Future[None] | None:
        """It raises what went wrong in any that has ended."""
        with self._lock:
            for name in [name for name, work in self._works.items() if work.done()]:
                self._works.pop(name).result()
            return self._works.get(only) if only else next(iter(self._works.values()), None)

    def _see_through(self, name: str) -> None:
        """A win is confirmed before its `wait` ends. A loss waits for nothing."""
        self._measure_once(name)
        won = self.lab.scribe.kb.note(name, Experiment).verdict == Verdict.WIN
        self._start(housekeeping=not won and next_chore(self.lab.scribe.kb) is not None)
        if won:
            self._keep_house()

    def _keep_house(self) -> None:
        with self._housekeeping:
            confirm_champion(self.lab)
            self._do_chores()

    def _return_to_champion(self, trees: Trees, *, won: bool, inherited: bool) -> None:
        """That was done when the experiment was registered."""

    def _reset(self, tree: str) -> None:
        with self._lock:
            self.workspace.reset(tree)
            self._footing = tree

    def _move_to_champion(self) -> str | None:
        """Carry the agent's edits over. Return what it must mend first, if anything."""
        with self._lock:
            code, champion = self.lab.code, lineage_of(self.lab.scribe.kb.state).champion_tree
            if champion == self._footing:
                return None
            edits, clash = self.all_changes(), None
            if edits.invalid:  # Moving would lose what the patch leaves out.
                return f"Your workspace cannot move to the new champion. {edits.invalid}"
            try:
                tree = code.apply(champion, edits.patch)
            except PatchConflict:
                own = {path: edit.new for path, edit in code.edits(self._footing, edits.tree).items()}
                tree = code.with_files(champion, own)
                both = ", ".join(sorted(own.keys() & code.changed_paths(self._footing, champion))[:10])
                clash = (
                    f"A win has changed what you are editing: {both}. Your version is kept, so it lacks the "
                    "win's change: see `git diff`, and merge the two."
                )
            self.workspace.reset(tree)
            self.workspace.changes(champion, [])  # The champion becomes the agent's HEAD.
            self._footing = champion
            self._news.append("Your workspace now stands on the new champion.")
            return clash


_DONE: Future[None] = Future()
_DONE.set_result(None)
