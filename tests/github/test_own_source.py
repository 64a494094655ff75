"""Without `--action`, `init` names where this copy came from, and never a made-up address."""

import json
from types import SimpleNamespace

import pytest

from limina.core.github import install
from limina.core.github.location import WORKFLOW_PATH
from limina.kb.errors import BadInput
from tests.repositories import git

COMMIT = "1234567890" * 4


@pytest.fixture
def pin(monkeypatch):
    def of(direct_url):
        """`direct_url` is what pip records of a package's origin."""
        record = SimpleNamespace(read_text=lambda name: direct_url and json.dumps(direct_url))
        monkeypatch.setattr(install, "distribution", lambda name: record)
        try:
            return install.action_in(install.installed_files(lambda path: None, None)[WORKFLOW_PATH])
        except BadInput as error:
            assert "pass `--action OWNER/REPO@COMMIT`" in str(error)

    return of


@pytest.mark.parametrize(
    ("url", "info", "expected"),
    [
        (None, None, None),
        ("file:///tmp/limina.whl", "archive_info", None),
        ("https://files.example/dist/limina.whl", "archive_info", None),
        ("https://github.com/acme/limina.git", "vcs_info", f"acme/limina@{COMMIT}"),
        ("ssh://git@github.com/acme/limina", "vcs_info", f"acme/limina@{COMMIT}"),
        ("https://gitlab.com/acme/limina.git", "vcs_info", None),
    ],
)
def test_a_wheel_or_a_git_url(pin, url, info, expected):
    assert pin(url and {"url": url, info: {"commit_id": COMMIT}}) == expected


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("git@github.com:acme/limina.git", "acme/limina"),
        ("git@gitlab.com:acme/limina.git", None),
        ("clones/limina", None),
        (None, None),
    ],
)
def test_an_editable_clone(pin, tmp_path, remote, name):
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "commit", "--quiet", "--allow-empty", "-m", "Start")
    if remote:
        git(tmp_path, "remote", "add", "origin", remote)
    expected = name and f"{name}@{git(tmp_path, 'rev-parse', 'HEAD').strip()}"
    assert pin({"url": tmp_path.as_uri(), "dir_info": {"editable": True}}) == expected
