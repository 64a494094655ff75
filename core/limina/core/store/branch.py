"""The canonical ref of a mission, in a local repository or on a remote. It moves by compare-and-swap."""

import fcntl
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from limina.core.git import Git, GitError, Remote
from limina.core.store.objects import Objects
from limina.kb.errors import LiminaError

T = TypeVar("T")
PATIENCE = 120.0
_KEPT_IN_REFTABLE = "refs/heads/.invalid"  # what the file HEAD holds in a repository with that ref format

_IN_THE_WAY = "exists; cannot create|directory file conflict"
_LASTING = re.compile(
    r"error: 40[134]|authentication failed|could not read username|permission.* denied|not found"
    r"|protected branch|rule violations|hook declined|refusing to|does not appear to be a git repo"
    rf"|certificate (problem|verification)|host key verification|{_IN_THE_WAY}",
    re.IGNORECASE,
)


class TryAgain(LiminaError):
    """A lost race or a passing fault. The ref may have moved all the same."""


def talk(git: Git, remote: Remote, *arguments: str, pass_fds: Sequence[int] = ()) -> None:
    """Run a git command that reaches `remote`. A fault that may pass is raised as TryAgain."""
    stalled = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}
    try:
        git.run(*arguments, env=stalled | dict(remote.env), pass_fds=pass_fds)
    except GitError as error:
        if _LASTING.search(str(error)) and "rate limit" not in str(error).lower():
            raise
        raise TryAgain(str(error)) from error


def swapping_push(remote: Remote, ref: str, old: str | None, new: str) -> tuple[str, ...]:
    """The arguments of a push that moves `ref` only from `old`."""
    # A plain push would quietly restore a branch that someone rewound or deleted.
    lease = f"--force-with-lease={ref}:{old or ''}"
    # The user's own `push.gpgSign` or `submodule.recurse` is not meant for our caches.
    return "push", "--quiet", "--no-signed", "--recurse-submodules=no", lease, remote.url, f"{new}:{ref}"


def patiently(attempt: Callable[[], T], seconds: float = PATIENCE) -> T:
    import tenacity

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TryAgain),
        wait=tenacity.wait_random_exponential(multiplier=0.25, max=4),
        stop=tenacity.stop_after_delay(seconds),
        reraise=True,
    )(attempt)


def clear_leftover(lock_file: Path) -> None:
    """A person's own `git gc` may hold the lock of any ref for a moment, so a fresh one is waited for."""
    with suppress(FileNotFoundError, NotADirectoryError):
        for _ in range(20):
            if time.time() - lock_file.stat().st_mtime < 1:
                time.sleep(0.05)
        lock_file.unlink()


def kb_branch(mission: int) -> str:
    return f"limina/{mission}/kb"


class Branch:
    """A branch of a repository on this machine."""

    is_remote = False

    def __init__(self, git: Git, mission: int, objects: Objects | None = None) -> None:
        self.git, self.mission = git, mission
        self.name = kb_branch(mission)
        self.ref = f"refs/heads/{self.name}"
        self.objects = objects or Objects(git)
        self._held: tuple[int, ...] = ()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Git's children inherit the lock, so whoever holds it may clear what a killed git left."""
        path = self.git.directory / "limina" / f"{self.mission}.lock"
        path.parent.mkdir(exist_ok=True)
        with path.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            for leftover in self._lock_files():
                clear_leftover(leftover)
            self._held = (file.fileno(),)
            try:
                yield
            finally:
                self._held = ()
                fcntl.flock(file, fcntl.LOCK_UN)

    def tip(self) -> str | None:
        """The last tip seen, without the network."""
        return self.objects.resolve(self.ref)

    def fetch(self) -> None:
        """Bring `tip` up to date. The caller holds the lock."""

    def fetch_history(self) -> None:
        """Make sure that every earlier commit is here too."""

    def swap(self, old: str | None, new: str) -> None:
        """Move the ref from exactly `old` to `new`. The caller holds the lock."""
        self._detach_checkouts(old)
        try:
            self.git.run("update-ref", self.ref, new, old or "", pass_fds=self._held)
        except GitError as error:
            if old is None and self.git.resolve("refs/heads/limina"):
                fix = "Rename it with `git branch -m limina NAME`."
                raise GitError(f"Your branch `limina` stands in the way of {self.name}. {fix}") from error
            if self.tip() == old and "File exists" not in str(error):
                raise
            raise TryAgain(str(error)) from error

    def _detach_checkouts(self, tip: str | None) -> None:
        """A commit in a checkout that the branch has moved under would undo all that was recorded since."""
        for head in (self.git.directory / "HEAD", *self.git.directory.glob("worktrees/*/HEAD")):
            checkout, target = Git(head.parent), head.read_text(errors="replace").removeprefix("ref:").strip()
            if target == _KEPT_IN_REFTABLE:
                target = checkout.text("rev-parse", "--symbolic-full-name", "--revs-only", "HEAD")
            if tip and target == self.ref:
                checkout.run("update-ref", "--no-deref", "HEAD", tip)

    def tidy(self, commit: str) -> None:
        """Pack loose objects after one commit in 256, whichever process made it. A failure loses nothing."""
        if commit.endswith("00"):
            with suppress(GitError):
                self.git.run("gc", "--auto", "--quiet")

    def descends(self, commit: str, ancestor: str) -> bool:
        with suppress(GitError):
            self.git.run("merge-base", "--is-ancestor", ancestor, commit)
            return True
        return False

    def _lock_files(self) -> list[Path]:
        return [self.git.directory / f"{self.ref}.lock"]


class RemoteBranch(Branch):
    """A branch on a remote, through a private bare cache that holds this mission alone."""

    is_remote = True

    def __init__(self, cache: Path, remote: Remote, mission: int) -> None:
        super().__init__(Git.bare(cache), mission)
        self.remote = remote

    def fetch(self) -> None:
        depth = [] if self.tip() else ["--depth=1"]
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", *depth)
        try:
            self._talk("fetch", *options, self.remote.url, f"+{self.ref}:{self.ref}")
        except TryAgain as error:
            if "couldn't find remote ref" not in str(error):
                raise
            self.git.run("update-ref", "-d", self.ref, pass_fds=self._held)

    def fetch_history(self) -> None:
        with self.locked():
            if (self.git.directory / "shallow").exists():
                options = ("--quiet", "--no-tags", "--unshallow")
                patiently(lambda: self._talk("fetch", *options, self.remote.url, f"+{self.ref}:{self.ref}"))

    def swap(self, old: str | None, new: str) -> None:
        self._talk(*swapping_push(self.remote, self.ref, old, new))
        self.git.run("update-ref", self.ref, new, pass_fds=self._held)

    def _talk(self, *arguments: str) -> None:
        try:
            talk(self.git, self.remote, *arguments, pass_fds=self._held)
        except GitError as error:
            fix = f"The token needs `contents: write`, and no ruleset may protect {self.name}."
            if re.search(_IN_THE_WAY, str(error)):
                fix = f"Rename the branch `limina` or `limina/{self.mission}`, which stands in the way."
            raise GitError(f"{error}\n{fix}") from error

    def _lock_files(self) -> list[Path]:
        return [*super()._lock_files(), *self.git.directory.glob("*.lock")]
