import mmap
import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from limina.action.workspace import ManagedWorkspace
from limina.action.workspace.folder import Folder
from limina.core.code import Code
from limina.core.git import Git
from limina.core.redaction import Redactor
from limina.kb.errors import LiminaError
from tests.repositories import commit, git, make_repository, write
from tests.workspace.sites import ANSWER, FILES, edit_in_disguise, every_object, make_site, open_site


def status(site):
    return git(site.path, "status", "--porcelain")


def test_the_agent_gets_history_and_tags_and_nothing_else_of_ours(tmp_path):
    origin = make_repository(tmp_path / "origin", FILES)
    git(origin, "tag", "-a", "v1.4", "-m", "Release")
    git(origin, "checkout", "--quiet", "--orphan", "limina/1/kb")
    commit(origin, {"kb.md": "the store"})
    git(origin, "tag", "limina/1/mark")
    git(origin, "checkout", "--quiet", "main")
    commit(origin, {"src/app.py": "speed = 2\n"}, "Second")

    site = open_site(origin)

    assert git(site.path, "log", "--format=%s").split() == ["Second", "Start"]
    assert git(site.path, "for-each-ref", "--format=%(refname)").split() == [
        "refs/heads/work",
        "refs/tags/v1.4",
    ]
    assert git(site.path, "describe").startswith("v1.4-1-")
    assert git(site.path, "remote") == status(site) == git(site.path, "fsck") == ""
    assert b"the store" not in every_object(site.path)
    assert all(file.stat().st_nlink == 1 for file in site.path.rglob("*") if file.is_file())
    assert not (site.path / ".git/objects/info/alternates").exists()


def test_of_a_long_history_the_agent_gets_the_latest_commits_and_tags(tmp_path, monkeypatch):
    monkeypatch.setattr("limina.action.workspace.history.MOST_COMMITS", 2)
    monkeypatch.setattr("limina.action.workspace.history.MOST_OLDER_TAGS", 1)
    origin = make_repository(tmp_path / "origin", FILES)
    for version in "1234":
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"200{version}-01-01T00:00:00Z")
        commit(origin, {"version": version}, version)
        git(origin, "tag", "-a", f"v{version}", "-m", "Release")

    site = open_site(origin)

    assert git(site.path, "log", "--format=%s").split() == ["4", "3"]
    assert git(site.path, "tag").split() == ["v2", "v3", "v4"]
    assert git(site.path, "show", "v2:version") == "2"
    assert status(site) == git(site.path, "fsck") == ""


def test_neither_a_merge_of_an_old_branch_nor_a_tag_of_a_tag_cuts_the_history_short(tmp_path, monkeypatch):
    monkeypatch.setattr("limina.action.workspace.history.MOST_COMMITS", 4)
    origin = make_repository(tmp_path / "origin", FILES)
    for year, name in enumerate(["old", "1", "2", "3", "4"], 2001):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-01-01T00:00:00Z")
        git(origin, "checkout", "--quiet", *(["-b", "old"] if name == "old" else ["main"]))
        commit(origin, {name: "x"}, name)
    git(origin, "tag", "-a", "inner", "-m", "Release")
    git(origin, "tag", "-a", "outer", "-m", "Approved", "inner")
    git(origin, "merge", "--quiet", "old", "-m", "merge")

    site = open_site(origin)

    assert git(site.path, "log", "--format=%s").split() == ["merge", "4", "3", "2", "old"]
    assert status(site) == git(site.path, "fsck") == ""


def test_a_shallow_repository_gives_the_history_that_it_has(tmp_path):
    commit(make_repository(tmp_path / "full", FILES), {"a": "x"}, "Second")
    git(tmp_path, "clone", "--quiet", "--depth=1", f"file://{tmp_path}/full", "origin")

    assert git(open_site(tmp_path / "origin").path, "log", "--format=%s") == "Second"


@pytest.mark.parametrize("hidden", [[], ["answers"]])
def test_git_shows_only_the_edits_since_the_champion(tmp_path, hidden):
    site = make_site(tmp_path, hidden=hidden)
    site.write({"src/app.py": "speed = 2\n", "src/new.py": "x"})
    assert status(site) == "M src/app.py\n?? src/new.py"
    first, site.champion = site.champion, site.changes().tree

    site.workspace.reset(site.champion)
    assert status(site) == ""

    site.write({"src/app.py": "speed = 3\n"})
    assert "-speed = 2\n+speed = 3" in git(site.path, "diff")
    git(site.path, "checkout", "--quiet", "-b", "idea")
    git(site.path, "commit", "--quiet", "-am", "Mine")
    assert site.changes().paths == ["src/app.py"]
    site.workspace.reset(site.champion)
    assert (status(site), site.workspace.read("src/app.py")) == ("", "speed = 2\n")
    assert git(site.path, "show", "idea:src/app.py") == "speed = 3"

    shutil.rmtree(site.path / ".git")
    site.workspace.reset(first)
    assert status(site) == git(site.path, "fsck") == ""
    assert not (site.path / "src/new.py").exists()


