"""The App acts as the caller, and believes only GitHub about who may read."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import pytest
from websockets.exceptions import ConnectionClosed

from limina.core.github import once
from limina.core.github.errors import Uncertain
from limina.core.once import Key
from limina.core.operations.guidance import Steer
from limina.core.store.command import Command
from limina.kb.errors import Refused
from tests import tiny
from tests.app.servers import Begun
from tests.app.test_feed import follow
from tests.github.installed import install

_numbers = count(1)


@pytest.fixture
def repo(hosted):
    """Another private repository with the App. `path` is its project's."""
    repo = install(hosted.repo.github, name=f"acme/other{next(_numbers)}", private=True)
    hosted.app.install(repo)
    repo.path = f"/v1/projects/{repo.name}"
    return repo


def said_by(login, repo):
    return [comment.body for comment in repo.issues[0].comments if comment.author == login]


def test_what_an_editor_asks_for_is_their_own_issue_and_comments(hosted, repo):
    api = hosted.client("editor", repo.path)
    assert api.post("/missions", json={"text": tiny.mission_text()}).json()["mission"] == 1
    assert api.post("/missions/1/start").json()["status"] == "RUNNING"
    assert api.post("/missions/1/guidance", json={"text": "Try 12"}).json()["id"] == "G001"
    assert api.patch("/missions/1/budget", json={"usd": 7.5}).json()["budget"]["usd"] == 7.5

    assert repo.issues[0].author == "bob"
    assert said_by("bob", repo) == ["/limina start", "Try 12", "/limina budget usd=7.5"]
    assert api.get("/missions/1/guidance").json()["items"][0]["author"] == "bob"
    members = api.get("/members").json()["items"]
    assert members == [{"login": "alice", "role": "OWNER"}, {"login": "bob", "role": "EDITOR"}]


def test_tags_views_and_sources_are_written_as_the_caller(hosted, repo):
    Begun(hosted.project(repo)).experiment(11)
    api = hosted.client("editor", f"{repo.path}/missions/1")

    assert api.patch("notes/F001/tags", json={"add": ["keep"]}).json() == {"id": "F001", "tags": ["keep"]}
    assert api.put("views/kept", json={"tag": "keep"}).json()["tag"] == "keep"
    assert api.post("sources", json={"address": "https://example.org/a"}).json()["added_by"] == "bob"
    assert api.post("uploads", json={"source": "a.csv", "content": "MSwy"}).json()["added_by"] == "bob"
    assert api.delete("sources/a.csv").json() == {"name": "a.csv"}


def test_an_owner_sets_a_secret_and_the_workflow_offers_it(hosted, repo):
    hosted.client("owner", repo.path).put("/secrets/hf_token", json={"value": "s3cret"}).raise_for_status()
    assert "HF_TOKEN" in repo.secrets and "secrets.HF_TOKEN" in repo.read(".github/workflows/limina.yml")


def test_a_running_mission_loses_a_removed_secret_even_if_the_workflow_cannot_be_changed(hosted, repo):
    hosted.client("owner", repo.path).put("/secrets/hf_token", json={"value": "s3cret"}).raise_for_status()
    Begun(hosted.project(repo))
    without_the_scope = hosted.server.client(repo.github.token("alice", workflows=False), repo.path)

    assert without_the_scope.delete("/resources/hf_token").status_code == 409
    assert repo.secrets == {} and said_by("alice", repo)[-1].startswith("/limina restart")


def test_a_key_holds_across_replicas_even_at_the_same_moment(hosted, replica, repo):
    clients = [each.client(hosted.tokens["editor"], repo.path) for each in (hosted.server, replica)]

    def twice(path, body):
        def send(client):
            return client.post(path, json=body, headers={"Idempotency-Key": path})

        with ThreadPoolExecutor(2) as pool:
            answers = [*pool.map(send, clients), send(clients[1])]
        assert [each.text for each in answers if not each.is_success and "under way" not in each.text] == []
        [answer] = {each.text for each in answers if each.is_success}
        return answer

    made = twice("/missions", {"objective": "Once"})
    clients[0].put("/missions/1", json={"text": "# Edited\n\nOnce more"}).raise_for_status()
    assert twice("/missions", {"objective": "Once"}) == made
    assert [issue.number for issue in repo.issues if issue.state == "open"] == [1]
    assert hosted.project(repo).missions() == [1]
    twice("/missions/1/guidance", {"text": "Once"})
    assert said_by("bob", repo) == ["Once"]


