"""Pull requests, their reviews, and check runs."""

from datetime import datetime
from itertools import takewhile
from typing import Literal

from limina.core.github.models import CheckRun, Conclusion, LineComment, Pull, Review, State
from limina.core.github.transport import Transport


class PullCalls:
    _api: Transport

    def pull(self, number: int) -> Pull:
        return Pull.model_validate(self._api.get(f"read pull request #{number}", f"pulls/{number}"))

    def pulls(self, head: str, *, state: State | Literal["all"] = "open") -> list[Pull]:
        """Those from this repository's branch `head`, newest first."""
        owner = self._api.name.partition("/")[0]
        found = self._api.get_all("list pull requests", "pulls", {"head": f"{owner}:{head}", "state": state})
        return [Pull.model_validate(pull) for pull in found]

    def recent_pulls(self, since: datetime) -> list[Pull]:
        """Those that changed since then, the latest change first."""
        query = {"state": "all", "sort": "updated", "direction": "desc"}
        # Each is some 20 KB, and GitHub has no `since` for them.
        found = map(Pull.model_validate, self._api.get_all("list pull requests", "pulls", query, size=30))
        return list(takewhile(lambda pull: pull.updated_at > since, found))

    def create_pull(self, head: str, base: str, title: str, body: str) -> Pull:
        """Raises AlreadyExists if one is open, and PullRequestsNotAllowed if Actions may not open any."""
        fields = {"head": head, "base": base, "title": title, "body": body}
        return Pull.model_validate(self._api.create(f"open a pull request from {head}", "pulls", fields))

    def update_pull(
        self, number: int, *, title: str | None = None, body: str | None = None, state: State | None = None
    ) -> Pull:
        fields = {"title": title, "body": body, "state": state}
        edited = self._api.write(f"edit pull request #{number}", "PATCH", f"pulls/{number}", fields)
        return Pull.model_validate(edited)

    def reviews(self, number: int) -> list[Review]:
        """Submitted reviews, oldest first."""
        found = self._api.get_all(f"read the reviews of #{number}", f"pulls/{number}/reviews")
        return [review for review in map(Review.model_validate, found) if review.state != "PENDING"]

    def line_comments(self, number: int) -> list[LineComment]:
        found = self._api.get_all(f"read the line comments on #{number}", f"pulls/{number}/comments")
        return [LineComment.model_validate(comment) for comment in found]

    def check_runs(self, sha: str) -> list[CheckRun]:
        path = f"commits/{sha}/check-runs"
        found = self._api.get_all(f"list the checks of {sha}", path, {"filter": "all"}, key="check_runs")
        return [CheckRun.model_validate(run) for run in found]

    def create_check_run(
        self, sha: str, name: str, conclusion: Conclusion, title: str, summary: str, *, external_id: str
    ) -> CheckRun:
        """Record a finished check. Only a job's or an App's token may; `external_id` holds a marker."""
        body = {"head_sha": sha, "name": name, "external_id": external_id, "conclusion": conclusion}
        output = {"status": "completed", "output": {"title": title, "summary": summary}}
        return CheckRun.model_validate(self._api.create(f"add the check {name}", "check-runs", body | output))

    def describe_check_run(self, check_id: int, title: str, summary: str) -> None:
        """Only its text, since GitHub can refuse a job's token a change of status or conclusion."""
        body = {"output": {"title": title, "summary": summary}}
        self._api.write("edit a check", "PATCH", f"check-runs/{check_id}", body)
