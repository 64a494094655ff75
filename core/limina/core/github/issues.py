"""Issues, comments, reactions and labels. A pull request's conversation is an issue too."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import quote

from limina.core.github.errors import AlreadyExists, NotFound
from limina.core.github.models import Activity, Comment, Issue, IssueEvent, LineComment, Reaction, State
from limina.core.github.transport import Transport


def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


class IssueCalls:
    _api: Transport

    def poll(self, previous: Activity | None = None) -> Activity | None:
        """Return what changed last, or None, at no cost to the rate limit, if that is still `previous`."""
        query = {"state": "all", "sort": "updated", "direction": "desc"}
        etag = previous.etag if previous else None
        response = self._api.send("look for activity", "GET", "issues", query=query, etag=etag)
        if response.status_code == 304:
            return None
        return Activity(etag=response.headers.get("etag"), issues=response.json())

    def issue(self, number: int) -> Issue:
        return Issue.model_validate(self._api.get(f"read #{number}", f"issues/{number}"))

    def issues(
        self,
        *,
        state: State | Literal["all"] = "open",
        label: str | None = None,
        creator: str | None = None,
        since: datetime | None = None,
    ) -> list[Issue]:
        """Oldest first, without pull requests."""
        query = {"state": state, "labels": label, "creator": creator, "since": timestamp(since)}
        found = self._api.get_all("list issues", "issues", query | {"direction": "asc"})
        return [issue for issue in map(Issue.model_validate, found) if not issue.is_pull]

    def create_issue(self, title: str, body: str, labels: Sequence[str] = ()) -> Issue:
        fields = {"title": title, "body": body, "labels": list(labels)}
        return Issue.model_validate(self._api.create("open an issue", "issues", fields))

    def update_issue(
        self, number: int, *, title: str | None = None, body: str | None = None, state: State | None = None
    ) -> Issue:
        fields = {"title": title, "body": body, "state": state}
        return Issue.model_validate(self._api.write(f"edit #{number}", "PATCH", f"issues/{number}", fields))

    def issue_events(self, number: int) -> list[IssueEvent]:
        """Who closed, reopened, merged or labelled, oldest first."""
        found = self._api.get_all(f"read the history of #{number}", f"issues/{number}/events")
        return [IssueEvent.model_validate(event) for event in found]

    def comments(self, number: int, since: datetime | None = None) -> list[Comment]:
        """Oldest first. `since` counts edits; while it stays the same, unchanged pages are free."""
        doing, query = f"read the comments on #{number}", {"since": timestamp(since)}
        found = self._api.get_all(doing, f"issues/{number}/comments", query)
        return [Comment.model_validate(comment) for comment in found]

    def recent_comments(self, since: datetime) -> list[Comment]:
        """On every issue and pull request, oldest first."""
        found = self._api.get_all("read recent comments", "issues/comments", {"since": timestamp(since)})
        return [Comment.model_validate(comment) for comment in found]

    def create_comment(self, number: int, body: str) -> Comment:
        created = self._api.create(f"comment on #{number}", f"issues/{number}/comments", {"body": body})
        return Comment.model_validate(created)

    def update_comment(self, comment_id: int, body: str) -> Comment:
        edited = self._api.write("edit a comment", "PATCH", f"issues/comments/{comment_id}", {"body": body})
        return Comment.model_validate(edited)

    def delete_comment(self, comment_id: int) -> None:
        with suppress(NotFound):
            self._api.write("delete a comment", "DELETE", f"issues/comments/{comment_id}")

    def react(self, subject: Issue | Comment, content: Reaction) -> None:
        """Reacting twice leaves one reaction. GitHub has none for a review's own text."""
        if isinstance(subject, Issue):
            path = f"issues/{subject.number}"
        else:
            path = f"{'pulls' if isinstance(subject, LineComment) else 'issues'}/comments/{subject.id}"
        self._api.write("add a reaction", "POST", f"{path}/reactions", {"content": content})

    def labels(self) -> list[str]:
        return [label["name"] for label in self._api.get_all("list labels", "labels")]

    def ensure_label(self, name: str, color: str, description: str = "") -> None:
        """Create the label, leaving one that exists as it is."""
        fields = {"name": name, "color": color, "description": description}
        with suppress(AlreadyExists):
            self._api.write(f"create the label {name}", "POST", "labels", fields)

    def add_labels(self, number: int, names: Sequence[str]) -> None:
        if names:
            self._api.write(f"label #{number}", "POST", f"issues/{number}/labels", {"labels": list(names)})

    def remove_label(self, number: int, name: str) -> None:
        with suppress(NotFound):
            self._api.write(f"unlabel #{number}", "DELETE", f"issues/{number}/labels/{quote(name, safe='')}")
