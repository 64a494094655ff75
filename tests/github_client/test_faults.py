import socket

import httpx
import pytest

from limina.core.github import errors
from limina.core.github.client import GitHubRepository
from limina.core.github.failures import explain
from limina.core.github.models import Account, Role


@pytest.fixture
def issue(repo):
    return repo.open_issue("Mission")


@pytest.mark.parametrize("status", [0, 500, 502, 503])
def test_reads_and_edits_outlast_a_short_outage(github, client, issue, waits, status):
    github.traffic.fail("issues/update", status=status, after=True, times=2)
    github.traffic.fail("repos/*", status=status, times=2)

    assert client.update_issue(1, title="Edited").title == "Edited"
    assert client.role(Account(login="alice")) == Role.OWNER
    assert len(waits) == 4


def test_a_long_outage_is_an_error_and_not_a_viewer(github, client, waits):
    github.traffic.fail(times=100)
    with pytest.raises(errors.Unavailable, match="GitHub answered 502"):
        client.role(Account(login="alice"))
    assert [int(seconds) for seconds in waits] == [1, 2, 4, 8, 16]


@pytest.mark.parametrize("status", [0, 502])
@pytest.mark.parametrize("after", [False, True])
def test_a_comment_whose_answer_is_lost_is_not_sent_again(github, client, issue, status, after):
    github.traffic.fail(status=status, after=after)
    with pytest.raises(errors.Uncertain, match="may have gone through"):
        client.create_comment(1, "Once")
    assert (len(issue.comments), github.traffic.count()) == (after, 1)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [({"retry_after": 7}, [7, 7]), ({"retry_after": 7, "status": 429}, [7, 7]), ({}, [60, 120])],
)
def test_a_secondary_limit_is_waited_out(github, client, issue, waits, limit, expected):
    github.traffic.throttle(times=2, **limit)
    client.create_comment(1, "Once")
    assert (waits, len(issue.comments)) == (expected, 1)


@pytest.mark.parametrize(
    ("status", "message", "error"),
    [
        (422, "Validation Failed: was submitted too quickly", errors.RateLimited),
        (403, "Commenting is disabled on issues with more than 2500 comments", errors.Locked),
    ],
)
def test_githubs_other_words_for_a_limit(status, message, error):
    assert isinstance(explain(httpx.Response(status, json={"message": message}), "comment"), error)


def test_the_hourly_limit_is_waited_out_only_within_the_clients_patience(github, client, issue, waits):
    github.traffic.limits.job_per_hour = 1
    client.issue(1)
    with pytest.raises(errors.RateLimited, match=r"Try again in 3\d\d\d seconds"):
        client.comments(1)
    github.advance(3500)

    assert client.comments(1) == []
    assert waits == [pytest.approx(100, abs=5)]


def test_under_random_faults_a_marker_keeps_each_comment_single(github, repo, issue):
    client = repo.client(patience=3600)
    github.traffic.fail_randomly(seed=1, rate=0.3)
    uncertain = 0

    for marker in map(str, range(20)):
        while marker not in [comment.body for comment in client.comments(1)]:
            try:
                client.create_comment(1, marker)
            except errors.Uncertain:
                uncertain += 1

    assert [comment.body for comment in issue.comments] == list(map(str, range(20)))
    assert uncertain > 0


def test_a_race_can_be_staged(github, client, issue):
    github.traffic.before("issues/create-comment", lambda: issue.comment("First!"))
    client.create_comment(1, "Second")
    assert [comment.body for comment in issue.comments] == ["First!", "Second"]


def test_a_request_that_never_left_is_certain():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(errors.Unavailable, match=f"no answer from {url}"):
            GitHubRepository(url, url, "acme/search", "token", patience=0).create_comment(1, "Hello")


def test_errors_name_the_cause_and_the_fix(github, repo, client):
    with pytest.raises(errors.BadToken, match="gh auth login"):
        repo.client(token="expired").info()
    with pytest.raises(errors.BadToken, match="Copy it again"):
        repo.client(token="ghp_one\ntwo")
    with pytest.raises(errors.Forbidden, match="`issues: read` or `pull-requests: read`"):
        repo.client(token=repo.job_token({})).issues()
    with pytest.raises(errors.NotFound, match=r"read #9 \(acme/search\)"):
        client.issue(9)


def test_a_hidden_repository_is_not_taken_for_a_missing_file_or_role(github):
    stranger = github.create_repository("acme/secret", private=True).client("eve")
    for ask in (lambda: stranger.read_file("README.md"), lambda: stranger.role(Account(login="alice"))):
        with pytest.raises(errors.NoSuchRepository, match="no repository acme/secret"):
            ask()
