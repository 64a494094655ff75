"""The kb's branch among a person's own branches, checkouts and clones."""

import threading

import pytest

from limina.core import findings
from limina.core.findings import Findings
from limina.core.git import GitError
from limina.core.local import LocalProject
from limina.core.operations.guidance import Steer
from tests import tiny
from tests.repositories import commit, git, make_repository
from tests.store.story import Story


@pytest.fixture
def repository(tmp_path):
    return make_repository(tmp_path / "repo", tiny.FILES)


def store_of(directory):
    return LocalProject(directory, {}).store(1)


def test_a_clone_follows_what_it_has_fetched(repository, tmp_path):
    story = Story(store_of(repository))
    git(tmp_path, "clone", "--quiet", "repo", "clone")
    assert store_of(tmp_path / "clone").read().state.pending == []
    story.do(Steer("Go on."))
    git(tmp_path / "clone", "fetch", "--quiet")

    assert store_of(tmp_path / "clone").read().state.pending == ["G001"]


def test_a_commit_in_a_checkout_of_the_branch_undoes_nothing(repository):
    story = Story(store_of(repository))
    git(repository, "switch", "--quiet", "limina/1/kb")
    story.do(Steer("Go on."))
    commit(repository, {"mine.txt": "Hello"})

    assert store_of(repository).read().state.pending == ["G001"]


def test_a_branch_in_the_way_is_named(repository):
    git(repository, "branch", "limina")
    with pytest.raises(GitError, match="git branch -m limina"):
        Story(store_of(repository))


def test_a_lock_that_a_persons_own_git_holds_is_waited_for(repository):
    story, lock = Story(store_of(repository)), repository / ".git/refs/heads/limina/1/kb.lock"
    released = []
    lock.touch()
    threading.Timer(0.2, lambda: released.append(lock.unlink())).start()

    assert story.do(Steer("Go on."))["id"] == "G001"
    assert released


def test_the_findings_are_built_again_only_when_they_changed_or_are_gone(repository, monkeypatch):
    story, built = Story(store_of(repository)), []
    story.experiment(3)
    ours = git(repository, "rev-parse", "limina/1/kb")
    monkeypatch.setattr(findings, "build_findings", lambda *_: built.append(1) or Findings(ours, {}, None))

    def builds():
        LocalProject(repository, {}).publish(1, 0, final=True)
        return len(built)

    assert (builds(), builds()) == (1, 1)
    story.experiment(4)
    assert builds() == 2
    git(repository, "branch", "-D", "limina/1/findings")
    assert (builds(), builds()) == (3, 3)
