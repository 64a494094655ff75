"""Workflows, their runs, and the repository's secrets and variables. A workflow goes by its file's name."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from itertools import islice, takewhile

from limina.core.github.errors import AlreadyExists, Forbidden, NotFound
from limina.core.github.models import Workflow, WorkflowJob, WorkflowRun
from limina.core.github.transport import Transport
from limina.kb.errors import BadInput

VALUE_LIMIT = 48 * 1024  # for a secret or a variable, in UTF-8 bytes
_VARIABLES_PER_PAGE = 30
_RUNS_PER_PAGE = 50  # Each is over 10 KB.
_PERMISSIONS = "actions/permissions/workflow"


class ActionsCalls:
    _api: Transport

    def workflow(self, file: str) -> Workflow | None:
        """None until the file is on the default branch."""
        try:
            return Workflow.model_validate(self._api.get(f"read {file}", f"actions/workflows/{file}"))
        except NotFound:
            return None

    def set_workflow_enabled(self, file: str, enabled: bool) -> None:
        if self._is_enabled(file) == enabled:
            return
        verb = "enable" if enabled else "disable"
        try:
            self._api.write(f"{verb} the workflow {file}", "PUT", f"actions/workflows/{file}/{verb}")
        except Forbidden:  # also GitHub's answer when another job, or our own lost attempt, came first
            if self._is_enabled(file) != enabled:
                raise

    def dispatch(self, file: str, ref: str, inputs: Mapping[str, str]) -> int | None:
        """Start a run and return its id, where the server tells it."""
        # Enterprise Server may be older than this flag.
        details = None if self._api.api_url.endswith("/api/v3") else True
        body = {"ref": ref, "inputs": dict(inputs), "return_run_details": details}
        try:
            answer = self._api.create(f"start {file}", f"actions/workflows/{file}/dispatches", body)
        except NotFound:
            raise self._not_installed(file) from None
        return int(answer["workflow_run_id"]) if answer else None

    def run(self, run_id: int, attempt: int | None = None) -> WorkflowRun | None:
        """That attempt, or the latest; None if the run was deleted."""
        path = f"actions/runs/{run_id}" + (f"/attempts/{attempt}" if attempt else "")
        try:
            return WorkflowRun.model_validate(self._api.get(f"read run {run_id}", path))
        except NotFound:
            return None

    def job_start(self, run_id: int, attempt: int) -> datetime | None:
        """When a runner took the run's job that is in progress. Time in the queue is not part of it."""
        path = f"actions/runs/{run_id}/attempts/{attempt}/jobs"
        found = self._api.get_all(f"list the jobs of run {run_id}", path, key="jobs")
        running = (job for job in map(WorkflowJob.model_validate, found) if job.status == "in_progress")
        return min((job.started_at for job in running if job.started_at), default=None)

    def dispatched_runs(self, file: str, since: datetime) -> list[WorkflowRun]:
        """Newest first, of the last thousand runs. After an Uncertain dispatch, look for its title here."""
        # With a filter, GitHub would answer from a search index, which can be days behind.
        path = f"actions/workflows/{file}/runs"
        found = self._api.get_all(f"list the runs of {file}", path, key="workflow_runs", size=_RUNS_PER_PAGE)
        runs = map(WorkflowRun.model_validate, islice(found, 1000))
        recent = takewhile(lambda run: run.created_at >= since, runs)
        return [run for run in recent if run.event == "workflow_dispatch"]

    def actions_may_open_pulls(self) -> bool:
        """Only an admin's token may ask."""
        settings = self._api.get("read the Actions settings", _PERMISSIONS)
        return bool(settings["can_approve_pull_request_reviews"])

    def let_actions_open_pulls(self) -> None:
        body = {"can_approve_pull_request_reviews": True}
        self._api.write("let Actions open pull requests", "PUT", _PERMISSIONS, body)

    def secret_names(self) -> list[str]:
        found = self._api.get_all("list secrets", "actions/secrets", key="secrets")
        return [secret["name"] for secret in found]

    def set_secret(self, name: str, value: str) -> None:
        from nacl.public import PublicKey, SealedBox  # No job has it.

        doing, path = f"set the secret {name}", f"actions/secrets/{_checked(name, value)}"
        key = self._api.get(doing, "actions/secrets/public-key")
        sealed = SealedBox(PublicKey(base64.b64decode(key["key"]))).encrypt(value.encode())
        body = {"encrypted_value": base64.b64encode(sealed).decode(), "key_id": key["key_id"]}
        self._api.write(doing, "PUT", path, body)

    def delete_secret(self, name: str) -> None:
        with suppress(NotFound):
            self._api.write(f"remove the secret {name}", "DELETE", f"actions/secrets/{_checked(name)}")

    def variables(self) -> dict[str, str]:
        path = "actions/variables"
        found = self._api.get_all("list variables", path, key="variables", size=_VARIABLES_PER_PAGE)
        return {variable["name"]: variable["value"] for variable in found}

    def set_variable(self, name: str, value: str) -> None:
        doing, body = f"set the variable {name}", {"name": _checked(name, value), "value": value}
        try:
            self._api.write(doing, "PATCH", f"actions/variables/{name}", body)
        except NotFound:
            try:
                self._api.write(doing, "POST", "actions/variables", body)
            except AlreadyExists:  # Someone, or our own lost attempt, came in between.
                self.set_variable(name, value)

    def delete_variable(self, name: str) -> None:
        with suppress(NotFound):
            self._api.write(f"remove the variable {name}", "DELETE", f"actions/variables/{_checked(name)}")

    def _is_enabled(self, file: str) -> bool:
        workflow = self.workflow(file)
        if workflow is None:
            raise self._not_installed(file)
        return workflow.enabled

    def _not_installed(self, file: str) -> NotFound:
        return NotFound(
            f"{self._api.name} has no .github/workflows/{file} on its default branch. "
            "Run `limina init`, then commit and push the files that it writes."
        )


def _checked(name: str, value: str = "") -> str:
    if not re.fullmatch(r"(?!GITHUB_)[A-Z_][A-Z0-9_]*", name, re.IGNORECASE | re.ASCII):
        raise BadInput(
            f"GitHub does not take the name {name!r}. "
            "Use letters, digits and underscores, and start with neither a digit nor GITHUB_."
        )
    if len(value.encode()) > VALUE_LIMIT:
        raise BadInput(f"The value of {name} is over GitHub's limit of {VALUE_LIMIT // 1024} KB.")
    return name
