"""The one fake GitHub: a loopback server over real bare repositories, held to GitHub's OpenAPI description.

    with FakeGitHub(tmp_path / "github") as github:
        repo = github.create_repository("acme/search", {"README.md": "Hello"})
        issue = repo.open_issue("Faster search", by="alice")
        repo.client().create_comment(issue.number, "On it")
        assert issue.comments[0].author == "github-actions[bot]"

`hub` holds accounts and the clock; `repository`, `issues`, `pulls` and `workflows` hold the state and what
people do; `traffic` counts, limits and breaks requests; `api/` answers them; `act` runs the workflows;
`apps`, `deliveries` and `web` are what a GitHub App meets.
"""

from tests.fake_github.hub import FakeGitHub
from tests.fake_github.refusal import Refusal

__all__ = ["FakeGitHub", "Refusal"]
