"""The real `gh` and `act` against the fake."""

import os
import subprocess
import time

import pytest

from tests.fake_github.act import Act
from tests.programs import require
from tests.repositories import make_repository

WORKFLOW = """
name: Greet
on:
  issue_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      command: {required: true}
permissions:
  issues: write
  actions: read
jobs:
  greet:
    if: github.event.comment.body != 'ignore me'
    runs-on: ubuntu-24.04
    steps:
      - uses: acme/greeter@v1
        with:
          command: ${{ inputs.command || 'true' }}
        env:
          KEY: ${{ secrets.KEY }}
          GREETING: ${{ vars.GREETING }}
"""
ACTION = """
inputs:
  command: {required: true}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        TOKEN: ${{ github.token }}
        COMMAND: ${{ inputs.command }}
      run: |
        python3 "$GITHUB_ACTION_PATH/greet.py"
        eval "$COMMAND"
"""
GREET = """
import json, os, urllib.request

def ask(path, body=None):
    url = "{GITHUB_API_URL}/repos/{GITHUB_REPOSITORY}/".format(**os.environ) + path
    headers = {"Authorization": "Bearer " + os.environ["TOKEN"]}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))

run = ask("actions/runs/{GITHUB_RUN_ID}/attempts/{GITHUB_RUN_ATTEMPT}".format(**os.environ))
seen = [os.environ.get(name) for name in ("GREETING", "KEY", "GITHUB_ACTOR", "OF_THE_HOST")]
ask("issues/1/comments", {"body": json.dumps([run["id"], run["status"], *seen])})
with open(os.environ["GITHUB_STEP_SUMMARY"], "a") as summary:
    summary.write("## Greeted\\n")
"""


@pytest.fixture
def repo(github):
    repo = github.create_repository(files={".github/workflows/greet.yml": WORKFLOW})
    repo.open_issue("Hello")
    return repo


@pytest.fixture
def act(repo, tmp_path):
    action = make_repository(tmp_path / "greeter", {"action.yml": ACTION, "greet.py": GREET})
    require("act")
    with Act(repo, tmp_path / "runs", actions={"acme/greeter@v1": action}) as act:
        yield act


@pytest.mark.needs("gh")
def test_gh_dispatches_a_workflow_and_sets_a_secret(github, repo, tmp_path):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GH_TOKEN": github.token("alice")}
    env |= {"GH_HOST": "github.localhost", "GH_REPO": repo.name, "GH_NO_UPDATE_NOTIFIER": "1"}
    env |= {"HTTP_PROXY": github.url, "HTTPS_PROXY": github.url, "GH_TELEMETRY": "0"}

    for command in ("workflow run greet.yml --ref main -f command=date", "secret set KEY --body hush"):
        subprocess.run(["gh", *command.split()], env=env, cwd=tmp_path, check=True)

    [run] = repo.workflows.runs
    assert (run.actor, run.inputs, repo.secrets) == ("alice", {"command": "date"}, {"KEY": "hush"})


def test_a_comment_runs_the_workflow_and_its_reply_starts_nothing(repo, act, monkeypatch):
    monkeypatch.setenv("OF_THE_HOST", "leaked")
    repo.secrets["KEY"], repo.variables["GREETING"] = "two\n$lines", "Hi"
    [issue] = repo.issues
    issue.comment("ignore me").edit("an edit is not listened for")
    issue.comment("Anyone there?", by="bob")

    skipped, job = act.drain()

    assert (skipped.conclusion, job.conclusion) == ("skipped", "success"), job.log
    assert issue.comments[-1].body == f'[{job.run.id}, "in_progress", "Hi", "two\\n$lines", "bob", null]'
    assert job.summary == "## Greeted\n"
    assert repo.client().run(job.run.id).completed
    assert job.run.token not in repo.github.tokens


def test_a_jobs_dispatch_runs_and_a_failure_shows_in_the_log(repo, act):
    run_id = repo.client().dispatch("greet.yml", "main", {"command": "echo $((6 * 7)) reasons; exit 3"})

    [job] = act.drain()

    assert (job.run.id, job.conclusion) == (run_id, "failure")
    assert "42 reasons" in job.log


def test_a_run_can_be_killed_while_it_goes_on(repo, act):
    repo.workflows.dispatch("greet.yml", {"command": "sleep 100"})
    [job] = act.start(repo.events[-1])
    while not repo.issues[0].comments:
        assert job.run.status == "in_progress", job.log
        time.sleep(0.05)

    job.kill()

    assert job.conclusion == "cancelled"
