"""The kb's branch among a person's own branches, checkouts and clones."""

import pytest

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
