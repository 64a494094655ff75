"""The parts of GitHub's answers that we use. They parse webhook payloads too, and ignore other fields."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, get_args

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

ACTIONS_BOT = "github-actions[bot]"

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]
Conclusion = Literal["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"]
State = Literal["open", "closed"]


class Role(StrEnum):
    OWNER = "OWNER"
    EDITOR = "EDITOR"
    VIEWER = "VIEWER"


def role_of(administers: bool, pushes: bool) -> Role:
    return Role.OWNER if administers else Role.EDITOR if pushes else Role.VIEWER


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True)


class Account(_Model):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


def _at(*path: str, **options: Any) -> Any:
    return Field(validation_alias=AliasPath(*path), **options)


def _names(labels: list[Any]) -> list[str]:
    return [label if isinstance(label, str) else label["name"] for label in labels]


def _given(counts: dict[str, Any] | None) -> list[str]:
    return [name for name in get_args(Reaction) if (counts or {}).get(name)]


Text = Annotated[str, BeforeValidator(lambda text: text or "")]
Author = Annotated[Account, BeforeValidator(lambda user: user or {"login": "ghost"})]  # a deleted account
Labels = Annotated[tuple[str, ...], BeforeValidator(_names)]


class RepositoryInfo(_Model):
    id: int
    full_name: str
    default_branch: str
    private: bool
    archived: bool = False
    has_issues: bool = True
    pushed_at: datetime | None = None
    can_push: bool = _at("permissions", "push", default=False)  # meaningful for a person's token only
    can_administer: bool = _at("permissions", "admin", default=False)


class File(_Model):
    sha: str
    content: bytes


class _Thread(_Model):
    number: int
    title: str
    body: Text = ""
    author: Author = _at("user")
    state: str
    labels: Labels = ()
    html_url: str
    created_at: datetime
    updated_at: datetime


class Issue(_Thread):
    """An issue, or a pull request as the issue endpoints show it."""

    node_id: str
    comments: int = 0
    is_pull: Annotated[bool, BeforeValidator(bool)] = _at("pull_request", default=False)


class Pull(_Thread):
    head_ref: str = _at("head", "ref")
    head_sha: str = _at("head", "sha")
    base_ref: str = _at("base", "ref")
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None  # a trial merge until `merged_at` is set
    merged_by: Account | None = None  # this and `mergeable` are absent from lists
    mergeable: bool | None = None


class Edit(_Model):
    at: datetime
    by: Author


class IssueEvent(_Model):
    id: int
    event: str
    actor: Author
    created_at: datetime
    label: str | None = _at("label", "name", default=None)


class Comment(_Model):
    id: int
    body: Text = ""
    author: Author = _at("user")
    html_url: str
    created_at: datetime
    updated_at: datetime
    reactions: Annotated[tuple[str, ...], BeforeValidator(_given)] = ()

    @property
    def edited(self) -> bool:
        """Times are whole seconds, so an edit within the first second does not show."""
        return self.updated_at != self.created_at


class LineComment(Comment):
    path: str
    line: int | None = None  # None once the line has left the diff
    diff_hunk: Text = ""
    commit_id: str = _at("original_commit_id")
    review_id: int | None = _at("pull_request_review_id", default=None)


class Review(_Model):
    id: int
    body: Text = ""
    author: Author = _at("user")
    # APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING; webhooks write them in lower case.
    state: Annotated[str, BeforeValidator(str.upper)]
    commit_id: str | None = None
    html_url: str


class CheckRun(_Model):
    id: int
    name: str
    head_sha: str
    external_id: Text = ""
    conclusion: str | None = None
    title: Text = _at("output", "title", default="")
    summary: Text = _at("output", "summary", default="")
    html_url: Text = ""


class Workflow(_Model):
    id: int
    path: str
    state: str

    @property
    def enabled(self) -> bool:
        return self.state == "active"


class WorkflowJob(_Model):
    status: str
    started_at: datetime | None = None


class WorkflowRun(_Model):
    id: int
    attempt: int = _at("run_attempt", default=1)
    title: Text = _at("display_title", default="")  # the workflow's `run-name`
    event: str
    status: Text
    conclusion: str | None = None
    html_url: str
    created_at: datetime

    @property
    def completed(self) -> bool:
        return self.status == "completed"
