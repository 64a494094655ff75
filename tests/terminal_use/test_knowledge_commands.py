"""The same knowledge commands on a local repository and on GitHub."""

import subprocess

import pytest

from limina.kb.library import library_of
from tests import tiny
from tests.github.installed import install, kb_of, sync
from tests.github.test_command_line import clone
from tests.kb.handwritten import OLDER
from tests.repositories import make_repository, write
from tests.terminal import LIMINA


@pytest.mark.parametrize("place", ["local", "github"])
def test_an_imported_kb_is_tagged_commented_searched_and_given_sources(terminal, github, place):
    if place == "github":
        clone(terminal, repo := install(github))
    else:
        make_repository(terminal.directory, tiny.FILES)
    write(terminal.folder, {f"old/{path}": text for path, text in OLDER.items()} | {"my notes.txt": "Hello"})

    assert terminal.json("kb", "import", terminal.folder / "old") == {"mission": 1, "status": "CREATED"}
    assert terminal.json("tag", 1, "h1", "Keep", "old")["tags"] == ["keep", "old"]
    terminal.run("comment", 1, "--on", "H001", "Still true?")
    terminal.run("view", "save", 1, "kept", "cache", "--kind", "hypothesis", "--tag", "keep")
    terminal.run("source", "add", 1, "https://example.org/a_(b).", "--about", "as\nbackground")
    terminal.run("source", "add", 1, terminal.folder / "my notes.txt")
    assert "credential" in terminal.run("source", "add", 1, "https://me:pw@example.org", code=2).stderr

    assert [note["id"] for note in terminal.json("view", "show", 1, "kept")] == ["H001"]
    sources = {each["name"]: each["address"] for each in terminal.json("source", "list", 1)}
    assert sources == {
        "example.org": "https://example.org/a_(b).",
        "my-notes.txt": "library/uploads/my-notes.txt",
    }
    terminal.env["XDG_CACHE_HOME"] = str(terminal.folder / "cold")
    note = terminal.json("review", 1, "--artifact", "H001")
    assert (len(note["revisions"]), note["comments"][0]["text"]) == (2, "Still true?")
    assert terminal.json("analytics")["total"]["experiments"] == 0
    terminal.assert_valid()

    if place == "github":
        (issue,) = repo.issues
        assert not any("pw@" in comment.body for comment in issue.comments)
        issue.comment("/limina view kept\n/limina tag H001 -old\n/limina source remove example.org")
        sync(repo)
        assert any("- H001 A cache helps" in comment.body for comment in issue.comments)
        assert list(library_of(kb_of(repo)).sources) == ["my-notes.txt"]


@pytest.mark.needs("bwrap")
def test_a_local_mission_moves_to_github_with_its_verdicts(terminal, github):
    clone(terminal, repo := install(github))
    write(terminal.directory, {"MISSION.md": tiny.mission_text()})
    repo.open_issue("Something else", "")
    terminal.run("--local", "mission", "create", "MISSION.md", "--engine", "external")
    terminal.run("--local", "start", 1)
    terminal.tool("hypothesize", **tiny.IDEA)
    write(terminal.directory, {"value.toml": "value = 11\n"})
    terminal.tool("experiment", hypothesis="H001", title="Eleven")

    assert "pause 1" in terminal.run("mission", "move", 1, "--engine", "codex", code=1).stderr
    terminal.run("--local", "pause", 1)
    assert terminal.json("mission", "move", 1, "--engine", "codex") == {"mission": 2, "status": "PAUSED"}

    status = terminal.json("resume", 2) | terminal.json("status", 2)
    assert (status["status"], status["engine"], status["baseline"], status["best"]) == (
        "RUNNING",
        "codex",
        10,
        11,
    )
    assert terminal.json("analytics", 2)["total"]["wins"] == 1
    assert terminal.kb().state.status == "ARCHIVED"
    terminal.assert_valid(2)


def test_watch_replays_and_outlasts_a_lost_connection(terminal, github):
    clone(terminal, install(github))
    write(terminal.directory, {"MISSION.md": tiny.mission_text()})
    terminal.run("mission", "create", "MISSION.md")
    terminal.run("start", 1)
    watch = terminal.spawn("watch", 1, "--since", 1)
    assert watch.stdout.readline().split()[0] == "2"

    github.traffic.fail("*", status=503, times=10**6)
    assert "connection is lost" in watch.stderr.readline()
    github.traffic.heal()
    terminal.run("stop", 1)

    assert watch.wait(60) == 0 and "Stopped by alice" in watch.stdout.read()


def test_a_mission_from_a_few_words_and_a_template(terminal):
    make_repository(terminal.directory, tiny.FILES)
    words = ("--name", "Quick", "--objective", "Parse faster.", "--success", "Twice.", "--context", "Logs.")
    terminal.run("mission", "create", "--template", "speed", *words)

    shown = terminal.json("mission", "show", 1)
    assert (shown["title"], shown["sections"]["Success Criteria"]) == ("Quick", "Twice.")
    assert "Profile first" in shown["sections"]["Constraints"]
    assert "needs an objective" in terminal.run("mission", "create", code=2).stderr


def test_bash_completes_commands(terminal):
    script = f"""PATH=$(dirname {LIMINA}):$PATH; eval "$(limina completion bash)"
    COMP_WORDS=(limina mission cr); COMP_CWORD=2; _limina_completion limina; echo $COMPREPLY"""
    done = subprocess.run(["bash", "-c", script], env=terminal.env, capture_output=True, text=True)
    assert done.stdout == "create\n", done.stderr
