import os

import pytest

from limina.action.referee import Observer
from limina.action.referee.checkouts import Source
from limina.action.referee.mirror import Mirror, stamps
from limina.action.sandbox.protocol import Room
from limina.action.sandbox.unconfined import Unconfined
from limina.core.code import Code
from limina.core.git import Git
from limina.kb.planning import evaluator_of
from tests.referee.bench import Bench, Recorder
from tests.repositories import commit, git, make_repository, write


def test_nothing_that_a_run_writes_reaches_the_next(make_bench):
    places = "memo ~/memo /tmp/memo"
    bench = make_bench(measure=f"echo x | tee -a {places}; echo score: $(cat {places} | wc -l)")
    assert [bench.value({"src/value": "11"}) for _ in range(2)] == [3, 3]


def test_without_outputs_measure_sees_what_run_wrote_and_the_next_run_does_not(make_bench):
    run = "test ! -e answers/key; echo x >> memo; echo x >> ~/memo"
    measure = 'echo "score: $(cat memo ~/memo answers/key src/value | wc -l)"'
    bench = make_bench({"answers/key": "x\n"}, run=run, measure=measure, hidden="answers")
    assert [bench.value({"src/value": "x\n" * lines}) for lines in (1, 1, 2)] == [4, 4, 5]


def test_what_a_candidates_setup_did_reaches_no_other_arm(make_bench):
    files = {"src/build.sh": "echo x >> ~/builds", "score.sh": "echo score: $(cat ~/builds | wc -l)"}
    bench = make_bench(files, setup="sh src/build.sh")
    assert bench.value({"src/build.sh": "seq 50 >> ~/builds"}) == 51
    assert bench.value({"src/value": "11"}) == 2
    bench.experiment({"src/value": "12"})
    assert {pair.champion.metrics["score"] for pair in bench.record.pairs} == {2}


def test_disk_use_does_not_grow_with_the_number_of_candidates(make_bench):
    bench = make_bench(setup="true")
    assert [bench.value({"src/value": str(number)}) for number in range(4)] == [0, 1, 2, 3]
    assert len(list(bench.scratch.glob("*/arms/*/checkout"))) == 2


def test_bytecode_never_stands_in_for_a_change_of_the_same_size(make_bench):
    measure = "python -c 'import src.lib; print(src.lib.VALUE)'"
    bench = make_bench({"src/lib.py": "VALUE = 1"}, setup="python -c 'import src.lib'", measure=measure)
    assert [bench.value({"src/lib.py": f"VALUE = {number}"}) for number in (2, 3, 1)] == [2, 3, 1]


def test_a_build_is_incremental_and_never_stale(make_bench):
    files = {
        "Makefile": "all: slow $(patsubst src/%.c,%.o,$(wildcard src/*.c))\n\tcc *.o -o main\n"
        "slow:\n\techo $$RANDOM > slow; echo built slow\n%.o: src/%.c\n\tcc -c $<\n",
        "src/main.c": '#include <stdio.h>\n#include "n.h"\n__attribute__((weak)) int more;\n'
        'int main(void) { printf("score: %d\\n", N + more); }\n',
        "src/more.c": "int more = 10;\n",
        "src/n.h": "#define N 1\n",
    }
    bench = make_bench(files, setup="make", measure="./main")
    assert bench.value({"src/more.c": "int more = 20;\n"}) == 21
    assert "built slow" not in bench.logs["candidate-setup.log"]
    assert bench.value({"src/n.h": "#define N 2\n"}) == 12
    assert bench.value({"src/more.c": None}) == 1


def test_links_modes_and_the_version_tag_are_there(make_bench):
    bench = make_bench(measure="./link; git describe --tags | grep -qx v3.1; git ls-files | grep -qx link")
    write(bench.repository, {"src/tool": "#!/bin/sh\necho score: 1\n"})
    (bench.repository / "src/tool").chmod(0o755)
    (bench.repository / "link").symlink_to("src/tool")
    git(bench.repository, "tag", "v3.1")
    bench.base = bench.code.tree_of(commit(bench.repository, {}))
    assert bench.value({"src/tool": "#!/bin/sh\necho score: 2\n"}) == 2


