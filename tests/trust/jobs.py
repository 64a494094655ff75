"""The Action's entry point, run as a runner would run it but without one."""

import json
import subprocess
import sys
from pathlib import Path

from tests.repositories import write
from tests.terminal import ENGINES

WORKFLOWS = Path(__file__).parents[2] / "workflows"


def installed_workflows():
    names = ("limina.yml", "limina-watchdog.yml")
    return {f".github/workflows/{name}": (WORKFLOWS / name).read_text() for name in names}


def job_environment(repo, event, temp, token=None, **inputs):
    """Start the workflow run that `event` causes, and return it with its step's variables."""
    run = repo.workflows.runs_for(event)[0]
    own_token = run.start()
    # The engines are installed already, so the job's locks list nothing.
    locks = {f"action/requirements/{engine}.lock": "" for engine in ENGINES}
    write(temp, locks | {"event.json": json.dumps(event.payload)})
    inputs = {"task": "work" if run.inputs.get("job") else "sync", "hand_over_minutes": 5} | inputs
    variables = {
        "LIMINA_TOKEN": token or own_token,
        "GITHUB_API_URL": repo.github.api_url,
        "GITHUB_SERVER_URL": repo.github.url,
        "GITHUB_REPOSITORY": repo.name,
        "GITHUB_ACTOR": run.actor,
        "GITHUB_SHA": run.sha,
        "GITHUB_RUN_ID": run.id,
        "GITHUB_RUN_ATTEMPT": 1,
        "GITHUB_EVENT_NAME": event.name,
        "GITHUB_EVENT_PATH": temp / "event.json",
        "GITHUB_STEP_SUMMARY": temp / "summary.md",
        "GITHUB_ACTION_PATH": temp / "action",
        "RUNNER_TEMP": temp,
        **{f"LIMINA_INPUT_{name.upper()}": value for name, value in inputs.items()},
    }
    return run, {name: str(value) for name, value in variables.items()}


def answer(repo, env, temp, token=None, **inputs):
    """Run the job for the latest event, then those that it dispatches. Return their logs and summaries."""
    log, events = "", repo.take_events()[-1:]
    while events:
        run, variables = job_environment(repo, events[0], temp, token, **inputs)
        job = [sys.executable, "-P", "-m", "limina.action.job"]
        done = subprocess.run(job, env=env | variables, cwd=temp, capture_output=True, text=True)
        log += done.stdout + done.stderr
        assert done.returncode == 0, log
        run.finish()
        events = [event for event in repo.take_events() if event.name == "workflow_dispatch"]
    return log + (temp / "summary.md").read_text()
