"""A round of sweeps costs what the live missions need, however many repositories have the App."""

from contextlib import suppress

import pytest

from limina.app.github_app import roster
from limina.app.github_app.cover import COVER, VARIABLE
from limina.app.github_app.events import Thread
from limina.app.github_app.roster import FIRST_LOOKS, FOLLOWED_PER_OWNER, Roster
from limina.core.github.errors import Unavailable
from tests.app.github_app.served import worker_of
from tests.github.installed import install, open_form


def test_ten_thousand_repositories_are_each_looked_at_once_and_the_followed_in_every_round():
    names, ours, rounds = [f"acme/r{number}" for number in range(10_000)], Roster(), []
    followed = [name for name in names[:500] if ours.follow(name)]
    while (due := ours.next_round(names)) and len(due) > len(followed):
        rounds.append(due)
        for name in due:
            with ours.visit(name):
                pass

    assert len(followed) == FOLLOWED_PER_OWNER and sorted(due) == sorted(followed)
    assert len(rounds) == len(names) / FIRST_LOOKS and {name for due in rounds for name in due} == set(names)


def test_a_first_look_that_an_outage_spoiled_is_made_again(github, app, repo):
    issue = open_form(repo)
    with worker_of(app) as worker:
        github.traffic.fail("apps/create-installation-access-token")
        with pytest.raises(Unavailable):
            worker.sweep(repo.name)
        for name in worker.roster.next_round([repo.name]):
            worker.sweep(name)
    assert "limina:running" in issue.labels


def test_repositories_that_always_fail_take_turns_after_all_others(monkeypatch):
    monkeypatch.setattr(roster, "FIRST_LOOKS", 2)
    names, ours, rounds = ["a/bad1", "a/bad2", "a/bad3", "a/good"], Roster(), []
    for _ in range(4):
        rounds.append(" ".join(due := ours.next_round(names)))
        for name in due:
            with suppress(Unavailable), ours.visit(name):
                if "bad" in name:
                    raise Unavailable
    assert rounds == ["a/bad1 a/bad2", "a/bad3 a/good", "a/bad1 a/bad2", "a/bad3 a/bad1"]


def test_a_repository_that_was_set_up_by_hand_gives_up_its_turn(app, repo):
    open_form(repo)
    with worker_of(app) as worker:
        worker.roster.set_up_later(repo.name)
        worker.sweep(repo.name)
        assert worker.roster.next_round([repo.name]) == [repo.name], "It is followed, and waits no more."


def test_a_repository_is_covered_only_while_it_has_a_live_mission(github, app, repo):
    app.install(idle := install(github, name="acme/idle"))
    names = [repo.name, idle.name]
    open_form(repo).comment("/limina pause")

    with worker_of(app) as worker:

        def after_a_round(seconds):
            github.advance(seconds)
            for name in worker.roster.next_round(names):
                worker.sweep(name)
            return worker.roster.next_round(names), VARIABLE in repo.variables

        assert after_a_round(0) == after_a_round(7 * 86400 - 60) == ([repo.name], True)
        assert after_a_round(1800) == ([repo.name], True), "The workflow still leaves comments to the App."
        assert after_a_round(COVER.total_seconds()) == ([], False)
    assert idle.variables == {}


def test_beyond_an_owners_share_the_app_answers_only_where_another_replica_promised_to(
    app, repo, monkeypatch
):
    monkeypatch.setattr(roster, "FOLLOWED_PER_OWNER", 0)
    issue = open_form(repo)
    with worker_of(app) as worker:
        worker.sync(Thread(repo.name, 1))
        assert issue.comments == []

        repo.variables[VARIABLE] = "2999-01-01T00:00:00Z"
        worker.sync(Thread(repo.name, 1))
        assert "limina:running" in issue.labels


def test_set_up_pull_requests_are_spread_over_rounds_and_wait_for_a_first_commit(github, app, monkeypatch):
    monkeypatch.setattr(roster, "SET_UPS_PER_OWNER", 1)
    app.install(*(repos := [github.create_repository(f"acme/{name}") for name in ("empty", "one", "two")]))
    repos[0].delete_branch("main")

    with worker_of(app) as worker:

        def after_a_round():
            for name in worker.roster.next_round([repo.name for repo in repos]):
                worker.sweep(name)
            return [len(repo.pulls) for repo in repos]

        assert [after_a_round() for _ in range(3)] == [[0, 1, 0], [0, 1, 0], [0, 1, 1]]
        repos[0].commit({"README.md": "Hello"})
        assert after_a_round() == [1, 1, 1]
