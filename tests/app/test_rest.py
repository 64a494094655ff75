"""REST and MCP on the local server, as a script or an agent uses them."""

import asyncio
import base64
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from limina.kb.reader import Folder, Kb
from limina.kb.validate import validate
from tests import tiny
from tests.app.servers import FRIEND, TOKEN
from tests.terminal import eventually

PROJECT = "/v1/projects/local/repo"


def keyed(key):
    return {"Idempotency-Key": key}


@pytest.mark.needs("bwrap")
def test_a_draft_is_edited_started_and_worked_on_in_another_process(local):
    api = local.client(TOKEN, PROJECT)
    made = api.post("/missions", json={"objective": "Make it faster", "template": "speed"})
    path = f"/missions/{made.json()['mission']}"
    assert made.status_code == 201 and "Profile first" in api.get(path).json()["sections"]["Constraints"]
    assert api.get("/missions", params={"show": "drafts"}).json()["items"][0]["title"] == "Make it faster"

    refused = api.post(f"{path}/start")
    assert refused.status_code == 409 and "No engine has a credential" in refused.json()["detail"]
    assert api.get(path).json()["draft"] and api.get(f"{path}/preflight").status_code == 404

    api.put(path, json={"text": tiny.mission_text(), "engine": "external"}).raise_for_status()
    assert api.post(f"{path}/start").json()["status"] == "RUNNING"
    assert eventually(lambda: api.get(f"{path}/preflight").json().get("metrics"))["score"] == 10
    assert api.put(path, json={"text": tiny.mission_text()}).status_code == 409


def test_a_reviewer_reads_tags_and_exports(story, local, tmp_path):
    story.experiment(11)
    api = story.api

    assert api.get("review").json()["experiments"][0]["verdict"] == "WIN"
    assert api.patch("notes/f1/tags", json={"add": ["#Keep"]}).json() == {"id": "F001", "tags": ["keep"]}
    api.put("views/kept", json={"tag": "keep"}).raise_for_status()
    api.post("notes/F001/comments", json={"text": "Convincing"}).raise_for_status()
    api.post("uploads", json={"source": "a.csv", "content": base64.b64encode(b"1,2").decode()})
    api.post("sources", json={"address": "https://example.org/paper"})

    assert [note["id"] for note in api.get("views/kept").json()["items"]] == ["F001"]
    assert api.get("tags").json()["items"] == [{"tag": "keep", "notes": ["F001"]}]
    assert api.get("notes/F001").json()["comments"][0]["text"] == "Convincing"
    assert [each["name"] for each in api.get("sources").json()["items"]] == ["a.csv", "example.org"]
    assert api.get("analytics").json()["total"]["wins"] == 1
    hits = local.client(TOKEN, PROJECT).get("/search", params={"query": "convincing"}).json()["items"]
    assert (story.number, "G001") in [(hit["mission"], hit["id"]) for hit in hits]
    packed = api.get("export").content
    zipfile.ZipFile(io.BytesIO(packed)).extractall(tmp_path)
    assert validate(Kb(Folder(tmp_path / "kb"))).problems == [] and api.get("export").content == packed


def test_pages_neither_skip_nor_repeat_while_the_list_grows(story):
    for text in "abc":
        story.api.post("guidance", json={"text": text})
    first = story.api.get("notes", params={"limit": 2}).json()
    story.api.post("guidance", json={"text": "d"})
    second = story.api.get("notes", params={"limit": 2, "cursor": first["next_cursor"]}).json()

    assert [note["id"] for note in first["items"] + second["items"]] == ["G003", "G002", "G001"]
    assert second["next_cursor"] is None


def test_a_key_sent_many_times_at_once_acts_once(story, local):
    def send(path, body):
        with ThreadPoolExecutor(4) as pool:
            post = local.client(TOKEN).post
            return {
                each.text for each in pool.map(lambda _: post(path, json=body, headers=keyed(path)), "1234")
            }

    before = len(local.project.missions())
    assert len(send(f"{story.path}/guidance", {"text": "Once"})) == 1 and story.kb.state.pending == ["G001"]
    assert len(send(f"{PROJECT}/missions", {"objective": "Once"})) == 1
    assert len(local.project.missions()) == before + 1
    other = story.api.post("guidance", json={"text": "Other"}, headers=keyed(f"{story.path}/guidance"))
    assert other.status_code == 422 and "different request" in other.json()["detail"]


@pytest.mark.needs("bwrap")
def test_a_late_repeat_of_a_request_that_changed_nothing_still_changes_nothing(story):
    story.api.post("pause")
    story.api.post("pause", headers=keyed("late"))
    story.api.post("resume")
    assert story.api.post("pause", headers=keyed("late")).json()["status"] == "PAUSED"
    assert story.kb.state.status == "RUNNING"


