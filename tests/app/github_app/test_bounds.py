"""The App's memory and disk have limits."""

import asyncio

from limina.app.github_app import backlog, folders
from limina.app.github_app.folders import own_folders


def fill(cache, mission, size):
    with cache.use("acme/search", mission) as folder:
        folder.mkdir(exist_ok=True)
        (folder / "pack").write_bytes(b"x" * size)
    return folder


def test_the_least_recently_used_folders_go_when_there_are_too_many_or_too_much(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MOST_FOLDERS", 3)
    monkeypatch.setattr(folders, "MOST_BYTES", 2**20)
    with own_folders(tmp_path) as cache:
        one, two, three, _, four = (fill(cache, mission, 10_000) for mission in (1, 2, 3, 1, 4))
        assert set(one.parent.iterdir()) == {one, three, four}
        fill(cache, 2, 600_000)
        fill(cache, 3, 600_000)
        assert three.exists() and not two.exists()


def test_replicas_share_a_cache_and_clear_what_a_dead_one_left(tmp_path):
    (left := tmp_path / "sync-0" / "left").mkdir(parents=True)
    with own_folders(tmp_path) as first:
        kept = fill(first, 1, 10_000)
        with own_folders(tmp_path) as second:
            assert fill(second, 1, 10_000) != kept
        assert kept.exists() and not left.exists()


def test_a_full_backlog_refuses_new_tasks_and_takes_repeats(monkeypatch):
    monkeypatch.setattr(backlog, "CAPACITY", 2)
    done = []

    async def story():
        tasks = backlog.Backlog("small", done.append, 1)
        assert [tasks.add(task, 0.5) for task in "abacb"] == [True, True, True, False, True]
        await tasks.close(30)

    asyncio.run(story())
    assert done == ["a", "b"]
