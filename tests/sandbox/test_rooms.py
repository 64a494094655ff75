from dataclasses import replace

import pytest

from limina.action.sandbox.bubblewrap import MOST_MOUNTS
from limina.action.sandbox.collect import MOST_BYTES, MOST_DEPTH, MOST_FILES
from limina.kb.errors import BadInput
from tests.sandbox.helpers import listing, printed, run, write

both_ways = pytest.mark.parametrize("throwaway", [False, True])


def test_a_throwaway_run_sees_the_room_and_leaves_no_trace(sandbox, room):
    printed(sandbox, room, "mkdir src; echo code > src/a; echo cache > ~/kept; touch $TMPDIR/old")
    before = listing(room.checkout.parent)
    script = """
        cat src/a ~/kept; test ! -e $TMPDIR/old; test ! -e $TMPDIR/new
        echo x > ~/kept; rm -r src; mkdir src; touch new ~/new $TMPDIR/new
    """
    assert [printed(sandbox, room, script, throwaway=True) for _ in range(2)] == ["code\ncache"] * 2
    assert listing(room.checkout.parent) == before


def test_a_throwaway_run_is_an_overlay_and_its_layer_is_removed(confined, room):
    script = "mkdir -p locked/in $TMPDIR/locked/in; chmod 0 locked $TMPDIR/locked; stat -fc %T . ~"
    before = listing(confined._folder)
    assert printed(confined, room, script, throwaway=True).split() == ["overlayfs"] * 2
    assert listing(confined._folder) == before


def test_without_overlays_a_throwaway_run_gets_a_copy(confined, room, monkeypatch):
    monkeypatch.setattr(confined, "has_layers", False)
    write(room.checkout, {"a": "old"})
    assert printed(confined, room, "cat a; echo new > a", throwaway=True) == "old"
    assert (room.checkout / "a").read_text() == "old"


@both_ways
def test_extra_files_appear_and_then_are_gone(sandbox, room, tmp_path, throwaway):
    write(tmp_path, {"hidden/answers": "42", "labels": "cat"})
    write(room.checkout, {"labels": "the checkout's own"})
    room = replace(room, extra={"eval/deep/data": tmp_path / "hidden", "labels": tmp_path / "labels"})
    script = "cat eval/deep/data/answers labels; echo forged > labels || true; rm eval/deep/data/* || true"
    assert printed(sandbox, room, script, throwaway=throwaway) == "42cat"
    assert listing(room.checkout) == ["labels"]
    assert (room.checkout / "labels").read_text() == "the checkout's own"
    assert (tmp_path / "labels").read_text() + (tmp_path / "hidden/answers").read_text() == "cat42"


def test_very_many_extra_files_appear_too(confined, room, tmp_path):
    write(tmp_path, {"one": "1\n"})
    room = replace(room, extra={f"out/{number}": tmp_path / "one" for number in range(MOST_MOUNTS + 1)})
    assert printed(confined, room, "cat out/* | wc -l", throwaway=True) == str(MOST_MOUNTS + 1)
    assert listing(room.checkout) == []


@both_ways
def test_extra_files_follow_no_link_in_the_checkout(sandbox, room, tmp_path, throwaway):
    write(tmp_path, {"answers": "42", "elsewhere/key": "mine"})
    (room.checkout / "eval").symlink_to(tmp_path / "elsewhere")
    room = replace(room, extra={"eval/key": tmp_path / "answers", "b/key": tmp_path / "answers"})
    script = f"cat eval/key; mv b moved; ln -s {tmp_path}/elsewhere b"
    assert printed(sandbox, room, script, throwaway=throwaway) == "42"
    assert (tmp_path / "elsewhere/key").read_text() == "mine"
    assert (room.checkout / "eval").is_symlink()


def test_extra_files_stay_inside_the_checkout(sandbox, room, tmp_path):
    with pytest.raises(BadInput, match="not a path inside"):
        run(sandbox, replace(room, extra={"../out": tmp_path}), "true")


@both_ways
def test_only_regular_files_that_match_are_collected(sandbox, room, tmp_path, throwaway):
    write(tmp_path, {"private/key.json": "canary"})
    write(room.checkout, {"out/built": "by setup", "out/stale": ""})
    script = f"""
        mkdir out/deep; echo 1 > out/deep/.a; echo 2 > b.json; echo 3 > other; rm out/stale; mkfifo out/pipe
        ln -s {tmp_path}/private/key.json link.json; ln -s {tmp_path}/private out/folder
        ln -s {tmp_path}/private linked
    """
    room = replace(room, extra={"out/hidden.json": tmp_path / "private/key.json"})
    patterns = ["out", "*.json", "linked/key.json"]
    printed(sandbox, room, script, throwaway=throwaway, collect=patterns, collect_to=tmp_path / "got")
    assert listing(tmp_path / "got") == ["b.json", "out", "out/built", "out/deep", "out/deep/.a"]
    assert (tmp_path / "got/b.json").read_text() == "2\n"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (f"truncate -s {MOST_BYTES + 1} out", "over the limit"),
        (f"mkdir out; cd out; seq 0 {MOST_FILES} | xargs touch", "over the limit"),
        (f"mkdir -p out{'/d' * MOST_DEPTH}", "nested more than"),
    ],
    ids=["size", "count", "depth"],
)
def test_outputs_beyond_a_limit_fail_the_run(confined, room, tmp_path, script, reason):
    outcome = run(confined, room, script, throwaway=True, collect=["out"], collect_to=tmp_path / "got")
    assert outcome.exit_code == 1
    assert reason in outcome.stderr
    assert not (tmp_path / "got").exists()