def test_a_secret_is_never_shown_or_logged(local):
    api, value = local.client(TOKEN, PROJECT), "hunter2-hunter2"
    answers = [
        api.put("/secrets/db_password", json={"value": value}),
        api.put("/secrets/db_password", json={"value": [value]}),
        api.get("/resources"),
        api.delete("/resources/DB_PASSWORD"),
    ]
    assert [answer.status_code for answer in answers] == [200, 422, 200, 200]
    assert {"name": "DB_PASSWORD", "kind": "secret", "value": None} in answers[2].json()["items"]
    assert value not in "".join(answer.text for answer in answers) + local.log


JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("method", "path", "sent", "status", "words"),
    [
        ("GET", "/v1/projects/local/other", {}, 404, "no project local/other"),
        ("GET", f"{PROJECT}/missions/99999", {}, 404, "no mission 99999"),
        ("GET", f"{PROJECT}/missions", {"params": {"cursor": "?"}}, 422, "cursor"),
        ("POST", f"{PROJECT}/missions", {"json": {"objectve": "x"}}, 422, "objectve"),
        ("POST", f"{PROJECT}/missions", {"json": {"text": "---\ngaol: x\n---\n# T\nx"}}, 422, "`goal`"),
        (
            "POST",
            f"{PROJECT}/missions",
            {"content": b'{"objective": "\\ud800"}', "headers": JSON},
            422,
            "obj",
        ),
        ("POST", f"{PROJECT}/missions", {"content": b"[" * 100_000, "headers": JSON}, 400, "parsing"),
        ("POST", f"{PROJECT}/missions", {"content": b" " * 1_000_001}, 413, "at most 1 MB"),
        ("POST", f"{PROJECT}/missions", {"content": [b" " * 600_000] * 2}, 413, "at most 1 MB"),
        ("GET", "/v1/me", {"headers": {"Host": "rebound.example"}}, 421, "LIMINA_ALLOWED_HOSTS"),
        ("POST", "/mcp/", {"headers": {"Host": "rebound.example"}}, 421, "LIMINA_ALLOWED_HOSTS"),
        ("POST", "/mcp/", {"headers": {"Origin": "https://other.example"}}, 403, "LIMINA_CORS_ORIGINS"),
        ("POST", "/mcp/", {"headers": {"Origin": "http://127.0.0.1:1"}}, 403, "LIMINA_CORS_ORIGINS"),
    ],
)
def test_a_mistake_is_a_problem_that_names_its_cause(local, method, path, sent, status, words):
    answer = local.client(TOKEN).request(method, path, **sent)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert words in answer.json()["detail"]


def test_a_listed_origin_may_call_with_a_token_but_not_with_the_cookie(local):
    asking = {"Origin": FRIEND, "Access-Control-Request-Method": "POST"}
    allowed = local.client().options("/v1/me", headers=asking).headers
    assert allowed["access-control-allow-origin"] == FRIEND
    assert "access-control-allow-credentials" not in allowed

    browser = local.client()
    assert browser.get(local.printed["link"]).status_code == 303 and browser.get("/v1/me").is_success
    for headers, status in [({}, 403), ({"Origin": FRIEND}, 403), ({"Origin": local.url}, 422)]:
        assert browser.post(f"{PROJECT}/missions", json={}, headers=headers).status_code == status


def test_signing_out_ends_a_copy_of_the_cookie_and_no_other_session(local):
    browser, other, copy = (local.client() for _ in range(3))
    for each in (browser, other):
        each.get(local.printed["link"])
    copy.cookies.update(browser.cookies)
    assert copy.get("/v1/me").is_success

    browser.post("/logout", headers={"Origin": local.url})

    assert [each.get("/v1/me").status_code for each in (browser, copy, other)] == [401, 401, 200]


def test_an_agent_steers_and_reviews_through_mcp(story, local):
    story.experiment(11)
    where = {"owner": "local", "name": "repo", "mission": story.number}

    async def converse():
        async with local.mcp(TOKEN) as client:
            said = where | {"text": "Try 12", "idempotency_key": "mcp"}
            return (
                await client.list_tools(),
                await client.call_tool("steer", said),
                await client.call_tool("ster", said),
                await client.read_resource(f"limina:/{story.path.removeprefix('/v1')}/notes/E001"),
            )

    listed, steered, mistyped, read = asyncio.run(converse())
    again = story.api.post("guidance", json={"text": "Try 12"}, headers=keyed("mcp"))

    assert steered.structured_content == again.json() and story.kb.state.pending == ["G001"]
    assert mistyped.is_error and "`steer`" in mistyped.content[0].text
    assert json.loads(read.contents[0].text)["patch"] == "a patch\n"
    assert [tool.name for tool in listed.tools if "value" in tool.input_schema["properties"]] == [
        "set_variable"
    ]
