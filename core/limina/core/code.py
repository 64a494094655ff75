"""The repository's code as git trees, and patches between them."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from limina.core.git import Git, GitError, require_recent_git, separated
from limina.core.trees import Entry as Entry
from limina.core.trees import Trees, is_folder, open_trees
from limina.kb.errors import BadInput, Refused

_APPLY = ("apply", "--cached", "--whitespace=nowarn", "--no-ignore-whitespace")


class PatchConflict(Refused):
    pass


@dataclass(frozen=True)
class Edit:
    """What a path held and what it holds now; None where it is absent."""

    old: Entry | None
    new: Entry | None


def index_records(entries: Mapping[str, Entry]) -> bytes:
    """The input of `git update-index -z --index-info`."""
    return os.fsencode("".join(f"{mode} {name}\t{path}\0" for path, (mode, name) in entries.items()))


def ancestors(path: str) -> Iterator[str]:
    return accumulate(path.split("/")[:-1], lambda parent, name: f"{parent}/{name}")


@dataclass(frozen=True)
class Code:
    git: Git

    def commit_of(self, revision: str) -> str:
        if (commit := self.git.resolve(f"{revision}^{{commit}}")) is None:
            raise BadInput(f"`{revision}` is not a commit, branch or tag of this repository.")
        return commit

    def tree_of(self, revision: str) -> str:
        return self.git.text("rev-parse", f"{self.commit_of(revision)}^{{tree}}")

    def files(self, tree: str) -> dict[str, Entry]:
        # Each line is "MODE KIND OBJECT", a tab and the path.
        lines = (line.partition("\t") for line in separated(self.git.run("ls-tree", "-r", "-z", tree)))
        return {path: Entry(about[:6], about[about.rindex(" ") + 1 :]) for about, _, path in lines}

    def staged(self, index: Mapping[str, str]) -> dict[str, Entry]:
        """The files of the index that the environment `index` names."""
        lines = separated(self.git.run("ls-files", "--stage", "-z", env=index))
        return {path: Entry(*about.split()[:2]) for about, path in (line.split("\t", 1) for line in lines)}

    def changed_paths(self, old: str, new: str) -> list[str]:
        return list(self.edits(old, new))

    def edits(self, old: str, new: str) -> dict[str, Edit]:
        fields = os.fsdecode(self.git.run("diff-tree", "-r", "-z", "--no-renames", old, new)).split("\0")
        edits = {}
        for description, path in zip(fields[:-1:2], fields[1::2], strict=True):
            old_mode, new_mode, old_name, new_name, status = description.removeprefix(":").split()
            edits[path] = Edit(
                None if status == "A" else Entry(old_mode, old_name),
                None if status == "D" else Entry(new_mode, new_name),
            )
        return edits

    def diff(self, old: str, new: str) -> bytes:
        """A patch that `apply` turns `old` into `new` with, whatever git's configuration says."""
        options = ("--binary", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv")
        return self.git.run("diff-tree", "-r", "-p", *options, old, new)

    def with_files(self, tree: str, files: Mapping[str, Entry | None]) -> str:
        """None deletes a file."""
        with open_trees(self.git) as trees:
            return trees.changed(tree, files)

    def apply(self, tree: str, patch: bytes) -> str:
        """Where the lines around a change have moved on, merge three ways as a rebase would."""
        if not patch:
            return tree
        with open_trees(self.git) as trees, self.index(before := self._touched(trees, tree, patch)) as env:
            try:
                self.git.run(*_APPLY, stdin=patch, env=env)
            except GitError as error:
                require_recent_git()  # An older one refuses to merge in an index, which is no conflict.
                try:
                    self.git.run(*_APPLY, "--3way", stdin=patch, env=env)
                except GitError:
                    raise PatchConflict(f"The patch no longer applies: {error}") from error
            after = self.staged(env)
            if gone := before.keys() - after.keys():
                tree = trees.changed(tree, dict.fromkeys(gone))
            for path in after.keys() - before.keys():
                if trees.entry(tree, path):
                    raise PatchConflict(f"The patch no longer applies: {path} is a folder.")
            return trees.changed(tree, after)

    def contains(self, tree: str, patch: bytes) -> bool:
        """Whether the change is in `tree` already."""
        if not patch:
            return False
        # Git only warns of a mode that it did not expect, so a change of mode is really undone.
        check = [] if b"\nnew mode " in patch else ["--check"]
        with open_trees(self.git) as trees, self.index(before := self._touched(trees, tree, patch)) as env:
            try:
                self.git.run(*_APPLY, "--reverse", *check, stdin=patch, env=env)
            except GitError as error:
                if "error: " not in str(error):  # It was killed, or could not start.
                    raise
                return False
            return bool(check) or self.staged(env) != before

    def _touched(self, trees: Trees, tree: str, patch: bytes) -> dict[str, Entry]:
        """All of `tree` that git needs to apply `patch`: its files, those in their way, and attributes."""
        try:
            counts = separated(self.git.run(*_APPLY, "--numstat", "-z", stdin=patch))
        except GitError as error:
            raise PatchConflict(f"The patch cannot be read: {error}") from error
        paths = {line.split("\t", 2)[2] for line in counts}
        folders = {folder for path in paths for folder in ancestors(path)}
        wanted = {*paths, *folders, ".gitattributes", *(f"{folder}/.gitattributes" for folder in folders)}
        found = {path: trees.entry(tree, path) for path in wanted}
        return {path: entry for path, entry in found.items() if entry and not is_folder(entry)}

    def commit(self, tree: str, parent: str, message: str, when: int) -> str:
        """The same arguments always give the same commit."""
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{when} +0000")
        arguments = ("commit-tree", "--no-gpg-sign", tree, "-p", parent)
        return self.git.text(*arguments, stdin=message.encode(), env=dates)

    @contextmanager
    def index(self, entries: Mapping[str, Entry]) -> Iterator[dict[str, str]]:
        """Yield the environment of a private index with `entries`, less the paths that git refuses."""
        with tempfile.TemporaryDirectory(prefix="limina-index-") as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder) / "index")}
            if entries:
                self.git.run("update-index", "-z", "--index-info", stdin=index_records(entries), env=env)
            yield env
