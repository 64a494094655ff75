"""Letting missions have a variable or a secret by its line in the workflow."""

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Forbidden, NotFound, Rejected
from limina.core.github.location import WORKFLOW_PATH
from limina.core.resources import Kind, add_to_workflow, remove_from_workflow
from limina.kb.errors import Refused
from limina.kb.text import decode


class WorkflowUnchanged(Refused):
    """There is none yet, its branch is protected, or the token lacks the `workflow` scope."""


def offered(workflow: str, name: str, kind: Kind | None) -> str:
    """With no `kind`, the resource is removed."""
    return add_to_workflow(workflow, name, kind) if kind else remove_from_workflow(workflow, name)


def commit_offer(repository: GitHubRepository, name: str, kind: Kind | None) -> bool:
    """False if the workflow needed no change."""
    unchanged = f"{name} is changed, but the workflow is not."
    if (file := repository.read_file(WORKFLOW_PATH)) is None:
        raise WorkflowUnchanged(f"{unchanged} {repository.name} has no {WORKFLOW_PATH} yet: set Limina up.")
    text = decode(file.content, WORKFLOW_PATH)
    if (edited := offered(text, name, kind)) == text:
        return False
    message = f"{'Offer' if kind else 'Stop offering'} {name} to Limina"
    try:
        repository.write_file(WORKFLOW_PATH, edited.encode(), message, replaces=file)
    except (Forbidden, NotFound, Rejected) as error:
        fix = f"Run `limina resource` in a clone, which changes {WORKFLOW_PATH} there."
        raise WorkflowUnchanged(f"{unchanged} {error} {fix}") from error
    return True
