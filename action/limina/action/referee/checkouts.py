"""Git trees as folders, with the hidden files kept apart."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from limina.action.referee.mirror import remove
from limina.action.sandbox.overlay import white_out
from limina.action.workspace.folder import Folder
from limina.action.workspace.rules import SUBMODULE
from limina.action.workspace.scratch import hash_name, scratch_over
from limina.core.code import Code, Edit, Entry, ancestors, index_records
from limina.core.git import Git, GitError
from limina.kb.globs import matcher

_COMMIT_DATE = "946684800 +0000"


def _folders_of(paths: Iterable[str]) -> set[str]:
    parents = {path.rpartition("/")[0] for path in paths}
    return {"", *(folder for parent in parents for folder in ancestors(f"{parent}/"))}


class Source:
    """One tree, split into what candidates see and what only the scorer sees."""

    def __init__(
        self, code: Code, tree: str, hidden: Sequence[str], secret: frozenset[str] = frozenset()
    ) -> None:
        """`secret` holds objects to hide under any name: an old revision may keep the answers elsewhere."""
        self.code, self.tree, self.is_hidden = code, tree, matcher(hidden)
        self.files = code.files(tree)
        self.hidden = {
            path: entry
            for path, entry in (self.files if hidden else {}).items()
            if self.is_hidden(path) or entry.object in secret
        }
        self.visible = dict(self.files)
        for path in self.hidden:
            del self.visible[path]
        self.attributes = {p: entry for p, entry in self.visible.items() if p.endswith(".gitattributes")}

    @cached_property
    def secret(self) -> frozenset[str]:
        hidden, visible = ({entry.object for entry in part.values()} for part in (self.hidden, self.visible))
        return frozenset(hidden - visible)

    @cached_property
    def folders(self) -> set[str]:
        """With the root, whose path is empty."""
        return _folders_of(self.visible)

    def edits(self, old: str, new: str) -> dict[str, Edit]:
        return {path: edit for path, edit in self.code.edits(old, new).items() if not self.is_hidden(path)}

    def check_out(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._write(self.visible, folder)
        self._add_repository(folder)

    def check_out_hidden(self, folder: Path) -> dict[str, Path]:
        """Return what a Room's `extra` needs: a whole folder where all of it is hidden, else single files."""
        remove(folder)
        folder.mkdir(parents=True)
        if not self.hidden:
            return {}
        self._write(self.attributes | self.hidden, folder)
        shared, places = self.folders, set()
        for path in self.hidden:
            parents = ancestors(path)
            whole = (parent for parent in parents if parent not in shared and self.is_hidden(f"{parent}/_"))
            places.add(next(whole, path))
        # A link would be followed out here, on the host.
        return {place: folder / place for place in sorted(places) if not (folder / place).is_symlink()}

    def apply(self, edits: Mapping[str, Edit], checkout: Path) -> None:
        """Change a checkout in which `setup` may have left links, so none is followed."""
        folder = Folder(checkout)
        written = {path: edit.new for path, edit in edits.items() if edit.new and edit.new.mode != SUBMODULE}
        for path in edits.keys() - written.keys():
            folder.remove(path)
            for parent in PurePosixPath(path).parents[:-1]:
                folder.remove_if_empty(str(parent))
        with scratch_over(self.code.git.directory / "objects", like=self.tree) as scratch:
            scratch.check_out(self.attributes | written, fresh := scratch.new_folder())
            for path in written:
                folder.copy_in(path, fresh / path)

    def lay(self, edits: Mapping[str, Edit], checkout: Path) -> None:
        """Make a layer that has these edits' effect over this tree's checkout."""
        checkout.mkdir(parents=True)
        written = {path: edit.new for path, edit in edits.items() if edit.new}
        self._write(self.attributes | written, checkout)
        for path in self.attributes.keys() - written.keys():  # Only git needed them.
            Folder(checkout).remove(path)
        if deleted := edits.keys() - written.keys():
            staying = _folders_of((self.visible.keys() - deleted) | written.keys())
            tops = {next((top for top in ancestors(path) if top not in staying), path) for path in deleted}
            for top in tops - staying - written.keys():
                Folder(checkout).remove(top)
                white_out(checkout / top)

    def _write(self, entries: Mapping[str, Entry], folder: Path) -> None:
        with scratch_over(self.code.git.directory / "objects", like=self.tree) as scratch:
            scratch.check_out(entries, folder)

    def _add_repository(self, checkout: Path) -> None:
        """Builds ask git for the version and the list of files. They get one commit of the visible ones."""
        own = Git(checkout / ".git")
        own.directory.mkdir()
        options = (
            "--quiet",
            "--template=",
            "--initial-branch=main",
            f"--object-format={hash_name(self.tree)}",
        )
        own.run("init", *options, cwd=checkout, env={"GIT_DEFAULT_REF_FORMAT": "files"})
        objects = re.sub(r'(["\\])', r"\\\1", str(self.code.git.directory.absolute() / "objects"))
        borrowed = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{objects}"'}  # Unquoted, a colon would split it.
        own.run("update-index", "-z", "--index-info", stdin=index_records(self.visible), env=borrowed)
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), _COMMIT_DATE)
        tree = own.text("write-tree", env=borrowed)
        commit = own.text("commit-tree", "--no-gpg-sign", tree, "-m", "Measured", env=borrowed | dates)
        pack = ("pack-objects", "--quiet", "--revs", "--window=0", "--compression=0", "objects/pack/pack")
        own.run(*pack, stdin=commit.encode(), env=borrowed)
        for ref in ("refs/heads/main", *self._version_tag()):
            own.run("update-ref", ref, commit)

    def _version_tag(self) -> list[str]:
        """The latest tag with a number in it, in the history of a commit that has this tree."""
        git, only_versions = self.code.git, ("--match=*[0-9]*", "--exclude=limina/*")
        with suppress(GitError):
            for count in ("-100", "-20000"):  # It is usually among the latest.
                history = git.text("log", "--exclude=*limina/*/kb", "--all", count, "--format=%T %H")
                if found := re.search(rf"^{self.tree} (\w+)", history, re.MULTILINE):
                    return [
                        f"refs/tags/{git.text('describe', '--tags', '--abbrev=0', *only_versions, found[1])}"
                    ]
        return []
