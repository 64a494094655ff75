"""From a webhook to where to look. A delivery's text decides nothing else: a sync reads GitHub afresh."""

import re
from dataclasses import dataclass

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from limina.app.github_app.set_up import SET_UP_BRANCH
from limina.core.github.location import WORKFLOW_PATH
from limina.core.github.models import Labels, Text
from limina.core.github.pulls.plan import mission_of
from limina.core.github.sync.conversation import LABEL
from limina.core.github.sync.issue_text import is_form

SUBSCRIBED = (
    "issues",
    "issue_comment",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "workflow_run",
    "repository",
)
# Every App gets the other two.
HEARD = frozenset((*SUBSCRIBED, "installation", "installation_repositories"))
# Of a longer list, the rounds of sweeps find the rest.
_SWEPT_AT_ONCE = 100
_JOB = re.compile(r"Mission (\d{1,10}), job \d+")
# Looser than the reader of commands, and quick enough to come before the acknowledgement.
_COMMAND = re.compile(r"(?:^|\s|\ufeff|\u200b)/[a-z]{5,7}(?![^\s:,])", re.IGNORECASE)
_OLD_OWNER = [AliasPath("changes", "owner", "from", kind, "login") for kind in ("user", "organization")]


@dataclass(frozen=True)
class Thread:
    """A mission's issue, or with `is_pull`, a pull request that may hold a mission's findings."""

    repository: str
    number: int
    is_pull: bool = False


@dataclass(frozen=True)
class Repository:
    name: str


@dataclass(frozen=True)
class Installation:
    id: int


@dataclass(frozen=True)
class Everything:
    pass


Sweep = Repository | Installation | Everything


class _Issue(BaseModel):
    number: int
    body: Text = ""
    labels: Labels = ()
    pull_request: object = None


class _Named(BaseModel):
    full_name: str


class Payload(BaseModel):
    action: str = ""
    sender: str = Field("", validation_alias=AliasPath("sender", "type"))
    installation: int | None = Field(None, validation_alias=AliasPath("installation", "id"))
    repository: str = Field("", validation_alias=AliasPath("repository", "full_name"))
    issue: _Issue | None = None
    comment: Text = Field("", validation_alias=AliasPath("comment", "body"))
    head: Text = Field("", validation_alias=AliasPath("pull_request", "head", "ref"))
    head_repository: Text = Field("", validation_alias=AliasPath("pull_request", "head", "repo", "full_name"))
    workflow: Text = Field("", validation_alias=AliasPath("workflow_run", "path"))
    run_title: Text = Field("", validation_alias=AliasPath("workflow_run", "display_title"))
    old_name: Text = Field("", validation_alias=AliasPath("changes", "repository", "name", "from"))
    old_owner: Text = Field("", validation_alias=AliasChoices(*_OLD_OWNER))
    repositories: list[_Named] | None = None
    repositories_added: list[_Named] = []
    repositories_removed: list[_Named] = []


def may_command(comment: str) -> bool:
    return bool(_COMMAND.search(comment))


def changes_access(event: str) -> bool:
    return event.startswith(("installation", "repository"))


def tasks_for(event: str, payload: Payload) -> list[Thread | Sweep]:
    name = payload.repository.lower()
    if changes_access(event):
        # A sweep sets up a repository that is new, and drops what we hold of one that is gone.
        listed = [*(payload.repositories or ()), *payload.repositories_added, *payload.repositories_removed]
        names = [name] if event == "repository" else [each.full_name.lower() for each in listed]
        if event == "repository" and (payload.old_owner or payload.old_name):
            owner, _, short = name.partition("/")
            names.append(f"{payload.old_owner or owner}/{payload.old_name or short}".lower())
        sweeps: list[Thread | Sweep] = [Repository(each) for each in names[:_SWEPT_AT_ONCE]]
        if event == "installation" and payload.installation and payload.action not in ("deleted", "suspend"):
            sweeps.append(Installation(payload.installation))
        return sweeps
    if event == "workflow_run":
        ended = payload.action == "completed" and payload.workflow.startswith(WORKFLOW_PATH)
        return [Thread(name, int(job[1]))] if ended and (job := _JOB.fullmatch(payload.run_title)) else []
    # A bot's close or merge is a fact. Whatever else bots do, ours included, starts nothing.
    if payload.sender == "Bot" and payload.action not in ("closed", "reopened", "deleted"):
        return []
    if issue := payload.issue:
        if issue.pull_request:
            return [Thread(name, issue.number, is_pull=True)]
        is_ours = LABEL in issue.labels or may_command(payload.comment) or is_form(issue.body)
        return [Thread(name, issue.number)] if is_ours else []
    if payload.head_repository.lower() != name:
        return []
    if mission := mission_of(payload.head):
        return [Thread(name, mission)]
    return [Repository(name)] if (payload.head, payload.action) == (SET_UP_BRANCH, "closed") else []
