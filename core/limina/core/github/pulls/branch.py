"""The findings branch on GitHub, which moves only from the commit that we saw there."""

from dataclasses import dataclass

from limina.core.code import Code
from limina.core.git import GitError, Remote

_STALLED = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}


class WorkflowsRefused(GitError):
    """A job's token may not push workflow files that differ from those at a branch's tip."""


def fetch_commit(code: Code, remote: Remote, commit: str) -> None:
    if code.git.resolve(f"{commit}^{{commit}}") is None:
        _talk(code, remote, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", remote.url, commit)


@dataclass(frozen=True)
class FindingsBranch:
    code: Code
    remote: Remote
    name: str
    default: str

    def look(self) -> tuple[str, str | None]:
        """Fetch the default branch. Return its tip, and this branch's."""
        default, own = f"refs/heads/{self.default}", f"refs/heads/{self.name}"
        listed = _talk(self.code, self.remote, "ls-remote", self.remote.url, default, own)
        tips = {ref: commit for commit, ref in map(str.split, listed.splitlines())}
        if default not in tips:
            raise GitError(f"The default branch, {self.default}, is gone from {self.remote.url}.")
        fetch_commit(self.code, self.remote, tips[default])
        return tips[default], tips.get(own)

    def push(self, old: str | None, new: str) -> None:
        ref = f"refs/heads/{self.name}"
        lease = f"--force-with-lease={ref}:{old or ''}"
        try:
            _talk(self.code, self.remote, "push", "--quiet", lease, self.remote.url, f"{new}:{ref}")
        except GitError as error:
            if "to create or update workflow" in str(error):
                raise WorkflowsRefused(str(error)) from error
            raise


def _talk(code: Code, remote: Remote, *arguments: str) -> str:
    return code.git.text(*arguments, env=_STALLED | dict(remote.env))
