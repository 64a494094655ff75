import shutil

import pytest

from limina.core.code import Code, PatchConflict
from limina.core.git import Git, require_recent_git
from limina.core.replaying import applied, contained
from limina.kb.errors import BadInput
from tests.repositories import commit, git, make_repository, write


def lines(**changed):
    return "".join(f"{changed.get(letter, letter)}\n" for letter in "abcdefg")


def trees(tmp_path, *versions):
    """A bare repository, and a tree for each version of its files."""
    origin = make_repository(tmp_path / "origin", {})
    commits = [commit(origin, files) for files in versions]
    git(tmp_path, "clone", "--quiet", "--bare", "origin", "bare")
    code = Code(Git(tmp_path / "bare"))
    return code, *map(code.tree_of, commits)


def test_a_patch_turns_one_tree_into_the_other(tmp_path):
    code, old, new = trees(tmp_path, {"a": "1", "gone": "x"}, {"a": b"\0\xff", "gone": None, "é b": "x \r\n"})

    assert code.apply(old, code.diff(old, new)) == new
    edits = code.edits(old, new)
    assert list(edits) == code.changed_paths(old, new) == ["a", "gone", "é b"]
    assert {path: edit.old for path, edit in edits.items() if edit.old} == code.files(old)
    assert {path: edit.new for path, edit in edits.items() if edit.new} == code.files(new)


def test_a_patch_whose_context_moved_is_merged(tmp_path):
    versions = [lines(), lines(d="win"), lines(b="theirs"), lines(b="theirs", d="win")]
    code, base, win, moved, both = trees(tmp_path, *({"f": text} for text in versions))

    assert code.apply(moved, code.diff(base, win)) == both


@pytest.mark.parametrize("theirs", [lines(d="theirs"), None])
def test_a_real_conflict_is_refused(tmp_path, theirs):
    code, base, win, moved = trees(tmp_path, {"f": lines()}, {"f": lines(d="win")}, {"f": theirs})

    with pytest.raises(PatchConflict, match=r"no longer applies.*f"):
        code.apply(moved, code.diff(base, win))


def test_a_patch_reaches_into_folders_and_swaps_them_with_files(tmp_path):
    before = {"a/b/c": "1", "a/b/d": "2", "a.b": "3", "e/f/only": "4", "file": "5", "folder/in": "6"}
    emptied = {"a/b/c": "7", "e/f/only": None, "file": None, "folder/in": None}
    code, old, middle, new = trees(tmp_path, before, emptied, {"file/in": "8", "new\nline/x": "9"})
    new = code.with_files(new, {"folder": code.files(new)["a.b"]})

    assert code.apply(old, code.diff(old, middle)) == middle
    assert code.apply(old, patch := code.diff(old, new)) == new
    assert code.apply(new, code.diff(new, old)) == old
    assert code.contains(new, patch) and not code.contains(old, patch)
    assert code.with_files(old, {path: edit.new for path, edit in code.edits(old, new).items()}) == new


@pytest.mark.parametrize(("ours", "theirs"), [("a", "a/b"), ("a/b", "a")])
def test_a_patch_does_not_replace_what_stands_in_its_way(tmp_path, ours, theirs):
    code, base = trees(tmp_path, {"f": "1"})
    win, moved = (code.with_files(base, {path: code.files(base)["f"]}) for path in (ours, theirs))

    with pytest.raises(PatchConflict):
        code.apply(moved, code.diff(base, win))


def test_a_git_that_cannot_merge_in_an_index_is_not_taken_for_a_conflict(tmp_path, monkeypatch):
    code, base, win, moved = trees(tmp_path, {"f": lines()}, {"f": lines(d="win")}, {"f": lines(b="theirs")})
    older = '#!/bin/sh\ncase "$*" in version) echo git version 2.31.1;; *--3way*) exit 128;;\n'
    write(tmp_path, {"bin/git": f'{older}*) exec {shutil.which("git")} "$@";; esac\n'})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    require_recent_git.cache_clear()

    with pytest.raises(BadInput, match=r"needs git 2\.34"):
        code.apply(moved, code.diff(base, win))


def test_a_change_of_mode_alone_is_contained_only_where_it_was_made(tmp_path):
    code, base = trees(tmp_path, {"run.sh": "true"})
    win = code.with_files(base, {"run.sh": code.files(base)["run.sh"]._replace(mode="100755")})

    assert [code.contains(tree, code.diff(base, win)) for tree in (base, win)] == [False, True]


def test_a_persons_git_settings_change_no_tree(tmp_path, monkeypatch):
    code, old, new, other = trees(tmp_path, {"f": lines()}, {"f": lines(d="win")}, {"f": "other"})
    git(code.git.directory, "replace", new, other)
    git(code.git.directory, "config", "core.splitIndex", "true")
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=0")

    assert b"\n c\n-d\n+win\n" in (patch := code.diff(old, new))
    assert code.apply(old, patch) == new
    assert not list(code.git.directory.glob("sharedindex*"))


def test_a_replay_is_noted_and_made_again_once_its_tree_is_pruned(tmp_path, monkeypatch):
    code, base = trees(tmp_path, {"f": "1"})
    win = code.with_files(base, {"g": code.files(base)["f"]})
    patch = code.diff(base, win)
    assert applied(code, base, patch) == win
    assert (contained(code, base, patch), contained(code, win, patch)) == (False, True)
    with monkeypatch.context() as without:
        without.delattr(Code, "index")
        assert (applied(code, base, patch), contained(code, base, patch)) == (win, False)

    git(code.git.directory, "prune")

    assert not code.git.resolve(f"{win}^{{tree}}")
    assert list(code.files(applied(code, base, patch))) == ["f", "g"]


def test_notes_of_replays_do_not_pile_up(tmp_path, monkeypatch):
    code, base, *wins = trees(tmp_path, *({"f": text} for text in "123"))
    for day, win in enumerate(wins):
        monkeypatch.setattr("time.time", lambda day=day: 2e9 + day * 24 * 3600)
        assert applied(code, base, code.diff(base, win)) == win

    assert len(list(code.git.directory.glob("limina-replays/**/applied-*"))) == 1


def test_an_unknown_revision_is_named(tmp_path):
    (code,) = trees(tmp_path)

    with pytest.raises(BadInput, match="`v9` is not a commit"):
        code.tree_of("v9")
