"""Running git on repositories that we trust. Never point this at an agent's workspace."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from limina.kb.errors import BadInput, LiminaError

_NOT_INHERITED = (
    # Set by git for its hooks; they would send our commands to another repository or index.
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"),
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_NAMESPACE"),
    # These would change what a patch holds, or what a path means.
    *("GIT_DIFF_OPTS", "GIT_ATTR_SOURCE"),
    *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
)
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=",  # Before git 2.36, "false" names a program to run.
    "core.splitIndex=false",  # Half of each private index would be left in the repository.
    "core.useReplaceRefs=false",  # A tree's hash must stand for its content.
    "gc.autoDetach=false",
    "i18n.commitEncoding=UTF-8",
)
_OPTIONS = tuple(word for setting in _SETTINGS for word in ("-c", setting))
OLDEST_GIT = (2, 34)
AUTHOR_NAME, AUTHOR_EMAIL = "Limina", "limina@users.noreply.invalid"


class GitError(LiminaError):
    pass


@dataclass(frozen=True)
class Remote:
    """Where a repository lives. `env` carries credentials, which stay off command lines and disks."""

    url: str
    env: Mapping[str, str] = field(default_factory=dict, repr=False)


def joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def separated(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


@cache
def require_recent_git() -> str:
    """Its version. Call it where an older git would give a wrong answer rather than an error."""
    version = subprocess.check_output(["git", "version"], text=True).strip() if shutil.which("git") else ""
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise BadInput("Limina needs git {}.{} or newer. Install it.".format(*OLDEST_GIT))
    return version


def git_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    identity = {
        f"GIT_{role}_{part}": value
        for role in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", AUTHOR_NAME), ("EMAIL", AUTHOR_EMAIL))
    }
    return inherited | identity | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"} | dict(extra or {})


@dataclass(frozen=True)
class Git:
    """A git directory: a bare repository, or the `.git` of a person's own."""

    directory: Path

    @classmethod
    def bare(cls, directory: Path) -> Self:
        """Open a private bare repository, making it if need be."""
        git = cls(directory)
        if not (directory / "objects").exists():
            directory.mkdir(parents=True, exist_ok=True)
            # GitHub's hash, and refs as files, whatever this git's settings or defaults are.
            options = ("--quiet", "--bare", "--template=", "--object-format=sha1")
            git.run("init", *options, env={"GIT_DEFAULT_REF_FORMAT": "files"})
        return git

    @classmethod
    def discover(cls, start: Path) -> tuple[Self, Path]:
        """Return the repository that holds `start`, and the root of its working tree."""
        command = ["git", "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel"]
        found = subprocess.run(command, cwd=start, env=git_environment(), capture_output=True, check=False)
        if found.returncode:
            cause = found.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
            raise BadInput(f"{start} is not in a usable git repository ({cause}). Run `git init` and commit.")
        if found.stdout.startswith(b"--path-format"):  # It repeats an option that it does not know.
            require_recent_git()
        directory, root = os.fsdecode(found.stdout).splitlines()
        return cls(Path(directory)), Path(root)

    def command(self, *arguments: str) -> list[str]:
        return ["git", f"--git-dir={self.directory}", *_OPTIONS, *arguments]

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        return git_environment(extra)

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
    ) -> bytes:
        done = subprocess.run(
            self.command(*arguments),
            input=stdin,
            env=self.environment(env),
            # In a linked worktree, `.git` is a file.
            cwd=cwd or (self.directory if self.directory.is_dir() else self.directory.parent),
            pass_fds=pass_fds,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            name = next(word for word in arguments if word != "-c" and "=" not in word)
            raise GitError(f"git {name} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return self.run(*arguments, stdin=stdin, env=env).decode(errors="replace").strip()

    def resolve(self, revision: str) -> str | None:
        """Return the object that `revision` names, or None."""
        try:
            return self.text("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        except GitError:
            return None
