"""The check against GitHub's description can fail, and the fake keeps GitHub's limits."""

import httpx
import pytest

from tests.fake_github import FakeGitHub, shapes

ISSUES = "/repos/acme/search/issues"


def ask(github, token, method, path, *, headers=None, **options):
    headers = {"Authorization": f"Bearer {token}"} | (headers or {})
    return httpx.request(method, github.api_url + path, headers=headers, verify=False, **options)


@pytest.mark.parametrize(
    ("method", "path", "options", "complaint"),
    [
        ("GET", "/repos/acme/search/isues", {}, "no such endpoint"),
        ("GET", "/repos/acme/search/releases", {}, "the fake lacks repos/list-releases"),
        ("GET", ISSUES, {"params": {"state": "merged"}}, "'merged' is not one of"),
        ("GET", ISSUES, {"params": {"status": "open"}}, "no query parameter status"),
        ("GET", ISSUES, {"params": {"since": "yesterday"}}, "is not a 'date-time'"),
        ("GET", f"{ISSUES}/first", {}, "not of type 'integer'"),
        ("GET", ISSUES, {"headers": {"X-GitHub-Api-Version": "2026-03-10"}}, "only API version"),
        ("POST", ISSUES, {"json": {"body": "x"}}, "'title' is a required property"),
        ("POST", ISSUES, {"json": {"title": "x", "text": "y"}}, "unknown fields"),
        ("POST", ISSUES, {}, "no body"),
    ],
)
def test_a_request_against_the_description_fails_the_test(tmp_path, method, path, options, complaint):
    with pytest.raises(AssertionError, match=complaint), FakeGitHub(tmp_path) as github:
        github.create_repository()
        ask(github, github.token("alice"), method, path, **options)


def test_an_answer_against_the_description_fails_the_test(tmp_path, monkeypatch):
    whole = shapes.issue
    monkeypatch.setattr(shapes, "issue", lambda issue: whole(issue) | {"locked": None})
    with pytest.raises(AssertionError, match=r"answer 200 at \$\[0\].locked"), FakeGitHub(tmp_path) as github:
        github.create_repository().open_issue("Faster")
        ask(github, github.token("alice"), "GET", ISSUES)


def test_lists_are_paged_and_an_etag_holds_for_one_token(github):
    repo, token = github.create_repository(), github.token("alice")
    for title in "abc":
        repo.open_issue(title)

    first = ask(github, token, "GET", ISSUES, params={"per_page": 2})
    second = ask(github, token, "GET", first.links["next"]["url"].removeprefix(github.api_url))
    again = {"params": {"per_page": 2}, "headers": {"If-None-Match": first.headers["etag"]}}

    assert [issue["title"] for issue in first.json() + second.json()] == ["c", "b", "a"]
    assert "next" not in second.links
    unchanged = ask(github, token, "GET", ISSUES, **again)
    assert (unchanged.status_code, unchanged.headers["x-ratelimit-remaining"]) == (304, "4998")
    assert ask(github, github.token("alice"), "GET", ISSUES, **again).status_code == 200


def test_too_many_writes_in_a_minute_are_refused(github):
    token = github.create_repository().job_token()
    github.traffic.limits.content_per_minute = 2

    answers = [ask(github, token, "POST", ISSUES, json={"title": "x"}) for _ in range(3)]
    github.advance(int(answers[2].headers["retry-after"]))
    answers.append(ask(github, token, "POST", ISSUES, json={"title": "x"}))

    assert [answer.status_code for answer in answers] == [201, 201, 403, 201]
    assert github.traffic.content == 4


def test_a_pull_request_merges_through_the_api(github):
    repo = github.create_repository()
    head = repo.commit({"a": "1"}, branch="work")
    repo.open_pull("work")
    path, token = "/repos/acme/search/pulls/1/merge", github.token("alice")

    assert ask(github, token, "PUT", path, json={"sha": repo.tip()}).status_code == 409
    assert ask(github, token, "PUT", path, json={"sha": head}).json()["sha"] == repo.tip()
    assert repo.read("a") == "1"