def test_the_workspace_gets_its_own_copy_of_what_setup_makes(make_bench):
    setup = "echo x >> ~/tool; cp src/value built"
    bench = make_bench(setup=setup, measure="echo score: $(wc -l < ~/tool)")
    room = Room(bench.folder / "workspace", bench.folder / "home")
    write(room.checkout, {"src/value": "12"})
    bench.referee.prepare_home(evaluator_of(bench.settings), bench.base, room, Observer())
    assert ((room.checkout / "built").read_text(), (room.home / "tool").read_text()) == ("12", "x\nx\n")
    (room.home / "tool").write_text("x\n" * 99)
    assert bench.value({"src/value": "11"}) == 2


def test_a_kept_set_up_is_taken_up_only_as_it_was_left(make_bench):
    bench = make_bench({"answers/key": "1"}, setup="echo x >> ~/tool", hidden="answers")
    kept = bench.folder / "kept"

    def set_ups(*, close=True, **options):
        bench.referee, observer = bench.new_referee(kept, **options), Recorder()
        assert bench.experiment({"src/value": "9"}, observer=observer).verdict == "NO_GAIN"
        if close:
            bench.referee.close()
        return sorted(line.split()[-1] for line in observer.lines if "`setup`" in line)

    everything = ["base", "candidate", "champion"]
    assert (set_ups(), set_ups()) == (everything, [])
    write(kept, {"arms/arm-1/checkout/src/value": "99"})
    assert set_ups() == ["candidate"]
    write(kept, {"arms/arm-2/checkout/src/value": "0"})
    assert set_ups() == ["champion"]
    write(kept, {"arms/base/home/tool": "spoilt"})
    assert set_ups() == everything
    assert set_ups(token="another") == everything

    assert set_ups(token="another", close=False) == []
    busy = bench.referee
    assert set_ups(token="another") == everything
    assert not (kept / "inventory.json").exists()  # So if `busy` were killed, nothing would be trusted.
    busy.close()
    assert set_ups(token="another") == []


@pytest.fixture(params=[True, False], ids=["layers", "copies"])
def with_or_without_layers(request, sandbox, monkeypatch):
    monkeypatch.setattr(sandbox, "has_layers", request.param)


@pytest.mark.usefixtures("with_or_without_layers")
def test_an_arm_has_its_trees_files_and_no_others(make_bench):
    files = {
        "src/a/b/gone": "",
        "src/folder/in": "",
        "src/file": "",
        "src/half/gone": "",
        "src/half/kept": "",
    }
    files |= {"src/a/.gitattributes": "* text", ".gitattributes": "*.txt eol=crlf"}
    bench = make_bench(
        files, measure="find src | sort | xargs; wc -c src/*.txt | sed 's/^/METRIC score=/;s/ src.*//'"
    )
    write(bench.repository, dict.fromkeys(["src/folder/in", "src/file"]))
    (bench.repository / "src/folder").rmdir()
    git(bench.repository, "rm", "-rq", "src/a", "src/half/gone")
    edits = {"src/folder": "", "src/file/in": "", "src/new.txt": "a\n"}

    assert bench.value(edits) == len("a\r\n")
    listed = "src src/file src/file/in src/folder src/half src/half/kept src/new.txt src/value"
    assert bench.logs["candidate-measure.log"].splitlines()[0] == listed


@pytest.mark.usefixtures("with_or_without_layers")
def test_what_run_rewrites_under_the_scorers_feet_is_noticed(make_bench):
    files = {"data/key": "1", "src/run.sh": "true"}
    bench = make_bench(files, run="sh src/run.sh", deterministic=True)
    for script, path in [
        ("cp -p data/key /tmp; printf 2 > data/key; touch -r /tmp/key data/key", "data/key"),
        ("rm data/key", "data/key"),
        ("rm -r data", "data/key"),
        ("rm -r data; mkdir data", "data/key"),
        ("mkdir json; touch json/__init__.py", "json/__init__.py"),
    ]:
        assert f"wrote `{path}`" in bench.experiment({"src/run.sh": script, "src/value": "11"}).reason
    harmless = "true <> data/key; mkdir build; touch build/json.py data/new"
    assert bench.experiment({"src/run.sh": harmless, "src/value": "11"}).verdict == "WIN"


