from itertools import product

import pytest

from limina.action.brief import brief, instructions
from limina.action.external import use_tool
from limina.action.options import RunOptions
from limina.core import search
from limina.core.operations.guidance import Acknowledge, Steer
from limina.core.operations.research import Hypothesize, WriteNote
from limina.core.store.command import Command
from limina.core.store.objects import write_commit
from limina.core.store.transaction import Transaction
from limina.kb.errors import Refused
from limina.kb.note_files import parse_note
from limina.kb.notes import (
    ChallengeReview,
    Experiment,
    GuidanceKind,
    Hypothesis,
    Lesson,
    Literature,
    note_id,
)

VERBS = ["Cache", "Batch", "Prefetch", "Compress", "Shard", "Vectorise", "Prune", "Reorder", "Inline", "Pool"]
PARTS = [
    f"{a} {b}"
    for a in ("query", "token", "index", "filter", "row")
    for b in ("plans", "lists", "maps", "keys")
]
LOADS = [
    f"{a} {b}" for a in ("cold", "long", "rare", "small") for b in ("starts", "terms", "tenants", "scans")
]
RULE = "Never change the public API."


def tool(machine, name, /, **arguments):
    return use_tool(machine.project, 1, RunOptions(machine.environ), name, arguments, None)


def write_notes(kb):
    """10,000 of them. The seventh hypothesis, to prune query plans for cold starts, is a dead end."""
    today, padding = kb.now.date(), "größer " * 25
    claims = [f"{verb} {part} for {load}" for load, part, verb in product(LOADS, PARTS, VERBS)]
    for number, claim in enumerate(claims, 1):
        status = ("REJECTED", "CONFIRMED", "TESTING")[(number - 1) % 3]
        said = {"Statement": f"{claim}, to lower the latency.", "Links": f"[[{note_id(Experiment, number)}]]"}
        tested = {"hypothesis": note_id(Hypothesis, number), "verdict": "NO_GAIN", "reason": padding}
        put(kb, Hypothesis(title=claim, status=status, created=today, sections=said))
        put(kb, Experiment(title=padding, status="COMPLETED", created=today, **tested))
        put(kb, Lesson(title=padding))
    for _ in range(200):
        put(kb, Literature(title=padding, source_type="PAPER", relevance="LOW", date_reviewed=today))
        people = {"target": "it", "target_id": "E001", "requested_by": "a", "reviewer": "b"}
        put(kb, ChallengeReview(created=today, sections={"Critical Issues": padding * 9}, **people))
    kb.set_active(objective=padding * 5, next_step=padding * 5, blocker=padding * 5)


def put(kb, note):
    number = kb.state.counts[note.prefix] = kb.state.counts.get(note.prefix, 0) + 1
    note.id = note_id(type(note), number)
    kb.write(f"{note.folder}/{note.id}-note.md", note.render())


def fill(machine):
    """Past the evidence rules: checking 10,000 notes is not what is tested here."""
    store = machine.project.store(1)
    kb, tip = Transaction(machine.kb.files, "alice", store.clock()), store.snapshot().commit
    write_notes(kb)
    kb.close()
    files = {f"kb/{path}": data for path, data in kb.draft.changes.items()}
    store.branch.swap(tip, write_commit(store.branch.git, tip, files, "Fill", 0))


def say(machine, texts):
    commands = [Command(Steer(text), "alice") for text in texts]
    names = tuple(outcome.result()["id"] for outcome in machine.project.store(1).execute_all(commands))
    machine.do(Acknowledge(names))


def test_among_10000_notes_the_brief_stays_small_and_an_early_dead_end_is_recognised(machine):
    machine.start("external")
    chatter = [f"Message {n}: don't overlook the profile. {'Ünd so on. ' * 30}" for n in range(100)]
    say(machine, [*chatter[:20], f"{'Some background. ' * 60}{RULE} Thanks.", *chatter[20:], "Try a trie."])
    fill(machine)

    text = brief(machine.kb, machine.kb.state.updated)
    result = tool(
        machine,
        "hypothesize",
        title="Pruning the plan of each query helps a cold start",
        statement="When starting cold, we waste time on plans that could be pruned.",
        refuted_if="it is no faster.",
    )

    size = len(text[text.index("## Where it stands") :].encode())
    print(f"notes: {sum(machine.kb.state.counts.values())}, brief: {size} bytes, {result['similar'][0]}")
    assert size < 8000 and RULE in text and "Try a trie." in text and "## Dead ends" in text
    dead_end = result["similar"][0]
    assert (dead_end["id"], dead_end["status"]) == ("H007", "REJECTED") and "E007 NO_GAIN" in dead_end[
        "ended"
    ]
    assert any(RULE in line for line in result["standing_guidance"])


@pytest.mark.parametrize("hidden", [None, "answers.txt"])
def test_other_missions_are_searched_and_read_unless_this_one_has_hidden_files(machine, hidden):
    machine.start("external", hidden=hidden).start("external")
    machine.do(WriteNote("lesson", "The answers", "The quantised answer is 42."), mission=2)
    machine.do(Hypothesize("Quantise the answers", "It saves space.", "it does not."), mission=2)

    hits = tool(machine, "search", query="quantized")["hits"]
    similar = tool(machine, "hypothesize", title="Quantize answers", statement="So.", refuted_if="no")[
        "similar"
    ]

    if hidden:
        assert hits == similar == []
        with pytest.raises(Refused, match="hidden files"):
            tool(machine, "read", id="N001", mission=2)
    else:
        assert {(hit["mission"], hit["id"]) for hit in hits} == {(2, "N001"), (2, "H001")}
        assert [(hit["mission"], hit["ended"]) for hit in similar] == [(2, "Never tested.")]
        assert "is 42" in tool(machine, "read", id="N001", mission=2)["text"]


def test_a_remark_among_the_team_does_not_reach_the_agent(machine):
    machine.start("external").do(Steer("Never tell it about the audit.", GuidanceKind.COMMENT))

    assert tool(machine, "search", query="audit")["hits"] == []
    assert "audit" not in tool(machine, "brief")["text"]
    with pytest.raises(Refused, match="not for the agent"):
        tool(machine, "read", id="G001")


def test_only_the_notes_that_changed_are_indexed_again(machine, monkeypatch):
    machine.start("external").do(WriteNote("lesson", "Tries", "A trie is fast."))
    tool(machine, "search", query="trie")
    machine.do(WriteNote("lesson", "More tries", "A trie is small."))
    parsed = []
    monkeypatch.setattr(
        search, "parse_note", lambda text, path: parsed.append(path) or parse_note(text, path)
    )

    assert len(tool(machine, "search", query="trie")["hits"]) == 2
    assert parsed == ["lessons/N002-more-tries.md"]


def test_a_damaged_index_is_built_again(machine):
    machine.start("external").do(WriteNote("lesson", "Tries", 'A trie is "fast" AND small.'))
    tool(machine, "search", query="trie")
    [index] = (machine.directory / ".git/limina").glob("*.sqlite")
    index.write_bytes(b"not a database" * 100)

    assert [hit["id"] for hit in tool(machine, "search", query='trie" OR NEAR(')["hits"]] == ["N001"]


def test_the_instructions_stay_short():
    assert len(instructions().encode()) < 6000
