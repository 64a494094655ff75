from concurrent.futures import ThreadPoolExecutor

import pytest

from limina.core.github.errors import NotFound, Rejected
from limina.core.github.models import ACTIONS_BOT, Account, Comment, Issue, Role
from limina.core.views.markdown import BODY_LIMIT


def test_a_job_opens_labels_and_closes_an_issue(repo, client):
    client.ensure_label("limina", "5319e7", "A mission")
    client.ensure_label("limina", "000000")
    number = client.create_issue("Faster search", "", ["limina"]).number
    client.add_labels(number, ["limina: running", "a/b"])
    client.remove_label(number, "a/b")
    client.remove_label(number, "a/b")
    client.update_issue(number, body="Goal", state="closed")
    repo.open_issue("Unrelated")

    [issue] = client.issues(label="limina", state="all")
    assert (issue.body, issue.state, issue.author.login) == ("Goal", "closed", ACTIONS_BOT)
    assert issue.labels == ("limina", "limina: running")
    assert client.labels() == ["limina", "limina: running", "a/b"]
    assert repo.labels["limina"]["color"] == "5319e7"
    assert [event.payload["issue"]["title"] for event in repo.events] == ["Unrelated"]


def test_a_conversation(github, repo, client):
    issue = repo.open_issue("Faster search")
    old = issue.comment("Try stemming", by="bob")
    status = client.create_comment(1, "Working")
    issue.comment("Untouched")
    github.advance(10)
    old.edit("Try bigrams")
    client.update_comment(status.id, "Done 🚀")

    changed = client.comments(1)[:2]
    assert [(each.body, each.edited) for each in changed] == [("Try bigrams", True), ("Done 🚀", True)]

    for content in ("eyes", "eyes", "rocket"):
        client.react(changed[0], content)
    client.delete_comment(status.id)
    client.delete_comment(status.id)
    issue.close(by="bob")
    assert (old.reactions, len(issue.comments)) == (["eyes", "rocket"], 2)
    assert [(each.event, each.actor.login) for each in client.issue_events(1)] == [("closed", "bob")]


def test_a_comment_after_a_full_unchanged_page_is_seen(github, repo, client):
    issue = repo.open_issue("Busy")
    for number in range(100):
        issue.comment(str(number))
    assert client.comments(1) == client.comments(1)
    assert github.traffic.primary == 2

    issue.comment("The 101st")

    assert client.comments(1)[100].body == "The 101st"
    assert github.traffic.primary == 3


def test_polling_is_free_until_something_changes(github, repo, client):
    issue = repo.open_issue("Mission")

    assert [client.issue(1).comments for _ in range(5)] == [0] * 5
    assert (github.traffic.primary, client.requests_remaining) == (1, 999)

    issue.comment("Steer")
    assert client.issue(1).comments == 1


def test_an_issue_that_was_moved_to_another_repository_is_gone(github, repo):
    repo.open_issue("Mission").transfer(github.create_repository("acme/other"))
    with pytest.raises(NotFound, match=r"was moved to .*/acme/other/issues/1"):
        repo.client("alice").issue(1)


def test_an_empty_repository_has_no_mission_and_no_tip(repo, client):
    repo.delete_branch("main")
    assert client.missions() == []
    with pytest.raises(NotFound, match="no commit yet"):
        client.default_tip()


def test_a_body_at_our_limit_fits_and_one_over_githubs_is_rejected(repo, client):
    repo.open_issue("Mission")
    assert len(client.create_comment(1, "x" * BODY_LIMIT).body) == BODY_LIMIT
    with pytest.raises(Rejected, match="Body is too long"):
        client.create_comment(1, "x" * 65_537)


def test_roles(repo, client):
    repo.collaborators |= {"mia": "maintain", "will": "write", "tia": "triage", "helper[bot]": "admin"}
    expected = {"alice": Role.OWNER, "mia": Role.EDITOR, "will": Role.EDITOR}
    expected |= dict.fromkeys(["tia", "stranger", "Copilot", "helper[bot]"], Role.VIEWER)

    assert {login: client.role(Account(login=login)) for login in expected} == expected
    assert client.role(Account(login="alice", type="Bot")) == Role.VIEWER


def test_who_a_token_is(repo, client):
    alice = repo.client("alice")
    assert (client.whoami(), alice.whoami().login) == (None, "alice")
    assert (alice.info().default_branch, alice.info().can_administer) == ("main", True)
    assert not repo.client("eve").info().can_push


def test_event_payloads_parse_also_from_a_deleted_account(repo):
    repo.open_issue("Mission").comment("Hello", by="bob")
    payload = repo.events[-1].payload

    assert Issue.model_validate(payload["issue"]).body == ""
    assert Comment.model_validate(payload["comment"] | {"user": None}).author.login == "ghost"


def test_threads_share_one_client(repo, client):
    issue = repo.open_issue("Mission")

    def write_then_read(text):
        return client.create_comment(1, text) in client.comments(1)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(write_then_read, map(str, range(32))))
    assert sorted(int(comment.body) for comment in issue.comments) == list(range(32))