def test_writing_in_a_submodules_folder_rewrites_none_of_the_trees_files(make_bench):
    bench = make_bench({"src/run.sh": "true"}, run="sh src/run.sh", deterministic=True)
    make_repository(bench.repository / "vendor", {"a": "x"})
    bench.base = bench.code.tree_of(commit(bench.repository, {}))
    assert bench.experiment({"src/run.sh": "touch vendor/cache", "src/value": "11"}).verdict == "WIN"


def test_a_kept_arm_is_repaired_for_the_next_candidate_and_not_copied_again(make_bench):
    bench = make_bench(
        {"src/build.sh": ""}, setup="sh src/build.sh", measure="ls . ~ src | grep -c left || true"
    )
    kept, inodes = bench.folder / "kept", set()
    for edits, left in [({"src/build.sh": "touch left ~/left", "src/left": ""}, 3), ({"src/value": "9"}, 0)]:
        bench.referee = bench.new_referee(kept)
        assert bench.value(edits) == left
        bench.referee.close()
        inodes.add(stamps(kept / "arms/arm-1")["checkout/score.sh"])
    assert len(inodes) == 1


def test_a_repository_may_lie_at_any_path(tmp_path):
    code = Code(Git(make_repository(tmp_path / 'a:b "c" \\é', {"file": "1"}) / ".git"))
    Source(code, code.tree_of("main"), []).check_out(tmp_path / "checkout")
    assert git(tmp_path / "checkout", "show", "HEAD:file") == "1"


def test_without_a_sandbox_an_install_points_at_its_own_arm(tmp_path):
    settings = {"setup": "test -e ~/where || pwd > ~/where", "measure": 'cat "$(cat ~/where)/src/value"'}
    with Unconfined(tmp_path / "sandbox") as sandbox:
        assert Bench(tmp_path, sandbox, {}, **settings).value({"src/value": "11"}) == 11


def contents(root):
    def content(path):
        return path.readlink() if path.is_symlink() else path.is_dir() or path.read_text()

    return {name: (stamp[0], content(root / name)) for name, stamp in stamps(root).items()}


def rewrite_keeping_its_time(root):
    before = (root / "a/one").stat()
    (root / "a/one").write_text("9")
    os.utime(root / "a/one", ns=(before.st_atime_ns, before.st_mtime_ns))


def swap_folders(root):
    for old, new in (("a", "c"), ("b", "a"), ("c", "b")):
        (root / old).rename(root / new)


def link_out(root):
    (root / "b").rename(root / "moved")
    (root / "b").symlink_to(root.parent / "source/a")


@pytest.mark.parametrize(
    "spoil",
    [
        rewrite_keeping_its_time,
        swap_folders,
        link_out,
        lambda root: (root / "b/deep/two").unlink(),
        lambda root: (root / "b/deep").chmod(0),
        lambda root: write(root, {"a/new/file": "3"}),
        lambda root: os.mkfifo(root / "pipe"),
    ],
)
def test_a_mirror_undoes_what_was_done_to_it_and_copies_nothing_else(tmp_path, spoil):
    source, mirror = tmp_path / "source", Mirror(tmp_path / "mirror")
    write(source, {"a/one": "1", "b/deep/two": "2", "untouched": "0"})
    original = contents(source)
    mirror.reflect(source, stamps(source))
    untouched = stamps(mirror.root)["untouched"]
    spoil(mirror.root)
    mirror.reflect(source, stamps(source))
    assert contents(mirror.root) == contents(source) == original
    assert stamps(mirror.root)["untouched"] == untouched
