"""`limina init`, and the same commands as locally, against GitHub."""

import subprocess
import sys
from pathlib import Path

import pytest

from limina.core.github.install import FILES, settings_warnings
from limina.core.github.location import WORKFLOW_PATH
from tests import tiny
from tests.github.installed import ACTION, assert_valid, kb_of, open_form, sync, work_runs
from tests.repositories import git
from tests.terminal import KEY


def clone(terminal, repo, login="alice"):
    git(terminal.folder, "clone", "--quiet", str(repo.git.directory), "repo")
    git(terminal.directory, "remote", "set-url", "origin", f"{repo.web_url}.git")
    sign_in(terminal, repo, login)


def sign_in(terminal, repo, login):
    terminal.env |= {
        key: value for key, value in repo.environment(login).items() if key != "GITHUB_REPOSITORY"
    }


@pytest.mark.needs("actionlint")
def test_init_installs_files_that_the_linters_pass_and_keeps_edits(github, terminal):
    repo = github.create_repository(files=tiny.FILES)
    repo.actions_may_open_pulls = False
    clone(terminal, repo)
    terminal.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "https://gateway.example/v1"}

    first = terminal.run("init", "--action", ACTION)

    assert "Actions may not open pull requests" in first.stderr and KEY not in first.stdout + first.stderr
    assert repo.secrets == {"OPENAI_API_KEY": KEY} and list(repo.variables) == ["OPENAI_BASE_URL"]
    assert {"limina", "limina:running"} <= set(repo.labels)
    workflows = [path for path in FILES if "workflows" in path]
    zizmor = [Path(sys.executable).with_name("zizmor"), "--offline", "--strict-collection"]
    for command in (
        ["actionlint", *workflows],
        [*zizmor, *workflows, Path(__file__).parents[2] / "action.yml"],
    ):
        done = subprocess.run(command, cwd=terminal.directory, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    workflow = terminal.directory / WORKFLOW_PATH
    own = workflow.read_text().replace(
        "    concurrency:", "    services: {db: {image: postgres}}\n    concurrency:"
    )
    workflow.write_text(own)
    second = terminal.json("init", "--action", "acme/limina@v2", "--allow-pull-requests")

    assert workflow.read_text() == own.replace(ACTION, "acme/limina@v2")
    assert repo.actions_may_open_pulls and "Pin a full commit id" in second["warnings"][-1]


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"rules": {"deletion": "*", "non_fast_forward": "*/kb", "required_signatures": "main"}}, None),
        ({"rules": {"required_signatures": "*", "non_fast_forward": "*"}}, "(non_fast_forward, required_sig"),
        ({"allowed_actions": "selected"}, "must be on the list"),
        ({"allowed_actions": None}, "Actions are off"),
        ({"branch": "limina"}, "stands in the way"),
    ],
)
def test_init_warns_of_what_would_stop_the_first_mission(github, settings, warning):
    repo = github.create_repository(private=True)
    repo.commit({"a": "1"}, branch=settings.get("branch", "work"))
    vars(repo).update(settings)
    client = repo.client("alice")
    assert [warning in each for each in settings_warnings(client, client.info())] == [True] * bool(warning)


def test_a_mission_is_made_started_and_steered_by_comments_in_the_users_name(repo, terminal):
    clone(terminal, repo, "bob")
    (terminal.directory / "MISSION.md").write_text(tiny.mission_text())
    (terminal.directory / "OTHER.md").write_text(tiny.mission_text(target=20))

    assert terminal.json("mission", "create", "MISSION.md") == {"mission": 1, "status": "CREATED"}
    terminal.run("mission", "edit", 1, "OTHER.md")
    assert terminal.json("start", 1)["status"] == "RUNNING"
    assert terminal.json("steer", 1, "Try B\n/limina stop", "--kind", "interrupt")["id"] == "G001"
    assert "is not a known key" in terminal.run("budget", 1, "uds=5", code=2).stderr
    sync(repo)

    [issue] = repo.issues
    assert [comment.body.split("\n")[0] for comment in issue.comments if comment.author == "bob"] == [
        "/limina start",
        "/limina interrupt",
    ]
    assert kb_of(repo).mission.settings.target.value == 20 and len(work_runs(repo)) == 1
    assert "There is no mission 1" in terminal.run("status", 1, "--local", code=1).stderr
    terminal.directory = terminal.folder / "home"
    assert issue.html_url in terminal.run("--repo", repo.name, "status", 1).stdout
    sign_in(terminal, repo, "mallory")
    assert "needs write access" in terminal.run("stop", 1, "--repo", repo.name, code=1).stderr
    assert_valid(repo)


def test_a_resource_gets_its_line_in_the_workflow_and_restarts_the_work(github, repo, terminal):
    clone(terminal, repo)
    issue = open_form(repo)
    sync(repo)

    terminal.run("resource", "secret", "HF_TOKEN", "--from-stdin", stdin="hush-hush\n")
    assert repo.secrets == {"HF_TOKEN": "hush-hush"}
    assert "HF_TOKEN: ${{ secrets.HF_TOKEN }}" in repo.read(WORKFLOW_PATH)
    assert issue.comments[-1].body.startswith("/limina restart")

    terminal.env["GH_TOKEN"] = github.token("alice", workflows=False)
    assert "Commit and push" in terminal.run("resource", "variable", "DATASET", "small").stdout
    assert "${{ vars.DATASET }}" in (terminal.directory / WORKFLOW_PATH).read_text()
