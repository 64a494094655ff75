"""The findings branch on GitHub, which moves only from the commit that we saw there."""

from dataclasses import dataclass

from limina.core.code import Code
from limina.core.git import Git, GitError, Remote
from limina.core.store.branch import TryAgain, patiently, swapping_push, talk

_SEEN = "refs/limina/seen"


class WorkflowsRefused(GitError):
    """A job's token may not push workflow files that differ from those at a branch's tip."""


class Overtaken(Exception):
    """A person acted during a pass of publishing. The next one starts from what they did."""


def _fetch(git: Git, remote: Remote, *what: str) -> None:
    """A clone that has no history gets none."""
    depth = ["--depth=1"] * (git.directory / "shallow").exists()
    talk(git, remote, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *depth, remote.url, *what)


def fetch_commit(code: Code, remote: Remote, commit: str) -> None:
    def fetch() -> None:
        try:
            _fetch(code.git, remote, commit)
        except TryAgain as error:
            if "not our ref" in str(error):
                raise GitError(f"The commit {commit} is gone from {remote.url}.") from error
            raise

    if code.git.resolve(f"{commit}^{{commit}}") is None:
        patiently(fetch)


@dataclass(frozen=True)
class FindingsBranch:
    code: Code
    remote: Remote
    name: str
    default: str

    def look(self) -> tuple[str, str | None]:
        """Fetch the default branch and this one, and return their tips."""
        git, remote = self.code.git, self.remote
        # With a pattern, it is no error that the branch is missing.
        refs = (f"+refs/heads/{self.default}:{_SEEN}/default", f"+refs/heads/{self.name}*:{_SEEN}/findings*")
        patiently(lambda: _fetch(git, remote, "--prune", *refs))
        return self.code.commit_of(f"{_SEEN}/default"), git.resolve(f"{_SEEN}/findings")

    def push(self, old: str | None, new: str) -> None:
        """One try. A passing fault is raised as TryAgain."""
        try:
            talk(self.code.git, self.remote, *swapping_push(self.remote, f"refs/heads/{self.name}", old, new))
        except (GitError, TryAgain) as error:
            if "to create or update workflow" in str(error):
                raise WorkflowsRefused(str(error)) from error
            if "stale info" in str(error):
                raise Overtaken from error
            raise
