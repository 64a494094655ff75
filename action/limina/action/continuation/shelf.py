"""`refs/limina/<n>/state`: one file in one commit without parents, which each save replaces."""

from collections.abc import Callable
from pathlib import Path

import tenacity

from limina.action.continuation.sealing import Unusable
from limina.core.git import Git, GitError
from limina.core.store.branch import Branch, RemoteBranch, swapping_push

MAX_SEALED_BYTES = 32 * 2**20
_FILE = "state.enc"
_STALLED = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "30"}
_thrice = tenacity.retry(
    retry=tenacity.retry_if_exception_type(GitError),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_random(0, 0.5),
    reraise=True,
)


def state_ref(mission: int) -> str:
    return f"refs/limina/{mission}/state"


class Shelf:
    """For a remote branch, the objects pass through a repository of their own in `scratch`."""

    def __init__(self, branch: Branch, scratch: Path) -> None:
        self._remote = branch.remote if isinstance(branch, RemoteBranch) else None
        self._git = Git.bare(scratch / "shelf") if self._remote else branch.git
        self._ref = state_ref(branch.mission)
        self._tip: str | None = None
        self._objects: list[str] = []

    @_thrice
    def take(self) -> bytes | None:
        self._tip = self._look()
        if not self._tip:
            return None
        if self._remote:
            self._talk("fetch", "--quiet", "--no-tags", "--depth=1", self._remote.url, self._ref)
        if (blob := self._git.resolve(f"{self._tip}:{_FILE}")) is None:
            raise Unusable("is cut short or damaged")
        if int(self._git.text("cat-file", "-s", blob)) > MAX_SEALED_BYTES:
            raise Unusable(f"is larger than {MAX_SEALED_BYTES >> 20} MiB")
        return self._git.run("cat-file", "blob", blob)

    def put(self, sealed: bytes, require_lease: Callable[[], None]) -> None:
        git = self._git
        blob = git.text("-c", "core.compression=0", "hash-object", "-w", "--stdin", stdin=sealed)
        tree = git.text("mktree", stdin=f"100644 blob {blob}\t{_FILE}\n".encode())
        commit = git.text("commit-tree", "--no-gpg-sign", tree, "-m", "Encrypted state of a Limina run")
        self._swap(commit, require_lease)
        # Git would keep every replaced state on disk for two weeks.
        for name in self._objects:
            (git.directory / "objects" / name[:2] / name[2:]).unlink(missing_ok=True)
        self._objects = [commit, tree, blob]

    @_thrice
    def _swap(self, commit: str, require_lease: Callable[[], None]) -> None:
        # The tip is read before the lease is checked, so a successor's state is never overwritten.
        old, self._tip = self._look() if self._tip is None else self._tip, None
        if old != commit:
            require_lease()
            if self._remote:
                self._talk(*swapping_push(self._remote, self._ref, old, commit))
            else:
                (self._git.directory / f"{self._ref}.lock").unlink(missing_ok=True)
                self._git.run("-c", "core.logAllRefUpdates=false", "update-ref", self._ref, commit, old)
        self._tip = commit

    def _look(self) -> str:
        """The ref's commit, or "" if there is none."""
        if self._remote:
            return self._talk("ls-remote", self._remote.url, self._ref).partition("\t")[0]
        return self._git.resolve(self._ref) or ""

    def _talk(self, *arguments: str) -> str:
        assert self._remote
        return self._git.text(*arguments, env=_STALLED | dict(self._remote.env))
