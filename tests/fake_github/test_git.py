"""Real git against the fake, with the client's remote, and real merges."""

import os

import pytest

from limina.core.git import Git, GitError
from tests.fake_github import Refusal
from tests.fake_github.bare import Bare

CI = ".github/workflows/ci.yml"


class Clone:
    def __init__(self, directory, client):
        self.git, self.remote = Git.bare(directory), client.remote
        self.git.run("fetch", self.remote.url, "+refs/*:refs/*", env=self.remote.env)

    def push(self, ref, files, parent="refs/heads/main"):
        sha = Bare(self.git.directory).commit(files, parent and self.git.resolve(parent), "Work", "bot")
        self.git.run("push", "--atomic", self.remote.url, f"{sha}:{ref}", env=self.remote.env)
        return sha


def test_a_job_pushes_to_a_private_repository_and_starts_nothing(github, tmp_path):
    repo = github.create_repository(private=True)
    clone = Clone(tmp_path, repo.client())

    sha = clone.push("refs/limina/1/state", {"large": os.urandom(2_000_000)}, parent=None)
    clone.push("refs/heads/work", {"a": "1"})

    assert repo.git.resolve("refs/limina/1/state") == sha
    assert (repo.read("a", "work"), repo.events, github.traffic.pushes) == ("1", [], 2)


def test_git_needs_the_right_token(github, tmp_path):
    repo = github.create_repository(private=True)
    with pytest.raises(GitError, match="not found"):
        Clone(tmp_path, repo.client("eve"))
    with pytest.raises(GitError, match="could not read Username"):
        Clone(tmp_path, repo.client(token="expired"))
    reader = Clone(tmp_path, repo.client(token=repo.job_token({"contents": "read"})))
    with pytest.raises(GitError, match="denied to github-actions"):
        reader.push("refs/heads/work", {"a": "1"})


def test_the_remote_keeps_inherited_settings_and_replaces_a_checkouts_token(github, tmp_path, monkeypatch):
    repo = github.create_repository(private=True)
    inherited = {"COUNT": "1", "KEY_0": "user.nickname", "VALUE_0": "al"}
    for name, value in inherited.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    Git.bare(tmp_path).run("config", f"http.{github.url}/.extraheader", "Authorization: Basic b2xkOm9sZA==")

    clone = Clone(tmp_path, repo.client())

    assert clone.git.resolve("main") == repo.tip()
    assert clone.git.text("config", "user.nickname", env=clone.remote.env) == "al"
    assert repr(clone.remote) == f"Remote(url='{repo.web_url}.git')"


def test_only_a_person_may_push_a_workflow(github, tmp_path):
    repo = github.create_repository(files={CI: "on: push"})
    with pytest.raises(GitError, match=f"refusing to allow a GitHub App to create or update workflow `{CI}`"):
        Clone(tmp_path, repo.client()).push("refs/heads/work", {CI: "on: issues"})

    sha = Clone(tmp_path, repo.client("alice")).push("refs/heads/work", {CI: "on: issues"})

    assert [(event.name, event.payload["after"]) for event in repo.events] == [("push", sha)]


def test_a_branch_cut_before_a_workflow_changed_is_refused(github, tmp_path):
    repo = github.create_repository(files={CI: "on: push"})
    stale = Clone(tmp_path, repo.client())
    repo.commit({CI: "on: issues"})

    with pytest.raises(GitError, match="without `workflows` permission"):
        stale.push("refs/heads/work", {"a": "1"})
    assert Clone(tmp_path, repo.client()).push("refs/heads/work", {"a": "1"}) == repo.tip("work")


@pytest.mark.parametrize("after", [False, True])
def test_a_push_can_fail_before_or_after_it_lands(github, tmp_path, after):
    repo = github.create_repository()
    github.traffic.fail("git/push", after=after)

    with pytest.raises(GitError, match="502"):
        Clone(tmp_path, repo.client()).push("refs/heads/work", {"a": "1"})
    assert (repo.tip("work") is not None) == after


@pytest.mark.parametrize(
    ("method", "subjects", "keeps_commits"),
    [
        ("merge", ["Merge pull request #2 from acme/work", "Elsewhere", "Start"], True),
        ("squash", ["Faster (#2)", "Elsewhere", "Start"], False),
        ("rebase", ["Second", "First", "Elsewhere", "Start"], False),
    ],
)
def test_merging_makes_real_commits(github, method, subjects, keeps_commits):
    repo = github.create_repository()
    issue = repo.open_issue("Slow")
    repo.commit({"a": "1"}, "First", branch="work")
    pull = repo.open_pull("work", "Faster", "Fixes #1")
    head = repo.commit({"a": "2"}, "Second", branch="work")
    repo.commit({"b": "3"}, "Elsewhere")

    assert pull.merge(method, by="alice") == repo.tip() == pull.merge_commit_sha

    assert repo.git("log", "--first-parent", "--format=%s", "main").splitlines() == subjects
    assert (head in repo.git("rev-list", "main")) == keeps_commits
    assert (repo.read("a"), repo.read("b"), issue.state) == ("2", "3", "closed")
    [closed] = [e.payload for e in repo.events if (e.name, e.action) == ("pull_request", "closed")]
    assert closed["pull_request"]["merged"]


def test_a_conflict_blocks_the_merge_and_deleting_the_branch_closes_the_pull_request(github):
    repo = github.create_repository()
    repo.commit({"a": "1"}, branch="work")
    pull = repo.open_pull("work")
    repo.commit({"a": "2"})

    with pytest.raises(Refusal, match="not mergeable"):
        pull.merge("squash")
    repo.delete_branch("work", by="bob")

    assert (pull.state, pull.closed_by, pull.merged_at) == ("closed", "bob", None)
