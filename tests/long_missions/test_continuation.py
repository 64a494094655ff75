import os
import subprocess
from datetime import UTC, datetime

import pytest

from limina.action.continuation import keeper, shelf
from limina.action.continuation.keeper import Keeper, Saved
from limina.action.continuation.sealing import Unusable, state_secrets
from limina.action.engines.protocol import Transcript
from limina.action.scribe import Scribe
from limina.action.supervisor.watch import Ending
from limina.core.git import Git
from limina.core.lease import take_lease
from limina.core.operations.runs import TakeLease
from limina.core.store.command import LeaseLost
from limina.kb.notes import Run
from tests import tiny
from tests.long_missions.machine import ASK, Machine, trial
from tests.repositories import git
from tests.scripted_model import Fail, Say, ScriptedModel, Shell, Stall
from tests.terminal import ENGINES

REF = "refs/limina/1/state"
SECRET = "canary-7f3a9c2e51d84b60"
LATER = datetime(2100, 1, 1, tzinfo=UTC)
SAVED = Saved("codex", 3, "a-tree", b"a patch", Transcript("one", "one.jsonl", b'{"said": "hello"}\n'))
sandboxed = pytest.mark.needs("bwrap")


@sandboxed
@pytest.mark.parametrize("engine", ENGINES)
def test_a_conversation_and_its_edits_move_to_another_machine_and_nobody_can_read_them(tmp_path, engine):
    first = Machine(tmp_path / "first", TOKEN=SECRET).start(engine, secrets="[TOKEN]")
    work = [Shell(f"{tiny.set_value(73519)}; echo musing-$((6 * 7)) $TOKEN"), Stall(600)]
    with ScriptedModel(work) as model, first.running(model) as run:
        model.wait_for(f"musing-42 {SECRET}")
    assert run.result() == Ending.INTERRUPTED

    git(tmp_path, "clone", "--quiet", first.directory, "second/repo")
    git(tmp_path / "second/repo", "fetch", "--quiet", "origin", f"{REF}:{REF}")
    second = Machine(tmp_path / "second", TOKEN=SECRET)
    with ScriptedModel([Shell("git diff"), ASK]) as model:
        second.run(model)

    assert "musing-42 [redacted]" in model.requests[0].text and SECRET not in model.requests[0].text
    assert "-value = 10\n+value = 73519" in model.requests[1].result
    runs = second.kb.all(Run)
    assert [run.conversation for run in runs] == ["fresh", "resumed"]
    assert runs[1].model == model.requests[0].body["model"] and runs[1].usage.usd > 0
    assert git(second.directory, "rev-list", "--count", REF) == "1"
    repository = Git(second.directory / ".git")
    on_any_ref = repository.run("rev-list", "--all", "--objects", "--no-object-names")
    everything = repository.run("cat-file", "--batch", stdin=on_any_ref)
    assert b"Raise the score" in everything
    assert not [text for text in (b"musing", b"value = 73519", SECRET.encode()) if text in everything]


@sandboxed
def test_a_damaged_state_falls_back_to_the_brief_and_stacked_edits_come_from_the_record(machine):
    machine.start()
    steps = trial(1, 12)[:3]
    steps[2].arguments["quick"] = True
    with ScriptedModel([Shell("echo musing-$((6 * 7))"), *steps, ASK]) as model:
        machine.run(model)
        git(machine.directory, "update-ref", REF, "HEAD")
        machine.steer("Carry on.")
        model.requests.clear()
        model.play([Shell("cat value.toml"), ASK])
        machine.run(model)

    assert "musing-42" not in model.requests[0].text and "E001 RECORDED" in model.requests[0].text
    assert model.requests[1].result.strip() == "value = 12"
    assert machine.events("warning")[-1] == (
        "The saved conversation is cut short or damaged, so a fresh conversation starts from the brief."
    )


