"""A repository with a workspace on it."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from limina.action.workspace import ManagedWorkspace, OwnWorkspace
from limina.core.code import Code
from limina.core.git import Git
from limina.core.redaction import Redactor
from tests.repositories import git, make_repository, write

SECRET = "canary-7f3a9c1e5b2d"
ANSWER = "the answer is 42"
FILES = {
    ".gitignore": "build/\n*.log\n!keep.log\ncache/*\n!cache/wanted\n",
    "score.py": "print(1)\n",
    "src/app.py": "speed = 1\n",
    "src/util.py": "helper = 1\n",
    "answers/key.txt": ANSWER,
}


@dataclass
class Site:
    origin: Path
    code: Code
    champion: str
    workspace: ManagedWorkspace | OwnWorkspace

    @property
    def path(self):
        return self.workspace.path

    def write(self, files):
        write(self.path, files)

    def changes(self, editable=("src",)):
        changes = self.workspace.changes(self.champion, editable)
        assert self.code.apply(self.champion, changes.patch) == changes.tree
        return changes

    def content(self, tree, path):
        return self.code.git.run("cat-file", "blob", f"{tree}:{path}")


def open_site(origin, kind="managed", hidden=()):
    """Our repository is a bare copy of `origin`, as it is in a run."""
    ours = origin.parent / "ours.git"
    git(origin, "clone", "--quiet", "--mirror", ".", ours)
    code = Code(Git(ours))
    champion = code.tree_of("HEAD")
    common = {"hidden": hidden, "redactor": Redactor([SECRET])}
    if kind == "own":
        workspace = OwnWorkspace(code, origin, start_tree=OwnWorkspace.snapshot(code, origin), **common)
    else:
        directory = origin.parent / "workspace"
        workspace = ManagedWorkspace.create(
            code, directory, base_commit="HEAD", champion_tree=champion, **common
        )
    return Site(origin, code, champion, workspace)


def make_site(tmp_path, kind="managed", files=None, hidden=()):
    return open_site(make_repository(tmp_path / "origin", FILES | (files or {})), kind, hidden)


def every_object(directory):
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=directory, capture_output=True, check=True).stdout


def edit_in_disguise(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
