import pytest

from tests.fake_github.fixtures import github

__all__ = ["github"]

WORKFLOW = """
run-name: Mission ${{ inputs.mission }}
on:
  workflow_dispatch:
    inputs:
      mission: {required: true}
      engine: {type: choice, options: [codex, tuner]}
jobs:
  work: {runs-on: ubuntu-24.04, steps: [{run: "true"}]}
"""


@pytest.fixture
def repo(github):
    return github.create_repository("acme/search", {".github/workflows/limina.yml": WORKFLOW})


@pytest.fixture
def waits():
    return []


@pytest.fixture
def client(github, repo, waits):
    """A job's client. Its waiting is listed in `waits`, and moves GitHub's clock."""

    def sleep(seconds):
        waits.append(seconds)
        github.advance(seconds)

    client = repo.client(sleep=sleep)
    yield client
    client.close()
