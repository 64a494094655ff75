"""What both kinds of workspace make of the same edits."""

import base64
import os
import random

import pytest

from limina.kb.errors import BadInput, Refused
from tests.repositories import git, make_repository
from tests.workspace.sites import ANSWER, SECRET, every_object, make_site

pytestmark = pytest.mark.parametrize("kind", ["managed", "own"])
MB = 1024 * 1024


def test_ignored_files_and_litter_are_no_change(tmp_path, kind):
    site = make_site(tmp_path, kind)
    litter = ["build/a/b.o", "src/run.log", "src/__pycache__/app.pyc", ".pytest_cache/v", "cache/other"]
    site.write(dict.fromkeys(litter, "x"))
    (site.path / "src/app.py").touch()
    (site.path / "empty").mkdir()

    changes = site.changes()

    assert (changes.tree, changes.patch, changes.paths, changes.invalid) == (site.champion, b"", [], None)
    site.write({"cache/wanted": "x", "src/keep.log": "x", "src/build": "a file, not a folder"})
    assert site.changes(["**"]).paths == ["cache/wanted", "src/build", "src/keep.log"]


def test_every_kind_of_file_and_name_survives_the_patch(tmp_path, kind):
    site = make_site(tmp_path, kind, {"src/was_file": "x", "src/was_folder/a": "x", "src/gone": "x"})
    site.write({"src/was_file": None, "src/was_folder/a": None, "src/gone": None})
    (site.path / "src/was_folder").rmdir()
    names = [
        "with space ",
        "café",
        os.fsdecode(b"latin\xe9"),
        'quo"te\n\ttab',
        "-dash",
        "st*r[1]",
        "was_folder",
    ]
    files = {f"src/{name}": name.encode(errors="surrogateescape") for name in names}
    files |= {"src/blob": bytes(range(256)), "src/empty": b"", "src/dos": b"a\r\nb \r\n", ":top": b"x"}
    files |= {"src/was_file/inside": b"x"}
    site.write(files)
    (site.path / "src/app.py").chmod(0o755)

    changes = site.changes(["**"])

    assert changes.invalid is None
    entries = site.code.files(changes.tree)
    assert {path: site.code.git.run("cat-file", "blob", entries[path].object) for path in files} == files
    assert entries["src/app.py"].mode == "100755"
    assert "src/gone" not in entries
    assert "src/latin\\xe9" in changes.paths


def test_line_ends_are_stored_as_gitattributes_says(tmp_path, kind):
    site = make_site(tmp_path, kind, {".gitattributes": "*.bat text eol=crlf\n", "src/a.bat": "one\r\n"})
    assert (site.path / "src/a.bat").read_bytes() == b"one\r\n"
    site.write({"src/a.bat": "one\r\n"})
    assert site.changes().patch == b""

    site.write({"src/a.bat": "one\r\ntwo\r\n"})

    assert site.content(site.changes().tree, "src/a.bat") == b"one\ntwo\n"


def writes(files):
    return lambda site: site.write(files)


def replace_with_pipe(site):
    site.write({"src/app.py": None})
    os.mkfifo(site.path / "src/app.py")


INVALID = {
    "evaluator": (writes({"score.py": "print(9)\n"}), "`score.py` is outside `editable`"),
    "deletion": (writes({"score.py": None}), "`score.py` is outside `editable`"),
    "mode": (lambda site: (site.path / "score.py").chmod(0o755), "`score.py` is outside `editable`"),
    "workflow": (writes({"src/.GitHub/workflows/a.yml": "x"}), "`src/.GitHub/workflows/a.yml` configures"),
    "attributes": (writes({"src/.gitattributes": "* -diff\n"}), "`src/.gitattributes` configures"),
    "modules": (writes({"src/.GITMODULES. ": "x"}), "`src/.GITMODULES. ` configures"),
    "hidden": (writes({"answers/key.txt": "mine"}), "`answers/key.txt` is a hidden path"),
    "link": (
        lambda site: (site.path / "src/l").symlink_to("../score.py"),
        "`src/l` is a new or changed symb",
    ),
    "pipe": (replace_with_pipe, "`src/app.py` is a pipe"),
    "nested": (lambda site: make_repository(site.path / "src/dep", {"a": "x"}), "nested git repository"),
    "bare": (
        writes({"src/b/HEAD": "ref: refs/heads/a", "src/b/config": ""}),
        "`src/b/HEAD` belongs to a nest",
    ),
    "refused": (writes({"src/GIT~1/config": "x"}), "`src/GIT~1/config` is a name that git refuses"),
    "secret": (writes({"src/app.py": f"key = '{SECRET}'"}), "`src/app.py` would put a secret"),
    "binary secret": (
        writes({"src/b": b"\0" + base64.b64encode(SECRET.encode())}),
        "`src/b` would put a secret",
    ),
    "secret name": (writes({f"src/{SECRET}": "x"}), "A file's name contains a secret"),
    "large": (writes({"src/big": bytes(MB + 1)}), "`src/big` is too large"),
    "deep": (writes({"src/" + "d/" * 45 + "f": "x"}), "is over 40 levels deep"),
    "many": (writes({f"src/many/{n}": "" for n in range(1001)}), "more than 1,000 files"),
    "patch": (
        writes({f"src/{n}": random.Random(n).randbytes(MB) for n in range(4)}),
        "The patch is over 4 MB",
    ),
    "odd name": (writes({"a`\n@b": "x"}), "`a\\x60\\n@b` is outside"),
}


