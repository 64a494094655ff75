"""The agent's `.git`. We only ever put plain files there: we neither run git on it nor read it."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from limina.action.workspace.folder import Folder
from limina.action.workspace.history import History, history_of
from limina.action.workspace.rules import LITTER
from limina.action.workspace.scratch import Scratch, hash_name
from limina.action.workspace.survey import Stamp, stamp
from limina.core.code import Code, Entry, index_records
from limina.core.git import AUTHOR_EMAIL, AUTHOR_NAME, GitError

_BRANCH = "refs/heads/work"
_UNDER_WAY = ("index.lock", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_CONFIG = """\
[core]
\trepositoryformatversion = 1
\tfilemode = true
\tbare = false
\tautocrlf = false
\tlogAllRefUpdates = true
[extensions]
\tobjectFormat = {format}
[gc]
\tauto = 0
[user]
\tname = {name}
\temail = {email}
"""


@dataclass
class AgentGit:
    """`base` is the commit whose history the agent gets. Without one, it gets the visible files alone."""

    code: Code
    folder: Folder
    base: str | None
    shown: str | None = None
    _first: str = ""
    _packs: dict[str, Stamp] = field(default_factory=dict)
    _head: str = ""
    _cut: bytes = b""
    _index: bytes = b""
    _indexed_at: int = 0
    _staged: dict[str, Entry | None] = field(default_factory=dict)

    def begin(self, index: Path, now: int) -> None:
        """The checkout's index has each file's stat, which spares the agent's git reading them all."""
        self._index, self._indexed_at = index.read_bytes() if index.exists() else b"", now

    def stage(self, changed: Mapping[str, Entry | None]) -> None:
        self._staged |= changed

    def show(self, champion: str, scratch: Scratch, excluded: Iterable[str]) -> None:
        """Make what is staged the agent's HEAD and index. Its own branches and stashes stay."""
        intact = self._intact()
        if not intact or champion != self.shown:
            self.shown = None
            tree = self._update_index(scratch.directory / "index", like=champion)
            if not intact:
                try:
                    self._start(tree, scratch)
                except GitError:  # A partial clone lacks the files of earlier commits.
                    self.base = None
                    self._start(tree, scratch)
            self._head = self._first
            if tree != self.code.tree_of(self._first):
                self._head = self._commit(tree, "The champion", "-p", self._first)
                self._send(scratch, [self._head, f"^{self._first}"])
        for name in _UNDER_WAY:
            self.folder.remove(f".git/{name}")
        # By an index's time, git tells the files that may have been edited in the second of their stat.
        self.folder.put(".git/index", io.BytesIO(self._index), modified=self._indexed_at)
        self._put(_BRANCH, f"{self._head}\n".encode())
        self._put("HEAD", f"ref: {_BRANCH}\n".encode())
        self.exclude(excluded)
        self.shown = champion

    def exclude(self, paths: Iterable[str]) -> None:
        """Keep litter, and `paths`, out of the agent's `git status`."""
        literal = ("/" + "".join(f"\\{c}" if c in "\\*?[ " else c for c in path) for path in sorted(paths))
        lines = "".join(f"{line}\n" for line in (*LITTER, *literal) if "\n" not in line)
        self._put("info/exclude", lines.encode(errors="surrogateescape"))

    def _intact(self) -> bool:
        try:
            # Git touches a pack when it is given an object that is already there, so ctime tells nothing.
            now = {path: stamp(self.folder.status(path)) for path in self._packs}
        except OSError:
            return False
        return bool(now) and all(now[path][1:] == before[1:] for path, before in self._packs.items())

    def _update_index(self, file: Path, like: str) -> str:
        """Return the tree that it then holds."""
        git, env = self.code.git, {"GIT_INDEX_FILE": str(file)}
        if self._index:
            file.write_bytes(self._index)
        if self._staged:
            absent = Entry("0", "0" * len(like))
            records = index_records({path: entry or absent for path, entry in self._staged.items()})
            git.run("update-index", "-z", "--index-info", stdin=records, env=env)
        tree = git.text("write-tree", "--missing-ok", env=env)
        self._index, self._staged = file.read_bytes(), {}
        return tree

    def _start(self, tree: str, scratch: Scratch) -> None:
        self.folder.remove(".git")
        self._packs.clear()
        self._first = self.base or self._commit(tree, "The code, without its hidden files or its history")
        history = history_of(self.code.git, self.base) if self.base else History({}, set())
        config = _CONFIG.format(format=hash_name(tree), name=AUTHOR_NAME, email=AUTHOR_EMAIL)
        self._put("config", config.encode())
        self._put("packed-refs", b"".join(b"%s %s\n" % (name, ref) for ref, name in history.tags.items()))
        self._cut = b"".join(commit + b"\n" for commit in history.cut)
        if self._cut:
            self._put("shallow", self._cut)
        self._send(scratch, [self._first, *(name.decode() for name in history.tags.values())])

    def _commit(self, tree: str, message: str, *parent: str) -> str:
        return self.code.git.text("commit-tree", "--no-gpg-sign", tree, *parent, "-m", message)

    def _send(self, scratch: Scratch, revisions: list[str]) -> None:
        packs = scratch.new_folder()
        wanted = "".join(f"{revision}\n" for revision in revisions).encode()
        (scratch.directory / "shallow").write_bytes(self._cut)
        # Deltas that git has are reused, and no new ones are searched for.
        options = ("--quiet", "--revs", "--delta-base-offset", "--window=0", "--compression=1")
        scratch.run("pack-objects", *options, f"{packs}/pack", stdin=wanted)
        for file in sorted(packs.iterdir(), reverse=True):  # A pack before its index.
            self.folder.copy_in(path := f".git/objects/pack/{file.name}", file)
            self._packs[path] = stamp(self.folder.status(path))

    def _put(self, name: str, content: bytes) -> None:
        self.folder.put(f".git/{name}", io.BytesIO(content))
