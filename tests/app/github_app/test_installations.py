"""Repositories come and go, and tokens reach no further and last no longer than they must."""

from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from limina.app.github_app.set_up import SET_UP_BRANCH
from limina.core.github.errors import BadToken
from limina.core.github.install import installed_files
from tests.app.github_app.served import running, settle
from tests.fake_github.apps import ACTION
from tests.github.installed import install, open_form
from tests.terminal import eventually


def cached(github):
    return list((github.directory / "cache").glob("sync-0/*/1.git"))


def test_each_repository_gets_one_set_up_pull_request_with_the_files_of_init(github, app):
    early, late, ready = (
        github.create_repository("acme/early"),
        github.create_repository("acme/late"),
        install(github),
    )
    app.install(early, ready)
    github.traffic.fail("repos/create-or-update-file-contents", after=True)

    with running(app):
        app.install(late)
        eventually(lambda: early.pulls and late.pulls)
        late.pulls[0].close()
        late.delete_branch(SET_UP_BRANCH)
        for delivery in list(app.deliveries):
            app.deliveries.redeliver(delivery)
        settle(app)

    assert [len(repo.pulls) for repo in (early, late, ready)] == [1, 1, 0]
    files = installed_files(lambda path: None, ACTION)
    assert {path: early.read(path, SET_UP_BRANCH) for path in files} == files
    assert early.label("limina") and f"{early.web_url}/settings/secrets/actions" in early.pulls[0].body


def test_tokens_are_narrowed_and_renewed_before_they_expire(github, app, repo):
    with running(app):
        issue = open_form(repo)
        settle(app)
        github.advance(3000)
        paused = issue.comment("/limina pause")
        github.advance(700)
        settle(app)

    assert paused.reactions == ["eyes"] and 401 not in {each.status for each in github.traffic.requests}
    writing = [token for token in github.tokens.values() if "write" in token.permissions.values()]
    assert {(token.repository, token.workflows) for token in writing} == {(repo, False)}
    assert sum("contents" in token.permissions for token in writing) == 2


def test_a_suspended_app_does_nothing_and_catches_up_afterwards(app, repo):
    with running(app) as ours:
        assert ours.has_repository("Acme/Search")
        app.installation_of(repo).suspend()
        issue = open_form(repo)
        ours.nudge(repo.name, 1)
        settle(app)
        assert not ours.has_repository(repo.name) and not issue.comments

        app.installation_of(repo).suspend(False)
        eventually(lambda: "limina:running" in issue.labels)


def test_a_mission_follows_a_rename_and_a_transfer_and_a_removal_leaves_no_copy(github, app, repo):
    app.install(install(github, name="globex/other"))
    with running(app) as ours:
        issue = open_form(repo)
        for name in ("acme/finder", "globex/finder"):
            settle(app)
            old = repo.name
            repo.rename(name)
            comment = issue.comment(f"Now in {name}.")
            eventually(lambda comment=comment: comment.reactions)
            assert ours.has_repository(name) and not ours.has_repository(old)
        settle(app)
        assert len(cached(github)) == 1

        app.installation_of(repo).uninstall()
        eventually(lambda: not cached(github))
        assert not ours.has_repository(repo.name)


def test_a_person_signs_in_and_sees_the_repositories_that_they_share_with_the_app(github, app, repo):
    app.install(install(github, name="acme/secret", admin="carol", private=True))
    install(github, name="acme/without-the-app")
    with running(app) as ours:
        [back] = app.manifest["callback_urls"]
        query = parse_qs(urlsplit(httpx.get(ours.authorize_url(back, "a&b")).headers["location"]).query)
        token, seconds = ours.exchange_code(query["code"][0], back)

        assert (query["state"], seconds) == (["a&b"], 8 * 3600)
        assert ours.repositories_for(token) == ours.repositories_for(github.token("alice")) == [repo.name]
        assert not any(map(ours.has_repository, ["acme/without-the-app", "acme/..", "acme/search/issues"]))
        with pytest.raises(BadToken, match="bad_verification_code"):
            ours.exchange_code(query["code"][0], back)
