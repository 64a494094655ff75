"""From what differs in a workspace to a patch that is safe to record, and whether it may be measured."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from limina.action.workspace.protocol import Changes
from limina.action.workspace.rules import (
    LINK,
    MAX_FILES,
    MAX_PATCH,
    MAX_TOTAL,
    SUBMODULE,
    BeyondLimits,
    Fault,
    Rules,
    readable,
    size_limit,
    too_deep,
)
from limina.action.workspace.scratch import Scratch
from limina.core.code import Code, Edit, PatchConflict, ancestors
from limina.core.redaction import Redactor


def _objects(edit: Edit) -> list[str]:
    return [entry.object for entry in (edit.old, edit.new) if entry]


def _fault_of_kind(path: str, edit: Edit, changed: Collection[str]) -> Fault | None:
    if edit.new is None:
        return None
    # A bare repository needs no `.git`, and git obeys its config when someone runs it there.
    bare = f"/{path}".endswith("/HEAD") and any(path[:-4] + n in changed for n in ("config", "commondir"))
    if edit.new.mode == SUBMODULE or (bare and edit.old is None):
        return Fault.NESTED
    if edit.new.mode == LINK:
        return Fault.SYMLINK
    return Fault.DEEP if edit.old is None and too_deep(path) else None


@dataclass(frozen=True)
class Screen:
    code: Code
    scratch: Scratch
    champion: str
    rules: Rules
    redactor: Redactor

    def changes(self, edits: Mapping[str, Edit], unfit: Mapping[str, Fault]) -> Changes:
        """`edits` name objects in the scratch repository; `unfit` paths could not be stored at all."""
        paths = sorted({*edits, *unfit})
        if len(paths) > MAX_FILES:
            raise BeyondLimits(paths[MAX_FILES], Fault.MANY)
        forbidden = {path: fault for path in paths if (fault := self.rules.fault(path))}
        withheld = {path: f for path, edit in edits.items() if (f := _fault_of_kind(path, edit, edits))}
        withheld |= unfit
        withheld |= {path: fault for path, fault in forbidden.items() if fault is Fault.HIDDEN}
        withheld |= self._secret_names(paths)

        def kept() -> dict[str, Edit]:
            return {path: edit for path, edit in edits.items() if path not in withheld}

        withheld |= self._faults_of_content(kept())
        try:
            tree, patch = self._record(kept())
        except PatchConflict:
            withheld |= self._collisions(kept())
            tree, patch = self._record(kept())
        shown = [readable(path) for path in paths if withheld.get(path) is not Fault.SECRET_NAME]
        return Changes(tree, patch, shown, self._reason([*forbidden.items(), *withheld.items()]))

    def refusal(self, beyond: BeyondLimits) -> Changes:
        faults = {beyond.path: beyond.fault} | self._secret_names([beyond.path])
        return Changes(self.champion, b"", [], self._reason(faults.items()))

    def _reason(self, faults: Iterable[tuple[str, Fault]]) -> str | None:
        ranks = list(Fault)
        first = min(faults, key=lambda found: (ranks.index(found[1]), found[0]), default=None)
        return self.rules.sentence(*first) if first else None

    def _secret_names(self, paths: Iterable[str]) -> dict[str, Fault]:
        return {path: Fault.SECRET_NAME for path in paths if self.redactor.finds(os.fsencode(path))}

    def _faults_of_content(self, edits: Mapping[str, Edit]) -> dict[str, Fault]:
        if not edits:
            return {}
        sizes = self.scratch.sizes([name for edit in edits.values() for name in _objects(edit)])
        weights = {path: max(sizes[name] for name in _objects(edit)) for path, edit in edits.items()}
        large = {path for path, edit in edits.items() if weights[path] > size_limit(tracked=bool(edit.old))}
        rest = [path for path in edits if path not in large]
        if sum(weights[path] for path in rest) > MAX_TOTAL:
            raise BeyondLimits(max(rest, key=weights.__getitem__), Fault.MANY)
        # The old side counts too: a patch repeats the lines that it removes.
        contents = self.scratch.contents([name for path in rest for name in _objects(edits[path])])
        leaking = {name for name, content in contents if self.redactor.finds(content)}
        suspects = [path for path in rest if leaking.intersection(_objects(edits[path]))]
        secret = [path for path in suspects if not self._leaves_secrets_alone(path, edits[path], leaking)]
        return dict.fromkeys(large, Fault.LARGE) | dict.fromkeys(secret, Fault.SECRET)

    def _leaves_secrets_alone(self, path: str, edit: Edit, leaking: Collection[str]) -> bool:
        """A file that was committed with a key in it, as test fixtures are, can be edited elsewhere."""
        if edit.old is None or edit.old.object not in leaking:
            return False
        patch = self._patch({path: edit})
        return b"\nGIT binary patch\n" not in patch and not self.redactor.finds(patch)

    def _patch(self, edits: Mapping[str, Edit]) -> bytes:
        old = self.scratch.tree({path: edit.old for path, edit in edits.items() if edit.old})
        new = self.scratch.tree({path: edit.new for path, edit in edits.items() if edit.new})
        return Code(self.scratch).diff(old, new)

    def _record(self, edits: Mapping[str, Edit]) -> tuple[str, bytes]:
        """The tree comes from applying the patch, so the two cannot disagree."""
        if not edits:
            return self.champion, b""
        patch = self._patch(edits)
        if len(patch) > MAX_PATCH:
            sizes = self.scratch.sizes([name for edit in edits.values() for name in _objects(edit)])
            largest = max(edits, key=lambda path: max(sizes[name] for name in _objects(edits[path])))
            raise BeyondLimits(largest, Fault.PATCH)
        return self.code.apply(self.champion, patch), patch

    def _collisions(self, edits: Mapping[str, Edit]) -> dict[str, Fault]:
        """New files that stand where the champion keeps a folder, or beneath one of its files."""
        staying = self.code.files(self.champion).keys() - edits.keys()
        folders = {folder for path in staying for folder in ancestors(path)}
        return {
            path: Fault.COLLIDES for path in edits if path in folders or staying.intersection(ancestors(path))
        }
