"""A fake repository with Limina installed, and the jobs that its workflows would run."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from limina.action.job.inputs import Job
from limina.action.job.log import Log
from limina.action.job.main import ATTEMPTS, PATIENCE, perform
from limina.core.github.install import installed_files
from limina.core.github.location import WATCHDOG
from limina.core.github.site import Site
from limina.core.github.sync.issue_text import FORM_LABELS
from limina.core.github.sync.mission import MissionSync
from limina.core.github.sync.watchdog import sweep
from limina.kb.leases import Holder
from limina.kb.validate import validate
from tests import tiny
from tests.fake_github.state import ACTIONS_BOT

ROOT = Path(__file__).parents[2]
ACTION = f"acme/limina@{'1234567890' * 4}"
TINY_SETTINGS = "".join(f"{key}: {value}\n" for key, value in tiny.SETTINGS.items())


def install(github, files=tiny.FILES, **options):
    """alice is the admin, and bob may write. Anyone else is a stranger."""
    repo = github.create_repository(files=files | installed_files(lambda path: None, ACTION), **options)
    repo.collaborators["bob"] = "write"
    repo.create_label("limina")
    return repo


def form(objective="Make the score higher.", settings=TINY_SETTINGS, **more):
    """The body that GitHub makes of a filled-in form."""
    fields = {
        FORM_LABELS[0]: objective,
        "Engine": "automatic",
        "Settings": f"```yaml\n{settings}\n```",
    } | more
    return "\n\n".join(f"### {label}\n\n{fields.get(label, '_No response_')}" for label in FORM_LABELS)


def open_form(repo, by="alice", **fields):
    return repo.open_issue("Raise the score", form(**fields), labels=["limina"], by=by)


def site_of(repo, token=None):
    """With an empty cache, as a new job has."""
    cache = Path(tempfile.mkdtemp(prefix="cache-", dir=repo.github.directory))
    return Site(repo.client(token=token, patience=PATIENCE, attempts=ATTEMPTS), cache, clock=repo.github.now)


def kb_of(repo, number=1):
    return site_of(repo).store(number).read()


def assert_valid(repo, number=1):
    assert validate(kb_of(repo, number)).problems == []


def in_a_job(repo, act):
    """Call `act(site, holder)` as a short job does: its run is in progress for just that long."""
    with repo.github.lock:
        run = repo.workflows.queue(repo.workflows.find("limina.yml"), "issue_comment", "alice")
        token = run.start()
    try:
        return act(site_of(repo, token), Holder(kind="actions", place=repo.name, id=run.id, start=1))
    finally:
        run.finish()


def sync(repo, number=1):
    in_a_job(repo, lambda site, holder: MissionSync(site, number, holder).sync())


def on_comment(repo, number=1, by="alice"):
    """The whole sync job that a comment's event starts."""
    return in_a_job(repo, lambda site, holder: _perform(site, holder.id, {"issue": {"number": number}}, by))


def work_here(run, **inputs):
    """A queued `work` run, in this process. The caller finishes it."""
    site = site_of(run.repo, run.token or run.start())
    inputs = {"task": "work", "hand_over_minutes": 330} | inputs
    _perform(site, run.id, {"inputs": run.inputs}, run.actor, run.sha, inputs)


def _perform(site, run, event, by, sha="", inputs=None):
    (path := site.cache / "event.json").write_text(json.dumps(event))
    given = {
        f"LIMINA_INPUT_{name.upper()}": value for name, value in (inputs or {"task": "sync"}).items()
    } | {
        "PATH": os.environ["PATH"],
        "HOME": tempfile.mkdtemp(prefix="home-", dir=site.cache.parent),
        "GITHUB_EVENT_NAME": "workflow_dispatch" if inputs else "issue_comment",
        "GITHUB_EVENT_PATH": path,
        "GITHUB_RUN_ID": run,
        "GITHUB_RUN_ATTEMPT": 1,
        "GITHUB_SHA": sha,
        "GITHUB_ACTOR": by,
        "GITHUB_REPOSITORY": site.repository.name,
    }
    job = Job({name: str(value) for name, value in given.items()})
    perform(job, site, Log(site.redactor, site.cache / "summary.md"))


def watchdog(repo):
    """Its time has come. GitHub does not run a workflow that is disabled."""
    return [] if WATCHDOG in repo.workflows.disabled else in_a_job(repo, sweep)


def work_runs(repo):
    return [run for run in repo.workflows.runs if run.inputs.get("job")]


def bot_says(issue):
    """The bot's comments, without the status comment and without their markers."""
    own = [comment.body for comment in issue.comments if comment.author == ACTIONS_BOT]
    return [body.partition("\n")[2] for body in own if not body.startswith("<!-- limina:status")]


def job_environment(run, folder, **inputs):
    """What a runner gives the Action's entry point for a queued `work` run, which this starts."""
    (folder / "event.json").write_text(json.dumps({"inputs": run.inputs}))
    (folder / "temp").mkdir()
    inputs = {"task": "work", "max_usd": 100, "hand_over_minutes": 330} | inputs
    given = {f"LIMINA_INPUT_{name.upper()}": value for name, value in inputs.items()} | {
        "PATH": f"{Path(sys.base_prefix) / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "HOME": folder,
        "RUNNER_TEMP": folder / "temp",
        "GITHUB_EVENT_NAME": run.event,
        "GITHUB_EVENT_PATH": folder / "event.json",
        "GITHUB_STEP_SUMMARY": folder / "summary.md",
        "GITHUB_RUN_ID": run.id,
        "GITHUB_RUN_ATTEMPT": len(run.attempts),
        "GITHUB_SHA": run.sha,
        "GITHUB_ACTOR": run.actor,
        "GITHUB_API_URL": run.repo.github.api_url,
        "GITHUB_SERVER_URL": run.repo.github.url,
        "GITHUB_REPOSITORY": run.repo.name,
        "LIMINA_TOKEN": run.start(),
    }
    return {name: str(value) for name, value in given.items()}


class Worker:
    """The Action's entry point for a queued `work` run, as a process of this environment's Python.

    It skips only the installing, which `act` covers.
    """

    def __init__(self, run, folder, env=None, **inputs):
        self.run, self.folder = run, Path(tempfile.mkdtemp(prefix="job-", dir=folder))
        given = job_environment(run, self.folder, **inputs)
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "limina.action.job"],
                env={name: str(value) for name, value in (given | (env or {})).items()},
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def wait(self, timeout=120):
        self.run.finish("failure" if self.process.wait(timeout) else "success")
        assert "Traceback" not in self.log, self.log
        return self.run.conclusion
