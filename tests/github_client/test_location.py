import os

import pytest

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import BadToken
from limina.core.github.location import Location, find_token, locate
from limina.kb.errors import BadInput
from tests.repositories import write

PUBLIC = "https://api.github.com", "https://github.com"
COMPANY = "https://git.example/api/v3", "https://git.example"


@pytest.mark.parametrize(
    ("given", "environ", "urls"),
    [
        ("acme/search.js", {}, PUBLIC),
        ("github.com/acme/search.js", {"GH_HOST": "git.example"}, PUBLIC),
        ("https://me:token@www.GitHub.com/acme/search.js.git/\n", {}, PUBLIC),
        ("git@github.com:acme/search.js.git", {}, PUBLIC),
        ("ssh://git@ssh.github.com:443/acme/search.js", {}, PUBLIC),
        ("acme/search.js", {"GH_HOST": "git.example"}, COMPANY),
        ("git@git.example:acme/search.js", {"GITHUB_API_URL": PUBLIC[0]}, COMPANY),
        (None, {"GITHUB_REPOSITORY": "acme/search.js", "GITHUB_SERVER_URL": "https://git.example/"}, COMPANY),
        (
            "git.example:8443/acme/search.js",
            {},
            ("https://git.example:8443/api/v3", "https://git.example:8443"),
        ),
        ("acme.ghe.com/acme/search.js", {}, ("https://api.acme.ghe.com", "https://acme.ghe.com")),
    ],
)
def test_a_repository_as_people_name_it(given, environ, urls):
    assert locate(given, environ) == Location(*urls, "acme/search.js")


@pytest.mark.parametrize(
    "given", [None, "search", "acme/..", "/srv/git/search", "https://me:hush@git.example/x"]
)
def test_what_names_no_repository(given):
    with pytest.raises(BadInput, match="--repo OWNER/NAME") as refusal:
        locate(given, {})
    assert "hush" not in str(refusal.value)


def test_a_token_goes_only_to_its_own_server(tmp_path):
    environ = {"PATH": str(tmp_path), "GH_TOKEN": "public"}
    assert find_token(PUBLIC[1], environ | {"GH_ENTERPRISE_TOKEN": "company"}) == "public"
    assert find_token(COMPANY[1], environ | {"GH_ENTERPRISE_TOKEN": "company"}) == "company"
    with pytest.raises(BadToken, match=r"no token for git\.example"):
        find_token(COMPANY[1], environ)


@pytest.mark.needs("gh")
def test_the_token_of_ghs_login_is_used(github, repo, tmp_path):
    hosts = f"'{github.url.removeprefix('http://')}': {{oauth_token: {github.token('bob')}}}"
    write(tmp_path, {"config.yml": "version: '1'", "hosts.yml": hosts})
    environ = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GH_CONFIG_DIR": str(tmp_path)}
    environ |= {"GH_TELEMETRY": "0", "GH_NO_UPDATE_NOTIFIER": "1"}

    assert GitHubRepository.from_environment(f"{repo.web_url}.git", environ).whoami().login == "bob"
    assert github.traffic.requests[0].path == "/api/v3/user"


def test_a_job_needs_only_its_environment(repo):
    client = GitHubRepository.from_environment(environ=repo.environment())
    assert client.create_issue("Mission", "").html_url == f"{repo.web_url}/issues/1"
