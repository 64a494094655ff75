import pytest

from tests.app.servers import FRIEND, PEOPLE, TOKEN, Begun, Hosted, Served, serving_locally
from tests.fake_github import FakeGitHub
from tests.fake_github.apps import ACTION, App
from tests.github.installed import install
from tests.terminal import Terminal, eventually


@pytest.fixture(scope="session")
def local(tmp_path_factory):
    """Its project is local/repo."""
    folder = tmp_path_factory.mktemp("local")
    env = {"LIMINA_API_TOKEN": TOKEN, "LIMINA_CORS_ORIGINS": FRIEND, "LIMINA_ACTION": ACTION}
    with serving_locally(folder, **env) as served:
        yield served


@pytest.fixture
def story(local):
    """A running mission on the local server. Its `api` is a client below the mission's path."""
    story = Begun(local.project, engine="external")
    story.path = f"/v1/projects/local/repo/missions/{story.number}"
    story.api = local.client(TOKEN, story.path)
    return story


@pytest.fixture(scope="session")
def hosted(tmp_path_factory):
    with FakeGitHub(tmp_path_factory.mktemp("github")) as github:
        github.traffic.limits.content_per_minute = 10_000
        app, repo = App(github), install(github, private=True)
        repo.collaborators["vera"] = "read"
        app.install(repo)
        with Served(
            Terminal(tmp_path_factory.mktemp("app")), app.environment() | {"LIMINA_API_TOKEN": TOKEN}
        ) as server:
            app.manifest["callback_urls"] = [f"{server.url}/auth/callback"]
            eventually(lambda: server.client().get("/readyz").is_success)
            yield Hosted(app, repo, server, {role: app.user_token(login) for role, login in PEOPLE.items()})


@pytest.fixture(scope="session")
def replica(hosted, tmp_path_factory):
    """A second server of the same App, which shares nothing with the first but its credentials."""
    with Served(Terminal(tmp_path_factory.mktemp("replica")), hosted.app.environment()) as server:
        yield server