@pytest.mark.parametrize("case", INVALID)
def test_an_invalid_change_is_named_and_leaks_nothing(tmp_path, kind, case):
    act, reason = INVALID[case]
    site = make_site(tmp_path, kind, hidden=["answers/**"])
    act(site)

    changes = site.changes()

    assert reason in changes.invalid
    assert SECRET not in repr(changes)
    assert ANSWER not in repr(changes)
    assert SECRET.encode() not in every_object(site.code.git.directory)
    assert site.content(changes.tree, "answers/key.txt") == ANSWER.encode()
    if site.workspace.managed:
        site.workspace.reset(site.champion)
        assert site.changes().paths == []


def test_the_rest_of_an_invalid_change_is_recorded(tmp_path, kind):
    site = make_site(tmp_path, kind)
    site.write({"src/app.py": "speed = 2\n", "src/key": SECRET, "score.py": "print(9)\n"})

    changes = site.changes()

    assert changes.paths == ["score.py", "src/app.py", "src/key"]
    assert site.code.changed_paths(site.champion, changes.tree) == ["score.py", "src/app.py"]


def test_a_file_committed_with_a_key_can_be_edited_away_from_it(tmp_path, kind):
    text = f"key = '{SECRET}'\n" + "pass\n" * 9
    site = make_site(tmp_path, kind, {"src/fixture.py": text})

    site.write({"src/fixture.py": text + "more = 1\n"})
    assert site.changes().invalid is None

    site.write({"src/fixture.py": None})
    assert "would put a secret" in site.changes().invalid


def test_knob_files_keep_their_bytes_and_follow_no_link(tmp_path, kind):
    site = make_site(tmp_path, kind, {"src/k.toml": b"k = 1 # \xe9\r\n"})
    site.workspace.write("src/k.toml", site.workspace.read("src/k.toml").replace("1", "2"))
    assert (site.path / "src/k.toml").read_bytes() == b"k = 2 # \xe9\r\n"

    (outside := tmp_path / "outside").write_text("private")
    (site.path / "link").symlink_to(outside)
    (site.path / "up").symlink_to(tmp_path)
    os.mkfifo(site.path / "pipe")
    for path in ("link", "up/outside", "pipe", "absent", "src", "../outside", str(outside)):
        with pytest.raises((Refused, BadInput), match=path):
            site.workspace.read(path)
        with pytest.raises((Refused, BadInput), match=path):
            site.workspace.write(path, "changed")
    os.link(outside, site.path / "hard")
    site.workspace.write("hard", "changed")
    assert outside.read_text() == "private"


def test_a_nested_repository_runs_nothing(tmp_path, kind):
    site = make_site(tmp_path, kind)
    nested = make_repository(site.path / "src/dep", {"a": "x"})
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    for repository in [nested, site.path] if site.workspace.managed else [nested]:
        git(repository, "config", "core.fsmonitor", program)
        (hooks := repository / ".git/hooks").mkdir(exist_ok=True)
        for hook in ("post-index-change", "post-checkout", "reference-transaction"):
            (hooks / hook).symlink_to(program)

    assert "nested git repository" in site.changes().invalid
    site.workspace.reset(site.champion)

    assert not (tmp_path / "ran").exists()
    git(site.path if site.workspace.managed else nested, "status")
    assert (tmp_path / "ran").exists()