def test_hidden_files_are_in_no_file_and_no_object_but_stay_in_the_candidate(tmp_path):
    origin = make_repository(tmp_path / "origin", FILES | {"old_place.txt": "an earlier answer"})
    git(origin, "tag", "v1")
    commit(origin, {"old_place.txt": None})
    site = open_site(origin, hidden=["answers/**"])
    site.write({"src/app.py": "speed = 2\n"})
    site.champion = site.changes().tree
    site.workspace.reset(site.champion)

    objects = every_object(site.path)
    assert b"speed = 2" in objects
    assert b"answer" not in objects + (site.path / ".git/index").read_bytes()
    assert not (site.path / "answers").exists()
    assert site.content(site.champion, "answers/key.txt") == ANSWER.encode()

    site.write({"answers": "a file where the hidden folder is"})
    assert "`answers` takes the place of" in site.changes(["**"]).invalid


def test_links_and_submodules_of_the_champion_are_no_change(tmp_path):
    origin = make_repository(tmp_path / "origin", FILES)
    (origin / "src/link").symlink_to("app.py")
    make_repository(origin / "src/module", {"a": "x"})
    commit(origin, {})
    site = open_site(origin)
    site.write({"src/module/built": "x", "src/link": None})
    (site.path / "src/link").symlink_to("app.py")
    assert site.changes().paths == []

    site.write({"src/link": None})
    (site.path / "src/link").symlink_to("util.py")
    assert "`src/link` is a new or changed symbolic link" in site.changes().invalid
    shutil.rmtree(site.path / "src")
    site.workspace.reset(site.champion)
    assert status(site) == ""


def test_what_setup_made_is_no_change_and_outlives_a_reset(tmp_path):
    site = make_site(tmp_path)
    made = {"env/lib/a.py": "x", "src/fast.so": "x", "score.py": "regenerated", "src/util.py": None}
    site.write(made)
    (site.path / "env/python").symlink_to("/usr/bin/python3")
    site.workspace.adopt_current()
    site.write({"src/fast.so": "rebuilt", "env/lib/b.py": "x", "score.py": "regenerated", "src/app.py": "2"})
    site.write({"src/new/a.py": "x", "src/new/run.log": "x", "build/a.o": "x"})

    assert site.changes().paths == ["src/app.py", "src/new/a.py"]
    site.workspace.reset(site.champion)

    assert status(site) == "M score.py\n D src/util.py"
    for path in ("src/fast.so", "env/lib/b.py", "build/a.o", "src/new/run.log"):
        assert (site.path / path).exists()
    site.write({"score.py": "print(9)\n"})
    assert "`score.py` is outside" in site.changes().invalid


def test_the_agents_own_gitignore_hides_nothing(tmp_path):
    site = make_site(tmp_path)
    site.write({"src/.gitignore": "*\n", "src/extra.py": "x"})

    assert site.changes().paths == ["src/.gitignore", "src/extra.py"]


def test_a_same_size_edit_with_its_mtime_restored_is_seen(tmp_path):
    site = make_site(tmp_path)
    for _ in range(3):
        assert site.changes().paths == []
        edit_in_disguise(site.path / "src/app.py", "speed = 2\n")
        assert site.changes().paths == ["src/app.py"]
        site.workspace.reset(site.champion)


def test_an_edit_in_the_same_tick_is_seen_on_a_coarse_clock(tmp_path, monkeypatch):
    monkeypatch.setattr(Folder, "clock", lambda folder: 0)
    for module in ("survey", "comparison"):
        monkeypatch.setattr(f"limina.action.workspace.{module}.stamp", lambda status: (0, 0, 0, 0))
    site = make_site(tmp_path)
    assert site.changes().paths == []

    edit_in_disguise(site.path / "src/app.py", "speed = 2\n")

    assert site.changes().paths == ["src/app.py"]


def test_unchanged_files_are_not_read_again(tmp_path, monkeypatch):
    site = make_site(tmp_path)
    site.changes()
    site.write({"src/app.py": "speed = 2\n"})
    opened, chunks = set(), Folder.chunks
    monkeypatch.setattr(
        Folder, "chunks", lambda self, path, size: opened.add(path) or chunks(self, path, size)
    )

    site.changes()
    site.workspace.reset(site.champion)

    assert opened == {"src/app.py"}


def test_only_folders_in_which_something_happened_are_looked_into(tmp_path, monkeypatch):
    site = make_site(tmp_path, files={"lib/deep/a.py": "x"})
    site.changes()
    site.write({"src/app.py": "speed = 2\n"})
    entered, directory = set(), Folder.directory
    monkeypatch.setattr(Folder, "directory", lambda self, path="": entered.add(path) or directory(self, path))

    assert site.changes().paths == ["src/app.py"]
    assert entered == {"", "src"}


