import pytest

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Forbidden, NotFound, Rejected
from limina.kb.errors import BadInput


def test_a_dispatched_run_is_followed_through_its_attempts(repo, client):
    run_id = client.dispatch("limina.yml", "main", {"mission": "7"})
    [run] = repo.workflows.runs
    run.finish("failure")
    run.rerun()

    first, latest = client.run(run_id, 1), client.run(run_id)
    assert (first.completed, first.conclusion, latest.attempt, latest.completed) == (
        True,
        "failure",
        2,
        False,
    )
    assert client.run(run_id + 1) is None
    assert [event.payload["inputs"] for event in repo.events] == [{"mission": "7"}]


def test_on_enterprise_server_a_run_is_found_by_its_title(github, repo):
    client = GitHubRepository(github.enterprise_api_url, github.url, repo.name, repo.job_token())
    client.dispatch("limina.yml", "main", {"mission": "6"})
    github.advance(5)
    since = github.now()

    assert client.dispatch("limina.yml", "main", {"mission": "7"}) is None
    assert [run.title for run in client.dispatched_runs("limina.yml", since)] == ["Mission 7"]


@pytest.mark.parametrize(
    ("file", "ref", "inputs", "error", "message"),
    [
        ("absent.yml", "main", {}, NotFound, "Run `limina init`"),
        ("limina.yml", "absent", {"mission": "1"}, Rejected, "No ref found"),
        ("limina.yml", "manual", {"mission": "1"}, Rejected, "does not have 'workflow_dispatch'"),
        ("limina.yml", "main", {}, Rejected, "Required input 'mission'"),
        ("limina.yml", "main", {"mission": "1", "colour": "red"}, Rejected, "Unexpected inputs"),
        ("limina.yml", "main", {"mission": "1", "engine": "steam"}, Rejected, "allowed values"),
    ],
)
def test_a_dispatch_must_fit_the_workflow_on_its_ref(repo, client, file, ref, inputs, error, message):
    repo.commit({".github/workflows/limina.yml": "on: push"}, branch="manual")
    with pytest.raises(error, match=message):
        client.dispatch(file, ref, inputs)
    assert repo.workflows.runs == []


def test_disabling_a_workflow_survives_repeats_and_a_lost_answer(github, client):
    github.traffic.fail("actions/disable-workflow", after=True)
    client.set_workflow_enabled("limina.yml", False)
    client.set_workflow_enabled("limina.yml", False)
    with pytest.raises(Rejected, match="disabled workflow"):
        client.dispatch("limina.yml", "main", {"mission": "1"})

    client.set_workflow_enabled("limina.yml", True)

    assert client.workflow("limina.yml").enabled


def test_a_runs_token_has_its_workflows_permissions(repo):
    repo.open_issue("Mission")
    client = repo.client(token=repo.workflows.dispatch("limina.yml", {"mission": "1"}).start())

    assert client.read_file(".github/workflows/limina.yml")
    with pytest.raises(Forbidden, match="needs `issues: write`"):
        client.create_comment(1, "Hello")


def test_secrets_and_variables(repo, client):
    alice = repo.client("alice")
    repo.variables |= {f"V{number}": "x" for number in range(35)}
    for value in ("first", "sécond\n"):
        alice.set_secret("hf_token", value)
        alice.set_variable("region", value)

    assert (repo.secrets, alice.secret_names()) == ({"HF_TOKEN": "sécond\n"}, ["HF_TOKEN"])
    assert (alice.variables()["REGION"], len(alice.variables())) == ("sécond\n", 36)
    with pytest.raises(Forbidden):
        client.set_secret("KEY", "a job may not")

    for _ in range(2):
        alice.delete_secret("HF_TOKEN")
        alice.delete_variable("REGION")
    assert (repo.secrets, len(repo.variables)) == ({}, 35)


@pytest.mark.parametrize(
    ("name", "size"), [("1ST", 1), ("github_x", 1), ("a/b", 1), ("", 1), ("KEY", 50_000)]
)
def test_what_github_would_refuse_is_not_sent(github, client, name, size):
    with pytest.raises(BadInput):
        client.set_secret(name, "x" * size)
    assert github.traffic.requests == []
