import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from limina.action.credentials import PROVIDER_KEYS, PROVIDER_VARIABLES
from limina.core.github.errors import Forbidden
from limina.core.resources import (
    VALUE_LIMIT,
    GitHubResources,
    LocalResources,
    Resource,
    check_name,
    state_directory,
)
from limina.kb.errors import BadInput, LiminaError, Refused
from tests.fake_github import FakeGitHub


@pytest.fixture
def repo(tmp_path):
    with FakeGitHub(tmp_path / "github") as github:
        yield github.create_repository()


@pytest.fixture
def local(tmp_path):
    return LocalResources(tmp_path / "state", "project")


@pytest.fixture(params=["local", "repo"])
def resources(request):
    place = request.getfixturevalue(request.param)
    return place if request.param == "local" else GitHubResources(place.client("alice"))


def test_resources_are_set_changed_listed_and_removed(resources):
    assert resources.list() == []
    resources.set_secret("hf_token", "first-secret")
    resources.set_secret("HF_TOKEN", "x" * VALUE_LIMIT)
    resources.set_variable("DATASET", "small")
    resources.set_variable("Dataset", "größer\n")
    assert resources.list() == [Resource("DATASET", "variable", "größer\n"), Resource("HF_TOKEN", "secret")]
    resources.remove("dataset")
    resources.remove("HF_TOKEN")
    assert resources.list() == []
    with pytest.raises(Refused, match="no variable or secret HF_TOKEN"):
        resources.remove("HF_TOKEN")


def test_a_refused_change_loses_nothing(resources):
    resources.set_secret("TOKEN", "a secret")
    resources.set_variable("SIZE", "1")
    with pytest.raises(Refused, match="already a secret"):
        resources.set_variable("TOKEN", "plain")
    with pytest.raises(Refused, match="already a variable"):
        resources.set_secret("SIZE", "hidden")
    for setter in (resources.set_secret, resources.set_variable):
        with pytest.raises(BadInput, match="reserved"):
            setter("LD_PRELOAD", "/lib/x.so")
    assert resources.list() == [Resource("SIZE", "variable", "1"), Resource("TOKEN", "secret")]


@pytest.mark.parametrize(
    "name",
    """PATH path HOME LD_PRELOAD GIT_SSH_COMMAND GITHUB_TOKEN GH_TOKEN ACTIONS_STEP_DEBUG RUNNER_TEMP
    LIMINA_SEED LIMINA_VAR_X https_proxy NO_PROXY PYTHONPATH NODE_OPTIONS BASH_ENV SSL_CERT_FILE
    REQUESTS_CA_BUNDLE CODEX_HOME CLAUDE_CONFIG_DIR ANTHROPIC_AUTH_TOKEN PIP_INDEX_URL""".split(),  # noqa: SIM905
)
def test_names_that_would_change_the_harness_are_refused(name):
    with pytest.raises(BadInput, match=f"{name.upper()} is reserved"):
        check_name(name)


@pytest.mark.parametrize("name", ["", "1ST", "A-B", "A=hunter2", "É", "A\n", "Z" * 201, "ghp_" + "a1" * 18])
def test_a_malformed_name_is_refused_and_not_repeated(name):
    with pytest.raises(BadInput, match="letters, digits and underscores") as refusal:
        check_name(name)
    assert len(name) < 3 or name not in str(refusal.value)


@pytest.mark.parametrize("name", [*PROVIDER_VARIABLES, "_X", "DATA_PATH", "GITLAB_TOKEN", "LDAP_URL"])
def test_ordinary_names_and_the_providers_own_are_taken(name):
    assert check_name(name.lower()) == name


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("A", " \n", "empty"),
        ("A", "a\0b", "not UTF-8 text"),
        ("A", "a\udcffb", "not UTF-8 text"),
        pytest.param("A", "é" * (VALUE_LIMIT // 2 + 1), "48 KB", id="large"),
        ("A", "ghp_" + "a1" * 18, "looks like a credential"),
        *((name, "anything", "looks like a credential") for name in PROVIDER_KEYS),
    ],
)
def test_a_bad_value_is_refused(local, name, value, reason):
    with pytest.raises(BadInput, match=reason):
        local.set_variable(name, value)


def test_github_can_open_the_sealed_secret_and_a_job_may_not_set_one(repo):
    GitHubResources(repo.client("alice")).set_secret("hf_token", "pässword\n")
    with pytest.raises(Forbidden):
        GitHubResources(repo.client()).set_secret("HF_TOKEN", "other")
    assert repo.secrets == {"HF_TOKEN": "pässword\n"}


def test_local_values_are_encrypted_private_and_for_one_project(local, tmp_path):
    local.set_secret("HF_TOKEN", "hunter2-secret")
    local.set_variable("SIZE", "1")
    assert LocalResources(tmp_path / "state", "project").values() == (
        {"SIZE": "1"},
        {"HF_TOKEN": "hunter2-secret"},
    )
    assert LocalResources(tmp_path / "state", "another").values() == ({}, {})
    for path in tmp_path.rglob("*"):
        assert path.suffix == ".lock" or path.stat().st_mode & 0o077 == 0
        assert path.is_dir() or b"hunter2" not in path.read_bytes()


@pytest.mark.parametrize("damage", [Path.unlink, lambda key: key.write_text("damaged")])
def test_a_lost_key_is_named_and_nothing_is_overwritten(local, tmp_path, damage):
    local.set_secret("A", "first")
    key = tmp_path / "state/resources.key"
    backup = key.read_bytes()
    damage(key)
    with pytest.raises(LiminaError, match=r"cannot be decrypted.*resources\.key"):
        local.set_secret("B", "second")
    key.write_bytes(backup)
    assert local.values() == ({}, {"A": "first"})


def test_writers_at_once_lose_nothing(tmp_path):
    def write(n):
        LocalResources(tmp_path, f"project {n % 2}").set_secret(f"S{n}", "value")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(32)))
    assert [len(LocalResources(tmp_path, f"project {n}").list()) for n in (0, 1)] == [16, 16]


WRITER = """
import itertools, pathlib, sys
from limina.core.resources import LocalResources
resources = LocalResources(pathlib.Path(sys.argv[1]), "project")
for n in itertools.count():
    resources.set_secret(f"S{n}", "x" * 40_000)
    print(f"S{n}", flush=True)
"""


@pytest.mark.parametrize("delay", [0, 0.011, 0.037])
def test_a_killed_writer_keeps_all_that_it_acknowledged(local, tmp_path, delay):
    command = [sys.executable, "-c", WRITER, tmp_path / "state"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        first = writer.stdout.readline()
        time.sleep(delay)
        writer.kill()
        acknowledged = (first + writer.stdout.read()).split()
    local.set_variable("AFTER", "1")
    assert acknowledged and set(acknowledged) <= set(local.values()[1])


def test_the_state_directory_does_not_depend_on_where_a_command_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    assert state_directory({"XDG_STATE_HOME": "relative"}).is_relative_to(tmp_path)
    assert state_directory({"XDG_STATE_HOME": "/states"}) == Path("/states/limina")
    assert state_directory({"XDG_STATE_HOME": "/states", "LIMINA_STATE_DIR": "/mine"}) == Path("/mine")
    with pytest.raises(BadInput, match="absolute"):
        state_directory({"LIMINA_STATE_DIR": "state"})
