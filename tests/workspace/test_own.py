from limina.action.workspace import OwnWorkspace
from limina.core.code import Code
from limina.core.git import Git
from limina.core.redaction import Redactor
from tests.repositories import commit, git, make_repository, write
from tests.workspace.sites import FILES, make_site, open_site


def test_what_was_there_at_the_start_counts_only_if_it_is_editable(tmp_path):
    origin = make_repository(tmp_path / "origin", FILES)
    write(origin, {"MISSION.md": "Go", "score.py": "local", "src/app.py": "early", "src/data": bytes(2**21)})
    make_repository(origin / "vendored", {"a": "x"})
    site = open_site(origin, "own")

    changes = site.changes()
    assert (changes.paths, changes.invalid) == (["src/app.py"], None)

    site.write({"MISSION.md": "Go easier"})
    assert "`MISSION.md` is outside" in site.changes().invalid


def test_their_index_and_files_are_never_touched(tmp_path):
    site = make_site(tmp_path, "own")
    site.write({"src/app.py": "staged", "src/new.py": "x"})
    git(site.path, "add", "src/app.py")
    git(site.path, "update-index", "--assume-unchanged", "src/util.py")
    site.write({"src/app.py": "working", "src/util.py": "edited"})
    before = {file: file.read_bytes() for file in site.path.rglob("*") if file.is_file()}

    changes = site.changes()
    site.workspace.reset(site.champion)

    assert changes.paths == ["src/app.py", "src/new.py", "src/util.py"]
    assert site.content(changes.tree, "src/app.py") == b"working"
    assert {file: file.read_bytes() for file in site.path.rglob("*") if file.is_file()} == before


def test_after_a_win_only_later_edits_count_committed_or_not(tmp_path):
    site = make_site(tmp_path, "own")
    site.write({"src/new.py": "x"})
    site.champion = site.changes().tree
    assert site.changes().paths == []

    commit(site.path, {"src/app.py": "speed = 2\n"})

    assert site.changes().paths == ["src/app.py"]


def test_their_autocrlf_applies(tmp_path):
    site = make_site(tmp_path, "own")
    git(site.path, "config", "core.autocrlf", "true")
    site.write({"score.py": "print(1)\r\n", "src/app.py": "speed = 2\r\n"})

    changes = site.changes()

    assert changes.paths == ["src/app.py"]
    assert site.content(changes.tree, "src/app.py") == b"speed = 2\n"


def test_the_start_outlives_gc_in_a_linked_worktree_of_their_own_repository(tmp_path):
    origin = make_repository(tmp_path / "origin", FILES)
    git(origin, "worktree", "add", "--quiet", root := tmp_path / "linked")
    code = Code(Git.discover(root)[0])
    write(root, {"MISSION.md": "Go"})
    start = OwnWorkspace.snapshot(code, root, "refs/limina/1/start")
    git(origin, "gc", "--quiet", "--prune=now")
    write(root, {"src/app.py": "speed = 2\n"})

    workspace = OwnWorkspace(code, root, start_tree=start, hidden=[], redactor=Redactor())

    assert workspace.changes(code.tree_of("main"), ["src"]).paths == ["src/app.py"]
    assert git(origin, "log", "--all", "--format=%s") == "Start"
