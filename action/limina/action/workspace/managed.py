"""The checkout that we make for a confined agent. Once the agent has it, nothing in it is trusted."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from limina.action.workspace.agent_git import AgentGit
from limina.action.workspace.comparison import Comparison
from limina.action.workspace.folder import Folder
from limina.action.workspace.listing import Listing
from limina.action.workspace.protocol import Changes
from limina.action.workspace.rules import BeyondLimits, Rules
from limina.action.workspace.scratch import Scratch, scratch_over
from limina.action.workspace.screening import Screen
from limina.action.workspace.strays import Strays, explore, ignore_filter
from limina.action.workspace.survey import Loose, Survey, Surveyor, stamp
from limina.core.code import Code, ancestors
from limina.core.redaction import Redactor
from limina.kb.errors import LiminaError, Refused
from limina.kb.globs import matcher

Value = TypeVar("Value")


class ManagedWorkspace:
    managed = True

    def __init__(
        self, code: Code, path: Path, base_commit: str, tree: str, hidden: Sequence[str], redactor: Redactor
    ) -> None:
        self.path = path
        self._code, self._hidden, self._redactor = code, hidden, redactor
        self._folder = Folder(path)
        self._git = AgentGit(code, self._folder, None if hidden else base_commit)
        self._known = Comparison(self._folder, Listing(tree, self._visible(code.files(tree))))
        self._surveyor = Surveyor(self._folder, self._known.listing, self._known.clean)
        self._adopted: set[str] = set()
        self._latest: tuple[object, Changes] | None = None
        self._lock = threading.Lock()

    @classmethod
    def create(
        cls,
        code: Code,
        directory: Path,
        *,
        base_commit: str,
        champion_tree: str,
        hidden: Sequence[str],
        redactor: Redactor,
    ) -> Self:
        directory.mkdir(parents=True, exist_ok=True)
        if any(directory.iterdir()):
            raise Refused(f"{directory} is not empty, so it cannot become the agent's workspace.")
        workspace = cls(
            code, directory.resolve(), code.commit_of(base_commit), champion_tree, hidden, redactor
        )
        workspace._fill()
        return workspace

    def adopt_current(self) -> None:
        """Take all that differs now for set-up's work. Call it before the agent edits anything."""
        known = self._known
        with self._working_on(known.listing.tree):
            now = self._folder.clock()
            found = self._surveyor.survey()
            known.from_setup |= dict.fromkeys(found.missing)
            for path, status in found.suspects.items():
                with suppress(OSError):
                    known.from_setup[path] = known.fingerprint(path, status)
                    known.remember(path, status, now)
            self._adopted.update(found.loose)
            self._latest = None
            self._git.exclude(self._adopted)

    def changes(self, champion_tree: str, editable: Sequence[str]) -> Changes:
        """A champion that is new to the workspace also becomes the agent's HEAD; no file is touched."""
        with self._working_on(champion_tree) as scratch:
            listing = self._known.listing
            if self._git.shown != champion_tree:
                self._git.show(listing.tree, scratch, self._adopted)
            screen = Screen(self._code, scratch, champion_tree, Rules(editable, self._hidden), self._redactor)
            try:
                now = self._folder.clock()
                found = self._surveyor.survey(limited=True)
                strays = explore(self._folder, found.loose, ignore_filter(scratch, listing), self._adopted)
                # After a verdict, the same question is asked again to learn whether the agent went on.
                state = self._state(found, strays, now)
                question = (champion_tree, tuple(editable), state)
                if not (state and self._latest and self._latest[0] == question):
                    edits, unfit = self._known.edits(scratch, found, strays.files, now)
                    self._latest = question, screen.changes(edits, unfit | strays.unfit)
                return self._latest[1]
            except BeyondLimits as beyond:
                return screen.refusal(beyond)

    def reset(self, tree: str) -> None:
        """Ignored files, litter and what set-up made all stay, so builds remain incremental."""
        with self._working_on(tree) as scratch:
            self.path.mkdir(exist_ok=True)
            self._restore(scratch)

    def read(self, path: str) -> str:
        return self._folder.read_text(path)

    def write(self, path: str, text: str) -> None:
        self._folder.write_text(path, text)

    def _state(self, found: Survey, strays: Strays, now: int) -> object:
        """A value that any further edit changes, or None where the latest edit is too recent for that."""
        try:
            statuses = found.suspects | {path: self._folder.status(path) for path in strays.files}
        except OSError:
            return None
        if any(status.st_ctime_ns >= now for status in statuses.values()):
            return None
        return {path: stamp(status) for path, status in statuses.items()}, found.missing, strays.unfit

    def _visible(self, entries: Mapping[str, Value]) -> Mapping[str, Value]:
        if not self._hidden:
            return entries
        is_hidden = matcher(self._hidden)
        return {path: entry for path, entry in entries.items() if not is_hidden(path)}

    @contextmanager
    def _working_on(self, tree: str) -> Iterator[Scratch]:
        with self._lock, scratch_over(self._code.git.directory / "objects", like=tree) as scratch:
            if tree != (old := self._known.listing.tree):
                changed = self._visible(
                    {path: edit.new for path, edit in self._code.edits(old, tree).items()}
                )
                self._known.move_to(tree, changed)
                self._surveyor.forget(changed)
                self._git.stage(changed)
                self._adopted -= changed.keys()
            try:
                yield scratch
            except OSError as error:
                fix = "Stop whatever is still changing it, then try again."
                raise LiminaError(f"The workspace could not be used: {error.strerror}. {fix}") from error

    def _fill(self) -> None:
        listing = self._known.listing
        with self._working_on(listing.tree) as scratch:
            index = scratch.check_out(listing.files | listing.submodules, self.path)
            now = self._folder.clock()
            for path, status in self._surveyor.survey().suspects.items():
                self._known.remember(path, status, now)
            self._surveyor.survey()  # It lets go of what it holds on each file that is now clean.
            self._git.begin(index, self._folder.clock())
            self._git.show(listing.tree, scratch, ())

    @retry(retry=retry_if_exception_type(OSError), stop=stop_after_attempt(3), reraise=True)
    def _restore(self, scratch: Scratch) -> None:
        known, listing = self._known, self._known.listing
        for path in known.departed & known.sizes.keys():  # Even if they are ignored now.
            if path not in listing.folders and path not in self._adopted:
                self._folder.remove(path)
            del known.sizes[path]
        known.departed.clear()
        now = self._folder.clock()
        found = self._surveyor.survey()
        self._remove_strays(scratch, found.loose)
        stale = known.deleted(found)
        stale.update(path for path, status in found.suspects.items() if not known.is_clean(path, status, now))
        if stale:
            fresh = scratch.new_folder()
            scratch.check_out(listing.attributes | {path: listing.files[path] for path in stale}, fresh)
            for path in stale:
                self._folder.copy_in(path, fresh / path)
                known.sizes[path] = (fresh / path).lstat().st_size
        for path in listing.submodules:
            with self._folder.directory(path, make=True):
                pass
        self._git.show(listing.tree, scratch, self._adopted)

    def _remove_strays(self, scratch: Scratch, loose: Loose) -> None:
        unignored = ignore_filter(scratch, self._known.listing)
        try:
            strays = explore(self._folder, loose, unignored, self._adopted)
        except BeyondLimits:  # Too many to pick from: new folders go whole.
            kept = self._adopted.union(*map(ancestors, self._adopted))
            for path in unignored(loose).keys() - kept:
                self._folder.remove(path)
            return
        for path in (*strays.files, *strays.unfit):
            self._folder.remove(path)
        for path in reversed(strays.folders):
            self._folder.remove_if_empty(path)
