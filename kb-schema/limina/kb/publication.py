"""What the state remembers of the findings branch and its pull requests."""

from typing import Literal

from limina.kb.record import Record


class PullRequest(Record):
    number: int
    state: Literal["open", "merged", "closed"] = "open"
    frozen: Literal["approved", "pushed", "reopened"] | None = None


class Push(Record):
    """One version of the findings branch: each win's commit, and how many findings its report has."""

    commits: dict[str, str] = {}
    findings: int = 0


class Publication(Record):
    """The findings on GitHub. `head` was pushed last, and `shown` is a digest of what was published last.

    `reported` is how many findings the pull requests that were merged or closed had.
    """

    head: str | None = None
    shown: str | None = None
    reported: int | None = None
    pulls: list[PullRequest] = []

    @property
    def open(self) -> PullRequest | None:
        return next((pull for pull in reversed(self.pulls) if pull.state == "open"), None)

    def pull(self, number: int) -> PullRequest | None:
        return next((pull for pull in self.pulls if pull.number == number), None)
