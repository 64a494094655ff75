import pytest

from limina.core.github.errors import AlreadyExists, Forbidden, PullRequestsNotAllowed, Rejected

BRANCH = "limina/1/findings"


@pytest.fixture
def head(repo):
    return repo.commit({"search.py": "k1 = 1.2\n"}, branch=BRANCH)


def test_a_pull_request_is_reviewed_and_merged(repo, client, head):
    number = client.create_pull(BRANCH, "main", "Faster", "Evidence").number
    client.update_pull(number, title="Much faster")
    [pull] = repo.pulls
    pull.review("CHANGES_REQUESTED", "Explain", comments=[("search.py", 1, "Why 1.2?")], by="bob")

    [review], [question] = client.reviews(number), client.line_comments(number)
    assert (review.state, review.author.login, review.commit_id) == ("CHANGES_REQUESTED", "bob", head)
    assert (question.path, question.line, question.review_id) == ("search.py", 1, review.id)

    client.react(question, "eyes")
    assert pull.line_comments[0].reactions == ["eyes"]

    tip = pull.merge("squash", by="alice")
    merged = client.pull(number)
    assert (merged.title, merged.merge_commit_sha, merged.merged_by.login) == ("Much faster", tip, "alice")
    assert [each.merged_at for each in client.pulls(BRANCH, state="all")] == [merged.merged_at]
    assert client.pulls(BRANCH) == client.issues(state="all") == []


def test_one_pull_request_is_open_for_a_branch(repo, client, head):
    repo.commit({"other": "x"}, branch="other")
    repo.open_pull("other")
    first = client.create_pull(BRANCH, "main", "Faster", "")
    with pytest.raises(AlreadyExists):
        client.create_pull(BRANCH, "main", "Faster", "")

    client.update_pull(first.number, state="closed")
    second = client.create_pull(BRANCH, "main", "Faster", "")

    assert [(pull.number, pull.head_sha) for pull in client.pulls(BRANCH)] == [(second.number, head)]


def test_actions_may_be_barred_from_opening_pull_requests(repo, client, head):
    repo.actions_may_open_pulls, admin = False, repo.client("alice")
    with pytest.raises(PullRequestsNotAllowed, match="Settings > Actions > General"):
        client.create_pull(BRANCH, "main", "Faster", "")
    assert client.compare_url("main", BRANCH) == f"{repo.web_url}/compare/main...{BRANCH}?expand=1"
    assert not admin.actions_may_open_pulls()

    admin.let_actions_open_pulls()

    assert client.create_pull(BRANCH, "main", "Faster", "").state == "open"


def test_check_runs(repo, client, head):
    check = client.create_check_run(head, "F001", "success", "+4%", "Tree abc", external_id="limina:F001")
    client.describe_check_run(check.id, "Outdated", "Measured again")

    [seen] = client.check_runs(head)
    assert (seen.external_id, seen.conclusion, seen.title) == ("limina:F001", "success", "Outdated")
    assert client.check_runs(repo.tip()) == []
    with pytest.raises(Forbidden, match="GitHub App"):
        repo.client("alice").create_check_run(head, "F001", "success", "+4%", "", external_id="")


def test_a_file_is_replaced_only_as_it_was_read(repo):
    alice, path = repo.client("alice"), "notes/a b#é.md"
    assert alice.read_file(path) is None
    alice.write_file(path, b"one", "Add")
    first = alice.read_file(path)

    assert alice.write_file(path, b"two", "Change", replaces=first) == repo.tip()
    with pytest.raises(Rejected, match="does not match"):
        alice.write_file(path, b"three", "Change", replaces=first)
    assert (first.content, repo.read(path)) == (b"one", "two")


@pytest.mark.parametrize("path", ["data", "data/large"])
def test_a_folder_or_a_large_file_is_not_read_as_empty(repo, client, path):
    repo.commit({"data/large": "x" * 2_000_000})
    with pytest.raises(Rejected, match="not a file of at most 1 MB"):
        client.read_file(path)
