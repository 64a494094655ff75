from datetime import timedelta

import pytest

from limina.core.knowledge.analytics import analytics
from limina.core.knowledge.relations import note_in_context
from limina.core.knowledge.templates import TEMPLATES, compose_mission
from limina.core.knowledge.views import find_notes, open_view
from limina.core.operations.control import Checkpoint
from limina.core.operations.guidance import Steer
from limina.core.operations.library import RemoveView, SaveView, Tag
from limina.core.operations.research import WriteNote
from limina.core.operations.runs import ReleaseLease
from limina.core.operations.sources import MAX_UPLOAD, AddSource, RemoveSource, Upload
from limina.kb.errors import BadInput, Refused
from limina.kb.library import View, library_of
from limina.kb.mission import parse_mission
from limina.kb.notes import GuidanceKind
from limina.kb.settings import EngineName
from limina.kb.usage import Usage
from limina.kb.validate import validate
from tests import tiny
from tests.store.story import local_story


@pytest.fixture
def story(tmp_path):
    story = local_story(tmp_path)
    story.experiment(12)
    story.experiment(3)
    return story


def ids(notes):
    return [note["id"] for note in notes]


def test_a_note_comes_with_its_relations_backlinks_comments_and_revisions(story):
    story.do(WriteNote("lesson", "Go up", "As E001 showed."))
    story.do(Steer("Is twelve safe?", GuidanceKind.COMMENT, about="e1"))
    story.do(Tag("E001", add=("#Keep", "fast")))

    note = note_in_context(story.store, "E001")

    assert [(each["id"], each["relation"]) for each in note["relations"]] == [
        ("H001", "parent"),
        ("F001", "child"),
    ]
    assert ids(note["backlinks"]) == ["F001", "N001", "G001"]
    assert [(each["author"], each["text"]) for each in note["comments"]] == [("tester", "Is twelve safe?")]
    assert note["tags"] == ["fast", "keep"]
    assert [each["summary"][:9] for each in note["revisions"]] == [
        "E001 Try ",
        "E001 WIN:",
        "F001 12 w",
        "E001 is t",
    ]
    assert story.kb.state.pending == [] and validate(story.kb).problems == []


def test_a_saved_view_follows_the_notes(story):
    story.do(SaveView("doubts", View(kind="Findings", tag="doubt")))
    assert open_view(story.store, "doubts") == []
    story.do(Tag("F002", add=("doubt",)))
    story.do(Tag("E002", add=("doubt",)))

    assert ids(open_view(story.store, "doubts")) == ["F002"]
    assert ids(find_notes(story.store, View(status="win"))) == ["E001", "F001"]
    assert ids(find_notes(story.store, View(query="larger", status="rejected"))) == ["H002"]
    with pytest.raises(Refused, match="Did you mean `doubts`"):
        story.do(RemoveView("doubt"))


def test_a_source_opens_its_host_tells_the_agent_and_restarts_the_run(story):
    story.take_lease(engine=EngineName.CODEX)
    assert story.do(AddSource("https://Docs.example.org/@me/a?tokenizer=bpe"))["name"] == "docs.example.org"
    assert story.do(AddSource("https://docs.example.org/b"))["name"] == "docs.example.org-2"
    assert story.do(AddSource("postgres://db.example.org:5432/runs", "runs"))["kind"] == "connector"
    story.do(AddSource("http://localhost:8080/admin"))
    story.do(Upload("cases.csv", b"a,b\n\xff"))
    story.do(RemoveSource("docs.example.org"))

    assert library_of(story.kb).hosts == ["db.example.org:5432", "docs.example.org"]
    assert story.kb.data("library/uploads/cases.csv") == b"a,b\n\xff"
    assert len(story.kb.state.pending) == 6 and story.kb.state.lease.restart


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (AddSource("https://me:hunter2@example.org/"), "holds a credential"),
        (AddSource("postgres://example.org/db?password=hunter2"), "holds a credential"),
        (AddSource("https://example.org/#access_token=hunter2"), "holds a credential"),
        (AddSource("https://example.org/f?X-Amz-Signature=hunter2"), "holds a credential"),
        (AddSource("postgres://ann:123/hunter2@db.example.org/runs"), "holds a credential"),
        (AddSource("https://example.org/a;password=hunter2"), "holds a credential"),
        (AddSource("https://example.org/?x-api-key=hunter2"), "holds a credential"),
        (AddSource("file:///etc/hostname"), "one address with a host"),
        (AddSource("example.org"), "one address with a host"),
        (Upload("../STATE.md", b"x"), "will not do"),
        (Upload("big.bin", bytes(MAX_UPLOAD + 1)), "at most 5 MB"),
        (Upload("env", b"ghp_" + b"aB3" * 12), "holds a credential"),
        (Tag("E001", add=("two words",)), "will not do"),
        (SaveView("all", View()), "needs words"),
        (SaveView("odd", View(kind="fnding")), "Did you mean `finding`"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_input_is_refused_without_repeating_a_credential(tmp_path, operation, message):
    story = local_story(tmp_path)
    story.register(11)
    with pytest.raises(BadInput, match=message) as refusal:
        story.do(operation)
    assert "hunter2" not in str(refusal.value)


def test_analytics_count_in_total_and_by_day(story):
    start = story.store.clock().replace(hour=23, minute=0, second=0) + timedelta(days=1)
    story.store.clock = lambda: start
    story.take_lease(engine=EngineName.CODEX)
    story.do(Checkpoint(then="ask", text="Which way?"))
    story.do(ReleaseLease("asked", Usage(input=900, output=100, usd=0.5)))
    story.store.clock = lambda: start + timedelta(hours=2)
    story.do(Steer("Up."))
    story.experiment(15)

    found = analytics([story.kb])

    expected = {
        "runs": 1,
        "tokens": 1000,
        "usd": 0.5,
        "experiments": 3,
        "wins": 2,
        "questions": 1,
        "answers": 1,
    }
    assert found["total"] == expected | {"median_seconds_to_answer": 7200}
    assert [(day["wins"], day["usd"], day["answers"]) for day in found["days"][-3:]] == [
        (1, 0, 0),
        (0, 0.5, 1),
        (1, 0, 0),
    ]


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_fills_in_only_what_was_not_given(template):
    mission = compose_mission(objective="Parse faster.", success="Twice as fast.", template=template)
    assert (mission.title, mission.sections["Success Criteria"]) == ("Parse faster.", "Twice as fast.")
    assert mission.sections["Constraints"] == TEMPLATES[template].sections["Constraints"]

    base = parse_mission(tiny.mission_text(), "m")
    renamed = compose_mission(base, name="Another", template=template)
    assert (renamed.title, renamed.objective, renamed.settings) == ("Another", base.objective, base.settings)
