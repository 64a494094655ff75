"""Prepared checkouts. Base is set up once; each arm is a copy of that, changed and set up again."""

import math
import os
import time
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path, PurePosixPath

from limina.action.referee.arm import Arm
from limina.action.referee.checkouts import Source
from limina.action.referee.commands import Commands, Failed, Step
from limina.action.referee.keeping import Inventory, KeptArm, digest
from limina.action.referee.mirror import Stamps, differences, remove, stamps
from limina.action.referee.observer import Stopped
from limina.action.sandbox.protocol import room_in
from limina.action.workspace.rules import quoted
from limina.core.code import Code, Edit
from limina.kb.measurement import Evaluator

FIRST_SETUP_SECONDS = 3600
# Many builds do not notice when one of these changes.
_INCLUDED = frozenset({".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".pxd", ".pxi"})


class Arms:
    """All that is kept for one base. Only `setup` ever writes in an arm, and only its own tree's."""

    def __init__(
        self,
        code: Code,
        folder: Path,
        evaluator: Evaluator,
        tree: str,
        commands: Commands,
        kept: Inventory | None,
    ) -> None:
        self.folder, self.evaluator = folder, evaluator
        self.source = Source(code, tree, evaluator.hidden)
        self.base = Arm(folder / "base")
        self._arms: list[Arm] = []
        self._revisions: list[Arm] = []
        # By tree and command of `checks`.
        self.tests_passed: dict[tuple[str | None, str], int] = {}
        surroundings = (
            commands.sandbox.isolated,
            sorted(commands.access.env.items()),
            os.environ.get("PATH"),
        )
        self._made_with = digest((tree, evaluator.setup, [*evaluator.hidden], surroundings))
        if not (kept and self._take_up(kept)):
            remove(folder)
            self._generated = self._build(self.base, self.source, commands, "base")
            self._base_ready = time.time()
        self.hidden = self.source.check_out_hidden(folder / "hidden")
        inside = commands.sandbox.inside
        self.movable = inside(self.base.room).home == inside(room_in(folder)).home

    def serves(self, evaluator: Evaluator, tree: str) -> bool:
        mine = self.evaluator
        return (tree, evaluator.setup, evaluator.hidden) == (self.source.tree, mine.setup, mine.hidden)

    def inventory(self) -> Inventory:
        def listed(arms: list[Arm]) -> list[KeptArm]:
            return [arm.kept() for arm in arms if arm.tree and not arm.over]

        return Inventory(
            made_with=self._made_with,
            base=self.base.kept(),
            base_ready=self._base_ready,
            arms=listed(self._arms),
            revisions=listed(self._revisions),
            generated=[*map(os.fsencode, self._generated)],
            tests_passed={
                script: passed
                for (tree, script), passed in self.tests_passed.items()
                if tree == self.base.tree
            },
        )

    def _take_up(self, kept: Inventory) -> bool:
        if kept.made_with != self._made_with:
            return False
        (base := Arm.left(kept.base, self.folder)).check(base)
        if base.tree is None:
            return False
        self.base = base
        self._arms = [Arm.left(each, self.folder) for each in kept.arms]
        self._revisions = [Arm.left(each, self.folder) for each in kept.revisions]
        self._generated, self._base_ready = set(map(os.fsdecode, kept.generated)), kept.base_ready
        self.tests_passed = {(self.base.tree, script): n for script, n in kept.tests_passed.items()}
        for stale in set(self.folder.iterdir()) - {a.folder for a in (base, *self._arms, *self._revisions)}:
            remove(stale)
        return True

    def arm(self, tree: str, commands: Commands, role: str, keep: Collection[str]) -> Arm:
        """The arm for `tree`. It takes the place of one whose tree is not in `keep`."""
        if tree == self.source.tree and not self.evaluator.setup:
            return self.base
        arm = self._place(self._arms, tree, keep)
        if arm.tree == tree:
            return arm
        commands.observer.progress(f"Preparing the {role}")
        held, present = arm.tree, arm.forget()
        if not self.evaluator.setup and commands.sandbox.has_layers:
            remove(arm.folder)
            self.source.lay(self.source.edits(self.source.tree, tree), room_in(arm.folder).checkout)
            arm.over = self.base.room
        elif held and not self.evaluator.setup:
            self.source.apply(self.source.edits(held, tree), arm.room.checkout)
        else:
            before = self._derive(arm, edits := self.source.edits(self.source.tree, tree), present)
            written = self._set_up(arm, self.source, commands, role, before)
            if edits and (others := written - self._generated - edits.keys()):
                raise Failed(
                    f"With this change, `setup` writes {quoted(min(others))}, which is not part of it. Leave "
                    "that file alone or, if it is editable, change it yourself."
                )
        arm.tree = tree
        return arm

    def revision(self, tree: str, commands: Commands, role: str, keep: Collection[str]) -> Arm:
        """A point in history may share little with base, so it is set up from nothing."""
        arm = self._place(self._revisions, tree, keep)
        if arm.tree != tree:
            source = Source(self.source.code, tree, self.evaluator.hidden, self.source.secret)
            self._build(arm, source, commands, role)
        return arm

    def _place(self, arms: list[Arm], tree: str, keep: Collection[str]) -> Arm:
        usable = [arm for arm in arms if arm.tree == tree] or [arm for arm in arms if arm.tree not in keep]
        if not usable:
            taken = {arm.folder for arm in (*self._arms, *self._revisions)}
            folders = (self.folder / f"arm-{number}" for number in count(1))
            arms.append(Arm(next(folder for folder in folders if folder not in taken)))
        (arm := (usable or arms)[-1]).check(self.base)
        return arm

    def _build(self, arm: Arm, source: Source, commands: Commands, role: str) -> set[str]:
        arm.forget()
        remove(arm.folder)
        source.check_out(arm.room.checkout)
        arm.room.home.mkdir()
        written = self._set_up(arm, source, commands, role)
        arm.tree = source.tree
        return written

    def _derive(self, arm: Arm, edits: Mapping[str, Edit], present: Stamps | None) -> Stamps | None:
        """Return the stamps of what was not edited, if they are known."""
        if self.evaluator.setup and not self.movable:
            # Without a sandbox each arm has its own path, and a copied install would point at base's.
            remove(arm.folder)
            arm.room.home.mkdir(parents=True)
        else:
            arm.mirror.reflect(self.base.folder, self.base.stamps, present)
        if afresh := self.evaluator.setup and (not self.movable or _outdates_build(edits)):
            remove(arm.room.checkout)
            self.source.check_out(arm.room.checkout)
        if self.evaluator.setup and edits:
            # Bytecode and some builds compare times in whole seconds; the file system's clock lags a tick.
            time.sleep(min(1.1, max(0.0, math.floor(self._base_ready) + 1.02 - time.time())))
        self.source.apply(edits, arm.room.checkout)
        return None if afresh else arm.mirror.own

    def _set_up(
        self, arm: Arm, source: Source, commands: Commands, role: str, before: Stamps | None = None
    ) -> set[str]:
        """Return the tree's own files that `setup` wrote."""
        if not (script := self.evaluator.setup):
            return set()
        commands.observer.progress(f"Running `setup` for the {role}")
        first = self.base.setup_seconds
        limit = max(self.evaluator.timeout, 300 + 10 * first if first else FIRST_SETUP_SECONDS)
        before = before or stamps(arm.folder)
        outcome = commands.run(Step("setup", script, limit), arm.room, role, keep_writes=True)
        arm.setup_seconds = outcome.seconds
        changed = (path.partition("/") for path in differences(before, arm.stamps))
        return {path for top, _, path in changed if top == arm.room.checkout.name and path in source.visible}


def _outdates_build(edits: Mapping[str, Edit]) -> bool:
    """Whether an incremental build might keep a product of the old source, such as a deleted module."""
    return any(edit.new is None or PurePosixPath(path).suffix in _INCLUDED for path, edit in edits.items())


def not_its_fault(role: str, failure: Failed) -> Stopped:
    return Stopped(f"the {role} itself failed, which is not the candidate's fault. {failure}")
