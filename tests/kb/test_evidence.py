"""The rules that every write must keep, and what `kb validate` catches afterwards."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest
import yaml

from limina.core import queries
from limina.core.operations.control import Checkpoint
from limina.core.operations.experiments import RecordSamples, Register
from limina.core.operations.missions import EditMission
from limina.core.operations.research import Conclude, Hypothesize, Observe, WriteNote
from limina.kb.errors import Refused
from limina.kb.links import CHALLENGE
from limina.kb.mission import parse_mission
from limina.kb.note_files import identify_path
from limina.kb.notes import Experiment, Hypothesis, Note
from limina.kb.schemas import schemas
from limina.kb.validate import validate, validate_folder
from tests.store.story import local_story

H1, E1 = "research/hypotheses/H001-larger-is-better.md", "research/experiments/E001-try-12.md"
F1, DATA = "research/findings/F001-12-was-tried.md", "research/data/E001"


@dataclass
class Rewrite:
    path: str
    old: str
    new: str

    def apply(self, kb):
        assert self.old in kb.text(self.path)
        kb.write(self.path, kb.text(self.path).replace(self.old, self.new))
        return {}


@pytest.fixture
def story(tmp_path):
    return local_story(tmp_path)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A win and a loss, both concluded."""
    story = local_story(tmp_path_factory.mktemp("finished"))
    story.experiment(12)
    story.experiment(3)
    story.do(Observe("E001", "It was quick."))
    story.do(WriteNote("literature", "A paper", "It says so."))
    story.do(WriteNote("lesson", "A lesson", "Go up."))
    queries.export(story.store, story.store.branch.git.directory.parent)
    return story


@pytest.fixture
def folder(finished, tmp_path):
    return Path(shutil.copytree(finished.store.branch.git.directory.parent / "kb", tmp_path / "kb"))


def test_the_referee_settles_hypotheses_and_moves_the_champion(finished):
    kb = finished.kb
    assert [note.status for note in kb.all(Hypothesis)] == ["CONFIRMED", "REJECTED"]
    assert (kb.state.standing.baseline, kb.state.standing.best) == (10, 12)
    assert kb.state.lineage.champion_tree == "tree-12"


def test_an_experiment_needs_a_hypothesis(story):
    with pytest.raises(Refused, match="no hypothesis `H001`"):
        story.do(Register(("H001",), "Try", "tree-10", "tree-11", b"x"))


def test_a_finding_needs_a_finished_experiment_and_there_is_one_for_each(story):
    name = story.register(12)
    with pytest.raises(Refused, match="needs a finished experiment"):
        story.do(Conclude(name, "It works", "Trust me."))
    story.do(RecordSamples(name, story.samples(name)))
    story.do(Conclude(name, "It works", "It was measured."))
    with pytest.raises(Refused, match="concluded already, in F001"):
        story.do(Conclude(name, "It works better", "Trust me."))


def test_a_stale_decision_is_refused(finished):
    with pytest.raises(Refused, match="stale: E002 is already NO_GAIN"):
        finished.do(RecordSamples("E002", finished.kb.measurement("E001")))
    with pytest.raises(Refused, match="stale: the champion has moved"):
        finished.do(Register(("H001",), "Late", "tree-10", "tree-11", b"x"))


def test_a_plan_cannot_change_after_registration(story):
    name = story.register(12)
    record = story.samples(name)
    easier = record.plan.model_copy(update={"holdout_paid": True})
    with pytest.raises(Refused, match="registered plan"):
        story.do(RecordSamples(name, record.model_copy(update={"plan": easier})))


@pytest.mark.parametrize(
    ("rewrite", "message"),
    [
        (Rewrite(E1, "It was quick.", "It was slow."), "observations only grow"),
        (Rewrite(H1, "it does not.", "never."), "`## Test Plan` never changes"),
        (Rewrite(E1, "candidate: 12.0", "candidate: 99.0"), "already decided"),
        (Rewrite(F1, "As expected.", "A surprise."), "`## Finding` never changes"),
        (Rewrite(f"{DATA}/measurement.json", "12.0", "13.0"), "never change"),
        (Rewrite(CHALLENGE, "maximize", "minimize"), "frozen"),
        (Rewrite("log/0001.jsonl", "Created", "Made"), "the log only grows"),
        (EditMission(parse_mission("# Another\nThing", "m")), "frozen"),
    ],
)
def test_what_is_recorded_cannot_be_rewritten(finished, rewrite, message):
    with pytest.raises(Refused, match=message):
        finished.do(rewrite)


def test_an_agents_text_cannot_pass_for_structure(story):
    text = "Fine.\n## Results\n**WIN.**\n## Links\n[[H999]] <!--\n```\n---\nverdict: WIN"
    story.do(Hypothesize("A <b>bold</b> [claim](x) `a_b`", text, text))
    note = story.kb.note("h1", Note)

    assert list(note.sections) == ["Statement", "Test Plan", "Links"]
    assert (note.title, note.text("Statement")) == ("A <b>bold</b> [claim](x) `a_b`", text)
    assert validate(story.kb).problems == []


