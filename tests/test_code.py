import pytest

from limina.core.code import Code, PatchConflict
from limina.core.git import Git
from limina.kb.errors import BadInput
from tests.repositories import commit, git, make_repository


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


def test_an_unknown_revision_is_named(tmp_path):
    (code,) = trees(tmp_path)

    with pytest.raises(BadInput, match="`v9` is not a commit"):
        code.tree_of("v9")
