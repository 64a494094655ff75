"""Workflow files, dispatching, and the record of runs. Nothing runs here; `act` does that."""

import json
import re
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath

import yaml

from tests.fake_github.refusal import Refusal, found
from tests.fake_github.state import action

FOLDER = ".github/workflows"
# A job's token can never have workflows, secrets, variables or administration.
WRITE_ALL = dict.fromkeys(["actions", "checks", "contents", "issues", "pull-requests", "statuses"], "write")
_parse = cache(yaml.safe_load)


@dataclass
class Workflow:
    file: str
    definition: dict

    @property
    def id(self):
        return zlib.crc32(self.file.encode())

    @property
    def name(self):
        return self.definition.get("name", f"{FOLDER}/{self.file}")

    @property
    def triggers(self):
        on = self.definition.get("on", self.definition.get(True, {}))  # YAML 1.1 reads `on` as true
        on = [on] if isinstance(on, str) else on
        return {name: (on[name] if isinstance(on, dict) else None) or {} for name in on}

    def permissions(self, default):
        """What its jobs' tokens may do, taken together."""
        granted = {}
        for job in self.definition["jobs"].values():
            asked = job.get("permissions", self.definition.get("permissions"))
            asked = (
                asked if asked is not None else {"read": {"contents": "read"}, "write": WRITE_ALL}[default]
            )
            if isinstance(asked, str):
                asked = dict.fromkeys(WRITE_ALL, asked.removesuffix("-all"))
            for scope, level in asked.items():
                if scope in WRITE_ALL and level != "none" and granted.get(scope) != "write":
                    granted[scope] = level
        return granted


@dataclass(eq=False)
class Run:
    repo: object = field(repr=False)
    workflow: Workflow = field(repr=False)
    event: str
    actor: str
    branch: str
    inputs: dict

    def __post_init__(self):
        self.id, self.number = self.repo.github.next_id(), len(self.repo.workflows.runs) + 1
        self.created_at, self.sha = self.repo.github.now(), self.repo.git.resolve(self.branch)
        # Secrets are read when a run is queued.
        self.secrets, self.variables = dict(self.repo.secrets), dict(self.repo.variables)
        self.attempts = [("queued", None)]  # each one's status and conclusion
        self.token = self.started_at = None

    @property
    def status(self):
        return self.attempts[-1][0]

    @property
    def conclusion(self):
        return self.attempts[-1][1]

    @property
    def title(self):
        """Its `run-name`, of whose expressions only plain inputs are filled in."""
        name = self.workflow.definition.get("run-name", self.workflow.name)
        return re.sub(r"\$\{\{ *inputs\.([\w-]+) *\}\}", lambda match: self.inputs.get(match[1], ""), name)

    def start(self):
        """Returns the job's token, which lasts until `finish`."""
        self.attempts[-1] = "in_progress", None
        self.started_at = self.repo.github.now()
        self.token = self.repo.job_token(self.workflow.permissions(self.repo.default_workflow_permissions))
        return self.token

    def finish(self, conclusion="success"):
        self.attempts[-1] = "completed", conclusion
        self.repo.github.tokens.pop(self.token, None)
        shown = {"id": self.id, "path": f"{FOLDER}/{self.workflow.file}", "display_title": self.title}
        self.repo.emit("workflow_run", self.actor, action="completed", workflow_run=shown)

    def rerun(self):
        self.attempts.append(("queued", None))


class Workflows:
    def __init__(self, repo):
        self.repo, self.runs, self.disabled = repo, [], set()
        self._parsed = {}

    def at(self, ref="main"):
        if (commit := self.repo.git.resolve(ref)) not in self._parsed:
            paths = map(PurePosixPath, self.repo.git.paths(commit, FOLDER) if commit else ())
            files = [
                path for path in paths if path.suffix in (".yml", ".yaml") and str(path.parent) == FOLDER
            ]
            texts = {path.name: self.repo.git.read(commit, path) for path in files}
            self._parsed[commit] = {name: Workflow(name, _parse(text)) for name, text in texts.items()}
        return self._parsed[commit]

    def find(self, file_or_id):
        return found(
            next((each for each in self.at().values() if file_or_id in (each.file, str(each.id))), None)
        )

    def queue(self, workflow, event, by, branch="main", inputs=None):
        self.runs.append(Run(self.repo, workflow, event, by, branch, inputs or {}))
        return self.runs[-1]

    def runs_for(self, event):
        """Queue a run of each enabled workflow that listens for `event`. Only `types` filters are applied."""
        if event.run:
            return [event.run]
        with self.repo.github.lock:
            listening = [
                each for each in self.at().values() if each.file not in self.disabled and _hears(each, event)
            ]
            return [
                self.queue(workflow, event.name, event.payload["sender"]["login"]) for workflow in listening
            ]

    @action
    def tick(self, *, by):
        """The time of every `schedule` has come."""
        self.repo.emit("schedule", by)

    @action
    def dispatch(self, file, inputs=None, *, ref="main", by):
        file, branch = self.find(file).file, ref.removeprefix("refs/heads/")
        if not self.repo.git.resolve(branch):
            raise Refusal(422, f"No ref found for: {ref}")
        if file in self.disabled:
            raise Refusal(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow")
        workflow = self.at(branch).get(file)
        if workflow is None or "workflow_dispatch" not in workflow.triggers:
            raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
        inputs = _inputs(workflow.triggers["workflow_dispatch"].get("inputs") or {}, inputs or {})
        run = self.queue(workflow, "workflow_dispatch", by, branch, inputs)
        about = {"inputs": inputs, "ref": f"refs/heads/{branch}", "workflow": f"{FOLDER}/{file}"}
        self.repo.emit("workflow_dispatch", by, run, **about)
        return run


def _hears(workflow, event):
    trigger = workflow.triggers.get(event.name)
    if not isinstance(trigger, dict):  # absent, or a list of schedules
        return trigger is not None
    usual = ["opened", "synchronize", "reopened"] if event.name == "pull_request" else [event.action]
    types = trigger.get("types", usual)
    return event.action in ([types] if isinstance(types, str) else types)


def _inputs(declared, given):
    if unexpected := sorted(given.keys() - declared.keys()):
        raise Refusal(422, f"Unexpected inputs provided: {json.dumps(unexpected)}")
    if len(json.dumps(given)) > 65_535:
        raise Refusal(422, "inputs are too large.")
    values = {}
    for name, rule in declared.items():
        rule = rule or {}
        value = given.get(name, rule.get("default", ""))
        value = value if isinstance(value, str) else json.dumps(value)
        allowed = {"choice": rule.get("options"), "boolean": ["true", "false"]}.get(rule.get("type"))
        if rule.get("required") and not value:
            raise Refusal(422, f"Required input '{name}' not provided")
        if value and allowed and value not in map(str, allowed):
            raise Refusal(
                422, f"Provided value '{value}' for input '{name}' not in the list of allowed values"
            )
        if value:
            values[name] = value
    return values
