"""Workflows and their runs."""

from tests.fake_github import shapes
from tests.fake_github.api.call import by_id, operation
from tests.fake_github.refusal import Refusal, found
from tests.fake_github.workflows import FOLDER


def _workflow(call):
    return call.repo.workflows.find(call.path["workflow_id"])


@operation("actions/list-repo-workflows", "actions:read")
def list_workflows(call):
    workflows = call.repo.workflows.at().values()
    return call.page(workflows, lambda workflow: _shown_workflow(call.repo, workflow), key="workflows")


@operation("actions/get-workflow", "actions:read")
def get_workflow(call):
    return _shown_workflow(call.repo, _workflow(call))


@operation("actions/enable-workflow", "actions:write")
def enable_workflow(call):
    call.repo.workflows.disabled.discard(_workflow(call).file)


@operation("actions/disable-workflow", "actions:write")
def disable_workflow(call):
    file, disabled = _workflow(call).file, call.repo.workflows.disabled
    if file in disabled:
        raise Refusal(403, "Unable to disable a workflow that is not active.")
    disabled.add(file)


@operation("actions/create-workflow-dispatch", "actions:write")
def dispatch(call):
    workflows = call.repo.workflows
    run = workflows.dispatch(
        call.path["workflow_id"], call.body.get("inputs"), ref=call.body["ref"], by=call.login
    )
    if not call.body.get("return_run_details"):
        return None
    shown = _shown_run(run)
    return {"workflow_run_id": run.id, "run_url": shown["url"], "html_url": shown["html_url"]}


@operation("actions/list-workflow-runs", "actions:read")
def list_runs(call):
    """As on a bad day at GitHub, the search index behind the filters knows of no run."""
    file, filtered = (
        _workflow(call).file,
        call.query.keys() & {"actor", "branch", "created", "event", "status"},
    )
    runs = [run for run in reversed(call.repo.workflows.runs) if run.workflow.file == file and not filtered]
    return call.page(runs, _shown_run, key="workflow_runs")


@operation("actions/get-workflow-run", "actions:read")
@operation("actions/get-workflow-run-attempt", "actions:read")
def get_run(call):
    return _shown_run(by_id(call.repo.workflows.runs, call.path["run_id"]), call.path.get("attempt_number"))


@operation("actions/list-jobs-for-workflow-run-attempt", "actions:read")
def list_jobs(call):
    """One job stands for the whole run."""
    return call.page([by_id(call.repo.workflows.runs, call.path["run_id"])], _shown_job, key="jobs")


def _shown_job(run):
    shown = _shown_run(run)
    return {
        **{key: shown[key] for key in ("id", "node_id", "url", "html_url", "name", "status", "conclusion")},
        **{key: shown[key] for key in ("head_sha", "head_branch", "created_at")},
        **shapes.each("completed_at runner_id runner_name runner_group_id runner_group_name", None),
        **shapes.each("run_url check_run_url", shown["url"]),
        "run_id": run.id,
        "workflow_name": run.workflow.name,
        "started_at": shapes.time(run.started_at or run.created_at),
        "labels": [],
    }


def _shown_workflow(repo, workflow):
    return {
        **shapes.identity(workflow.id),
        **shapes.links(f"{repo.api_url}/actions/workflows/{workflow.id}", "html badge"),
        **shapes.each("created_at updated_at", shapes.time(repo.created_at)),
        "name": workflow.name,
        "path": f"{FOLDER}/{workflow.file}",
        "state": "disabled_manually" if workflow.file in repo.workflows.disabled else "active",
    }


def _shown_run(run, attempt=None):
    repo, attempt = run.repo, attempt or len(run.attempts)
    status, conclusion = found(dict(enumerate(run.attempts, 1)).get(attempt))
    return {
        **shapes.identity(run.id),
        **shapes.links(
            f"{repo.api_url}/actions/runs/{run.id}", "artifacts cancel check_suite jobs logs rerun workflow"
        ),
        **shapes.each("created_at updated_at", shapes.time(run.created_at)),
        **shapes.each("repository head_repository", shapes.repository(repo)),
        "html_url": f"{repo.web_url}/actions/runs/{run.id}",
        "name": run.workflow.name,
        "display_title": run.title,
        "path": f"{FOLDER}/{run.workflow.file}",
        "workflow_id": run.workflow.id,
        "run_number": run.number,
        "run_attempt": attempt,
        "event": run.event,
        "status": status,
        "conclusion": conclusion,
        "actor": shapes.user(repo.github, run.actor),
        "head_branch": run.branch,
        "head_sha": run.sha,
        "head_commit": None,
        "pull_requests": [],
    }
