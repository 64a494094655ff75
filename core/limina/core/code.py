"""The repository's code as git trees: patches between them, and checkouts of them."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from limina.core.git import Git, GitError
from limina.kb.errors import BadInput, Refused


class PatchConflict(Refused):
    pass


@dataclass(frozen=True)
class Entry:
    mode: str
    object: str


@dataclass(frozen=True)
class Edit:
    """What a path held and what it holds now; None where it is absent."""

    old: Entry | None
    new: Entry | None


def index_records(entries: Mapping[str, Entry]) -> bytes:
    """The input of `git update-index -z --index-info`."""
    return b"".join(os.fsencode(f"{entry.mode} {entry.object}\t{path}\0") for path, entry in entries.items())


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
        entries = {}
        for line in self.git.run("ls-tree", "-r", "-z", tree).split(b"\0")[:-1]:
            description, path = os.fsdecode(line).split("\t", 1)
            mode, _, name = description.split()
            entries[path] = Entry(mode, name)
        return entries

    def changed_paths(self, old: str, new: str) -> list[str]:
        names = self.git.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
        return [os.fsdecode(name) for name in names.split(b"\0")[:-1]]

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

    def apply(self, tree: str, patch: bytes) -> str:
        """Where the lines around a change have moved on, merge three ways as a rebase would."""
        if not patch:
            return tree
        command = ("apply", "--cached", "--whitespace=nowarn", "--no-ignore-whitespace")
        with self.index(tree) as env:
            try:
                self.git.run(*command, stdin=patch, env=env)
            except GitError as error:
                try:
                    self.git.run(*command, "--3way", stdin=patch, env=env)
                except GitError:
                    raise PatchConflict(f"The patch no longer applies: {error}") from error
            return self.git.text("write-tree", env=env)

    def commit(self, tree: str, parent: str, message: str, when: int) -> str:
        """The same arguments always give the same commit."""
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{when} +0000")
        arguments = ("commit-tree", "--no-gpg-sign", tree, "-p", parent)
        return self.git.text(*arguments, stdin=message.encode(), env=dates)

    @contextmanager
    def index(self, tree: str) -> Iterator[dict[str, str]]:
        """Yield the environment of a private index that holds `tree`."""
        with tempfile.TemporaryDirectory(prefix="limina-index-") as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder) / "index")}
            self.git.run("read-tree", tree, env=env)
            yield env
