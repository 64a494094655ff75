"""Issues, comments, reactions and labels. A pull request's conversation is an issue too."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import quote

from limina.core.github.errors import AlreadyExists, NotFound
from limina.core.github.models import Comment, Edit, Issue, IssueEvent, LineComment, Reaction, State
from limina.core.github.transport import Transport

_LAST_EDIT = (
    "query($id: ID!) { node(id: $id) { ... on Issue { lastEditedAt editor { login type: __typename } } } }"
)
# GitHub keeps adding other kinds, each with a shape of its own.
_EVENTS = ("closed", "reopened", "merged", "labeled", "renamed")


def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


class IssueCalls:
    _api: Transport

    def issue(self, number: int) -> Issue:
        """Raises NotFound if it was deleted, or moved to another repository."""
        issue = Issue.model_validate(self._api.get(f"read #{number}", f"issues/{number}"))
        # GitHub redirects both for a moved issue and for a renamed repository.
        home = "/".join(issue.html_url.lower().split("/")[-4:-2])
        if (
            home != self._api.name.lower()
            and home != self._api.get("read the repository", "")["full_name"].lower()
        ):
            raise NotFound(f"#{number} of {self._api.name} was moved to {issue.html_url}.")
        return issue

    def last_edit(self, issue: Issue) -> Edit | None:
        """Of its body. REST does not tell: its `updated_at` moves with every comment and label too."""
        found = self._api.query(f"read the edits of #{issue.number}", _LAST_EDIT, id=issue.node_id)["node"]
        return Edit(at=found["lastEditedAt"], by=found["editor"]) if found["lastEditedAt"] else None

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
        """Who closed, reopened, merged, labelled or renamed it, oldest first."""
        found = self._api.get_all(f"read the history of #{number}", f"issues/{number}/events")
        return [IssueEvent.model_validate(event) for event in found if event.get("event") in _EVENTS]

    def comments(self, number: int) -> list[Comment]:
        """Oldest first."""
        found = self._api.get_all(f"read the comments on #{number}", f"issues/{number}/comments")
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

    def react(self, comment: Comment, content: Reaction) -> None:
        """Reacting twice leaves one reaction. GitHub has none for a review's own text."""
        path = f"{'pulls' if isinstance(comment, LineComment) else 'issues'}/comments/{comment.id}/reactions"
        self._api.write("add a reaction", "POST", path, {"content": content})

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
