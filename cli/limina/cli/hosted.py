"""What commands do differently when the mission runs on GitHub."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from limina.cli.context import github_project, local_project, named_repository, origin_of
from limina.cli.install import read_if_present
from limina.core.github.location import WORKFLOW_PATH, locate
from limina.core.github.offering import WorkflowUnchanged, commit_offer, offered
from limina.core.github.project import GitHubProject
from limina.core.github.sync.record import ledger_of
from limina.core.operations.control import Control
from limina.core.operations.missions import with_engine
from limina.core.operations.moving import TakeOver, require_movable
from limina.core.resources import GitHubResources
from limina.core.resources.changing import Change
from limina.core.store.transaction import Result
from limina.kb.errors import BadInput, Refused
from limina.kb.settings import EngineName
from limina.kb.state import Status


def issue_url(project: GitHubProject, number: int) -> str:
    return f"{project.repository.web_url}/issues/{number}"


def advice(project: GitHubProject, number: int) -> str:
    if ledger_of(project.store(number).read()).offer:
        return f"Its text needs approval: see {issue_url(project, number)}"
    return f"See {issue_url(project, number)}"


def change_resource(project: GitHubProject, change: Change) -> str:
    """Its line is committed, or else written in this clone. Return what is left to do."""
    resources, missions = GitHubResources(project.repository), map(project.store, project.missions())
    try:
        committed = change.make(
            resources, missions, project.submit, partial(commit_offer, project.repository)
        )
    except WorkflowUnchanged:
        if not ((own := _own_workflow(project)) and (text := read_if_present(own))):
            raise
        own.write_bytes(offered(text, change.name, change.kind).encode())
        return f"Commit and push {WORKFLOW_PATH}, which is changed here. Later jobs get it."
    return f"Committed the change to {WORKFLOW_PATH}: `git pull` brings it here." * committed


def move_to_github(number: int, engine: str | None) -> tuple[Result, str]:
    here = local_project()
    old, project = here.store(number).read(), github_project(named_repository() or origin_of(here))
    require_movable(old)
    if old.state.status == Status.ARCHIVED:
        raise Refused(f"Mission {number} is archived. It may have been moved already.")
    if (lineage := old.state.lineage) and not all(
        project.code.git.resolve(f"{commit}^{{commit}}") for commit in (lineage.baseline, lineage.base)
    ):
        raise Refused(
            f"The mission stands on commit {lineage.base[:10]}. Push it to the default branch first."
        )
    if engine is None and old.state.engine == EngineName.EXTERNAL:
        raise BadInput("Your own agent cannot run on GitHub. Add `--engine codex` or `--engine claude-code`.")
    moved = project.create(with_engine(old.mission, engine, f"mission {number}"))["mission"]
    result = project.submit(moved, TakeOver(old))
    here.submit(number, Control("archive"))
    return result, issue_url(project, moved)


def _own_workflow(project: GitHubProject) -> Path | None:
    with suppress(BadInput):
        here = local_project()
        if locate(origin_of(here), here.environ).name.lower() == project.repository.name.lower():
            return here.root / WORKFLOW_PATH
    return None