def test_a_key_outlasts_a_lost_answer_and_a_server_that_died(hosted, repo, monkeypatch):
    project, post = hosted.project(repo), type(repo.client()).create_comment
    store, (lost, died) = Begun(project).store, (Key.of("alice", key, "") for key in "ab")

    def post_and_lose_the_answer(*arguments):
        raise Uncertain(post(*arguments).html_url)

    with monkeypatch.context() as patch, pytest.raises(Uncertain):
        patch.setattr(type(project.repository), "create_comment", post_and_lose_the_answer)
        once.submit(project, 1, Steer("First"), lost)
    assert once.submit(project, 1, Steer("First"), lost)["id"] == "G001"

    store.execute(Command(once.Claim(died), "alice"))
    with pytest.raises(Refused, match="under way"):
        once.submit(project, 1, Steer("Second"), died)
    store.clock = lambda: project.clock() + once.ABANDONED + timedelta(seconds=1)
    assert once.submit(project, 1, Steer("Second"), died)["id"] == "G002"
    assert said_by("alice", repo) == ["First", "Second"]


def test_a_cached_kb_is_closed_the_moment_access_ends(hosted, replica, repo):
    Begun(hosted.project(repo))
    path, api = f"{repo.path}/missions/1", hosted.client("editor")
    ticket = api.post(f"{path}/tickets").json()
    assert api.get(path).json()["title"] == "Raise the score"

    with follow(ticket | {"url": replica.url.replace("http", "ws") + f"{path}/feed"}) as feed:
        assert "Created the mission" in feed.recv(30)
        del repo.collaborators["bob"]
        assert api.get(path).status_code == 404
        with pytest.raises(ConnectionClosed) as closed:
            while True:
                feed.recv(30)
    assert closed.value.rcvd.code == 4404


def test_only_people_and_only_repositories_with_the_app(hosted):
    github = hosted.repo.github
    github.create_repository("acme/without")
    assert hosted.client("owner").get("/v1/projects/acme/without").status_code == 404
    assert "only people" in hosted.server.client(hosted.repo.job_token()).get("/v1/me").json()["detail"]

    api = hosted.server.client(token := github.token("alice"))
    assert api.get("/v1/projects/ACME/Search").json()["project"] == "acme/search"
    github.revoke(token)
    assert api.get("/v1/projects/acme/search").status_code == 401
    assert not any(each in hosted.server.log for each in (token, *hosted.tokens.values()))


def test_a_session_works_on_any_replica_until_it_is_ended_and_a_sign_in_only_where_it_began(hosted, replica):
    def begin(browser):
        return browser.get(browser.get("/login/github?next=//other.example").headers["location"])

    browser, other = hosted.client("anonymous"), hosted.client("anonymous")
    begin(other)
    way_back = begin(browser).headers["location"]
    assert other.get(way_back).status_code == 401

    arrived = browser.get(way_back)
    assert arrived.headers["location"] == "/" and "HttpOnly" in arrived.headers["set-cookie"]
    [(name, session)] = browser.cookies.items()
    name = name.replace(*(each.url.rpartition(":")[2] for each in (hosted.server, replica)))
    assert replica.client().get("/v1/me", headers={"Cookie": f"{name}={session}"}).json() == {
        "login": "alice"
    }

    browser.post("/logout", headers={"Origin": hosted.server.url})
    copy = replica.client().get("/v1/projects/acme/search", headers={"Cookie": f"{name}={session}"})
    assert copy.status_code == 401