@pytest.mark.parametrize("watches", ["enough", "too few"])
def test_no_roundabout_edit_is_missed(tmp_path, monkeypatch, watches):
    if watches == "too few":
        (allowance := tmp_path / "allowance").write_text("1")
        monkeypatch.setattr("limina.action.workspace.watcher._ALLOWANCE", allowance)
    site = make_site(tmp_path, files={"src/deep/er/a.py": "1"})
    file = site.path / "src/deep/er/a.py"

    def through_a_hard_link():
        site.write({"build/other": ""})
        (link := site.path / "build/link").hardlink_to(file)
        assert site.changes().paths == []
        link.write_text("2")
        link.unlink()

    def through_a_mapping():
        with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as mapping:
            mapping[:] = b"2"

    def by_swapping_a_folder_above():
        site.write({"build/deep/er/a.py": "2"})
        (site.path / "src/deep").rename(site.path / "build/old")
        (site.path / "build/deep").rename(site.path / "src/deep")

    def after_more_events_than_the_kernel_keeps():
        for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
            os.utime(site.path / "score.py")
        file.write_text("2")

    for edit in (
        through_a_hard_link,
        through_a_mapping,
        by_swapping_a_folder_above,
        after_more_events_than_the_kernel_keeps,
    ):
        assert site.changes().paths == []
        edit()
        assert site.changes().paths == ["src/deep/er/a.py"], edit.__name__
        site.workspace.reset(site.champion)


def test_a_partial_clone_gives_the_files_without_their_history(tmp_path):
    commit(full := make_repository(tmp_path / "full", FILES), {"src/app.py": "speed = 2\n"}, "Second")
    git(full, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--quiet", "--filter=blob:none", f"file://{full}", "partial")
    code = Code(Git(tmp_path / "partial/.git"))
    settings = {"base_commit": "HEAD", "champion_tree": code.tree_of("HEAD"), "hidden": ()}

    workspace = ManagedWorkspace.create(code, tmp_path / "workspace", **settings, redactor=Redactor())

    assert git(workspace.path, "show", "HEAD:src/app.py") == "speed = 2"
    assert git(workspace.path, "status", "--porcelain") == git(workspace.path, "fsck") == ""
    with pytest.raises(LiminaError, match=r"lacks .?src/app\.py.* without `--filter`"):
        workspace.reset(code.tree_of("HEAD~"))


def test_a_huge_sparse_file_is_refused_unread(tmp_path):
    site = make_site(tmp_path)
    os.truncate(site.path / "src/app.py", 2**40)

    assert "`src/app.py` is too large" in site.changes().invalid
    site.workspace.reset(site.champion)
    assert status(site) == ""


def test_reset_clears_folders_of_any_depth_and_permission(tmp_path):
    site = make_site(tmp_path)
    with Folder(site.path).directory("d/" * 1500, make=True):
        pass
    (site.path / "d").chmod(0)
    (site.path / "src").chmod(0)

    site.workspace.reset(site.champion)

    assert not (site.path / "d").exists()
    assert status(site) == ""


@pytest.fixture
def outside(tmp_path):
    files = {"app.py": "private", "other": "private", "index": "private"}
    write(folder := tmp_path / "outside", files)
    yield folder
    assert {file.name: file.read_text() for file in folder.iterdir()} == files


@pytest.mark.parametrize("path", ["src", "src/app.py", ".git", ".git/objects", ".git/index", ".git/refs"])
def test_a_link_in_any_place_leads_nowhere(tmp_path, outside, path):
    site = make_site(tmp_path)
    (site.path / path).rename(tmp_path / "moved")
    (site.path / path).symlink_to(outside if (tmp_path / "moved").is_dir() else outside / "app.py")

    assert b"private" not in site.changes().patch
    site.workspace.reset(site.champion)

    assert not (site.path / path).is_symlink()
    assert status(site) == ""


def test_links_swapped_in_while_we_work_lead_nowhere(tmp_path, outside):
    site = make_site(tmp_path)
    source, aside, done = site.path / "src", tmp_path / "aside", threading.Event()

    def swap():
        while not done.wait(0.0002):
            with suppress(OSError):
                source.rename(aside)
                source.symlink_to(outside)
                done.wait(0.0002)
                source.unlink()
                aside.rename(source)
            shutil.rmtree(aside, ignore_errors=True)

    (swapper := threading.Thread(target=swap)).start()
    try:
        for _ in range(15):
            assert b"private" not in site.changes().patch
            with suppress(LiminaError):
                site.workspace.reset(site.champion)
    finally:
        done.set()
        swapper.join()
    site.workspace.reset(site.champion)
    assert status(site) == ""


def test_a_folder_in_the_place_of_gitignore_and_a_deleted_workspace_are_put_right(tmp_path):
    site = make_site(tmp_path)
    site.write({".gitignore": None, ".gitignore/a/b/c": "x"})
    assert site.changes().paths == [".gitignore", ".gitignore/a/b/c"]
    site.workspace.reset(site.champion)
    assert status(site) == ""

    shutil.rmtree(site.path)
    site.workspace.reset(site.champion)
    assert status(site) == ""


def test_a_file_in_the_wrong_encoding_is_named(tmp_path):
    site = make_site(tmp_path, files={".gitattributes": "*.rc working-tree-encoding=UTF-16\n"})
    site.write({"src/a.rc": "plain"})

    assert "`src/a.rc` is not in the encoding" in site.changes().invalid