@sandboxed
@pytest.mark.parametrize("engine", ENGINES)
def test_after_an_overflow_a_fresh_conversation_goes_on_in_the_same_run(machine, engine):
    def researcher(request):
        if "musing-42" in request.text:
            return Fail(kind="overflow")
        if "git status" not in request.prompt:
            return Shell(f"{tiny.set_value(11)}; echo musing-$((6 * 7))")
        return Say("Asked.") if request.results else ASK

    machine.start(engine).steer("Never change the public API.")
    with ScriptedModel(researcher) as model:
        machine.run(model)

    assert machine.kb.active.blocker == "What next?" and len(machine.kb.all(Run)) == 1
    assert "Never change the public API." in model.requests[-1].text
    assert "outgrew the model's context" in machine.events("warning")[-1]


@pytest.fixture
def keep(machine, tmp_path):
    scribe = Scribe(machine.start().project.store(1), print, take_lease(machine.project, 1, LATER))
    return lambda *keys: Keeper(scribe, list(keys), tmp_path)


def replace_file(machine, change):
    repository = Git(machine.directory / ".git")
    content = change(repository.run("show", f"{REF}:state.enc"))
    blob = repository.text("hash-object", "-w", "--stdin", stdin=content)
    tree = repository.text("mktree", stdin=f"100644 blob {blob}\tstate.enc\n".encode())
    repository.run("update-ref", REF, repository.text("commit-tree", tree, "-m", "Damage"))


@pytest.mark.parametrize(
    ("change", "key", "problem"),
    [
        (lambda sealed: sealed[:-1], "a key", "cut short or damaged"),
        (lambda sealed: sealed[:40], "a key", "cut short or damaged"),
        (lambda sealed: b"", "a key", "cut short or damaged"),
        (lambda sealed: sealed[:-20] + bytes([sealed[-20] ^ 1]) + sealed[-19:], "a key", "damaged"),
        (lambda sealed: sealed + bytes(shelf.MAX_SEALED_BYTES), "a key", "larger than 32 MiB"),
        (lambda sealed: sealed, "another key", "cannot be decrypted"),
    ],
)
def test_a_state_that_cannot_be_used_says_why(machine, keep, change, key, problem):
    keep("a key").save(lambda: SAVED)
    replace_file(machine, change)

    with pytest.raises(Unusable, match=problem):
        keep(key).load()


def test_any_one_key_opens_the_state_and_old_states_leave_nothing_behind(machine, keep):
    saving = keep("the credential", "the key file")
    with pytest.raises(Unusable, match="is missing"):
        saving.load()
    for patch in (b"first", b"second"):
        saving.save(lambda patch=patch: Saved("codex", 1, "a-tree", patch, None))
    saving.save(lambda: SAVED)

    assert keep("a renewed credential", "the key file").load() == SAVED
    check = subprocess.run(["git", "fsck", "--unreachable"], cwd=machine.directory, capture_output=True)
    assert (check.returncode, check.stdout) == (0, b"")


def test_an_oversized_transcript_is_dropped_and_the_edits_are_kept(keep, monkeypatch):
    monkeypatch.setattr(keeper, "MAX_SEALED_BYTES", 10_000)
    keep("a key").save(lambda: Saved("codex", 1, "t", b"a patch", Transcript("1", "1", os.urandom(20_000))))

    assert keep("a key").load() == Saved("codex", 1, "t", b"a patch", None)


def test_a_run_that_lost_its_lease_saves_nothing(machine, keep):
    stale = keep("a key")
    machine.do(TakeLease(machine.project.holder(), LATER, dead_epoch=1))

    with pytest.raises(LeaseLost):
        stale.save(lambda: SAVED)
    assert git(machine.directory, "for-each-ref", "refs/limina") == ""


def test_a_placeholder_is_no_key_and_a_chosen_key_is_the_only_one(machine):
    assert state_secrets({}, ["none"], local=False) == []
    assert state_secrets({"LIMINA_STATE_KEY": "chosen"}, [SECRET], local=True) == ["chosen"]
    credential, from_file = state_secrets(machine.environ, [SECRET], local=True)
    assert credential == SECRET and state_secrets(machine.environ, [], local=True) == [from_file]