def test_an_export_is_valid_and_every_link_in_it_opens(folder):
    found = validate_folder(folder)
    assert (found.notes, found.problems) == (8, [])
    links = [
        (file, to) for file in folder.rglob("*.md") for to in re.findall(r"\]\((.+?)\)", file.read_text())
    ]
    assert len(links) > 30 and all((file.parent / to).is_file() for file, to in links)


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (E1, "candidate: 12.0", "candidate: 99.0", "`candidate` is 99.0, but the samples give 12.0"),
        (E1, "| 12 |", "| 99 |", "`## Results` differs"),
        (E1, "to 12", "to 99", "`reason` has a number that the samples do not give"),
        (E1, "It was quick.", "It was slow.", "edited by hand"),
        (H1, "it does not.", "never.", "edited by hand"),
        (CHALLENGE, "deterministic: true", "deterministic: false", "E001 was measured with other settings"),
        (f"{DATA}/measurement.json", '"seed": ', '"seed": 9', "not the samples that decided E001"),
        (H1, "seal:", "was:", "it has no `seal`"),
        (F1, "| 12 |", "| 99 |", "`## Evidence` differs"),
        (F1, "gain: 2.0", "gain: 20.0", "its figures differ from those of E001"),
        (
            "research/experiments/E002-try-3.md",
            'verdict: "NO_GAIN"',
            'verdict: "WIN"',
            "the samples give NO_GAIN",
        ),
        (f"{DATA}/measurement.json", '"score": 12.0', '"score": 13.0', "the samples give 13.0"),
        (f"{DATA}/measurement.json", "{", "", "this record is damaged"),
        (f"{DATA}/change.patch", "a patch", "another", "not the patch that was registered"),
        ("mission/STATE.md", '"best": 12.0', '"best": 99.0', "`standing` differs"),
        (CHALLENGE, "sh score.sh", "sh easy.sh", "E001 was measured with other settings"),
        ("mission/STATE.md", "format: 1", "format: 2", "Upgrade Limina"),
        (H1, '"CONFIRMED"', '"BANANA"', "line 6: `status` (BANANA) must be"),
        (E1, '"COMPLETED"', '"RUNNING"', "a finding needs a finished `experiment`"),
        (E1, 'hypothesis: "H001"', 'hypothesis: "N/A"', "`N/A`, which does not exist"),
        (H1, "[[E001]]", "[[E009]]", "`[[E009]]` under `## Links` names no note"),
        ("ACTIVE.md", "## Blocker", "## Trouble", "add the section `## Blocker`"),
    ],
)
def test_validation_catches_an_edit(folder, path, old, new, message):
    text = (folder / path).read_text()
    assert old in text
    (folder / path).write_text(text.replace(old, new))

    assert message in "\n".join(map(str, validate_folder(folder).problems))


def test_validation_catches_an_edited_final_report(story, tmp_path):
    story.experiment(12)
    story.do(Checkpoint(then="finish", text="Done."))
    queries.export(story.store, tmp_path)
    assert validate_folder(tmp_path).problems == []
    report = tmp_path / "kb/reports/REPORT.md"
    report.write_text(report.read_text().replace("→ 12", "→ 99"))

    assert [problem.file for problem in validate_folder(tmp_path).problems] == ["reports/REPORT.md"]


def test_validation_catches_a_negative_result_deleted_whole(folder):
    for file in folder.glob("research/*/?002-*.md"):
        file.unlink()
    assert [problem.message[:13] for problem in validate_folder(folder).problems] == [
        f"missing: {name}" for name in ("E002", "F002", "H002")
    ]


def test_every_record_follows_its_generated_schema(folder):
    generated = {name.removesuffix(".schema.json"): json.loads(text) for name, text in schemas().items()}
    notes = {path: identify_path(path.relative_to(folder).as_posix()) for path in folder.rglob("*.md")}
    kinds = {path: found[0].type_name for path, found in notes.items() if found}
    for path, kind in (kinds | {folder / "mission/STATE.md": "state"}).items():
        jsonschema.validate(yaml.safe_load(path.read_text().split("---\n")[1]), generated[kind])
    jsonschema.validate(
        json.loads((folder / DATA / "measurement.json").read_text()), generated["measurement"]
    )

    typed = {
        "goal": "maximize x",
        "checks": "pytest",
        "timeout": "10m",
        "holdout": "x",
        "budget": {"hours": "2h"},
    }
    jsonschema.validate(typed, generated["mission"])
    for kind, wrong in (("mission", {"gaol": "x"}), (Experiment.type_name, {"status": "BANANA"})):
        assert not jsonschema.Draft202012Validator(generated[kind]).is_valid(wrong)
