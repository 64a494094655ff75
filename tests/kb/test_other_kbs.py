"""Validating and importing kbs that another tool or a person wrote."""

import re
from datetime import date

import pytest

from limina.action.brief import brief
from limina.cli.reading import note_row
from limina.core import queries
from limina.core.final_report import final_report
from limina.core.git import Git
from limina.core.history import history_problems
from limina.core.operations.control import Control
from limina.core.operations.importing import ImportNotes, check_importable
from limina.core.operations.missions import CreateMission
from limina.core.operations.research import Hypothesize
from limina.core.store.branch import Branch
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.kb.errors import BadInput
from limina.kb.importing import read_kb
from limina.kb.note_files import identify_path
from limina.kb.notes import Experiment, Finding, Hypothesis
from limina.kb.reader import InMemory, Kb
from limina.kb.validate import validate, validate_folder
from tests import tiny
from tests.kb.handwritten import CURRENT, E1, F1, H1, OLDER
from tests.repositories import git, make_repository, write
from tests.store.story import local_story


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


def imported(folder):
    found = read_kb(folder, date(2027, 1, 1))
    check_importable(found)
    store = Store(Branch(Git.bare(folder.with_name(f"{folder.name}.git")), 1))
    for operation in (CreateMission(1, found.mission), ImportNotes(found)):
        store.execute(Command(operation, "tester"))
    return store


def exported(store, folder):
    queries.export(store, folder)
    files = (file for file in (folder / "kb").rglob("*") if file.is_file())
    return {file.relative_to(folder / "kb").as_posix(): file.read_bytes() for file in files}


def test_a_kb_in_liminas_format_is_valid(tmp_path):
    write(tmp_path, CURRENT)
    assert validate_folder(tmp_path).problems == []


@pytest.mark.parametrize(
    ("path", "old", "new", "problem"),
    [
        (E1, "COMPLETED", "RUNNING", f"{F1}, line 3: a finding needs a finished `experiment`"),
        (F1, "12.5", "11.5", f"{F1}, line 15: `11.5` under `## Evidence` is not in E001"),
        (H1, "2026-01-05", "soon", f"{H1}, line 3: `created` (soon) must be a valid date"),
        (H1, "## Statement", "## Idea", f"{H1}, line 1: write the section `## Statement`"),
        (
            H1,
            "**: REJECTED",
            "**: CONFIRMED",
            f"{H1}, line 2: `status` is REJECTED, but the line under the title",
        ),
        (E1, '"H001"', '"N/A"', f"{E1}, line 3: it depends on `N/A`, which does not exist"),
        (E1, "bench.py", "[[H007]]", f"{E1}, line 10: `[[H007]]` under `## Setup` names no note"),
        (E1, "- [[F001]]", "", f"{F1}, line 17: F001 and E001 must each list the other"),
    ],
)
def test_validation_gives_the_file_the_line_and_the_fix(tmp_path, path, old, new, problem):
    write(tmp_path, edited(CURRENT, path, old, new))
    assert problem in "\n".join(map(str, validate_folder(tmp_path).problems))


def test_headings_in_another_case_read_the_same(tmp_path):
    shouted = {
        path: re.sub(r"(?m)^## .*", lambda found: found[0].upper(), text) for path, text in CURRENT.items()
    }
    write(tmp_path / "loud", shouted)
    write(tmp_path / "plain", CURRENT)

    assert validate_folder(tmp_path / "loud").problems == []
    loud, plain = (imported(tmp_path / name).read() for name in ("loud", "plain"))
    assert (loud.mission, loud.all(Finding)) == (plain.mission, plain.all(Finding))


def test_an_imported_claim_is_labelled_wherever_it_is_shown(tmp_path):
    write(tmp_path / "old", edited(CURRENT, H1, "tags: []", 'verdict: "supported"'))
    store = imported(tmp_path / "old")
    kb = store.read()

    for text in (
        brief(kb, kb.state.updated),
        final_report(kb, "Done."),
        queries.artifact(kb, "H001")["text"],
    ):
        assert "imported, not refereed" in text
    assert "verdict" not in queries.artifact(kb, "H001")
    rows = [note_row(queries.artifact(kb, "H001")), note_row(queries.search(store, "H001")[0])]
    assert [row[:2] for row in rows] == [("H001", "REJECTED (imported, not refereed)")] * 2


@pytest.mark.parametrize("name", ["log", "guidance", "imported", "research/literature"])
def test_a_file_with_the_name_of_one_of_our_folders_is_kept_aside(tmp_path, name):
    write(tmp_path / "old", CURRENT | {name: "Mine", ".GIT/config": "Not part of the kb"})
    files = exported(imported(tmp_path / "old"), tmp_path / "out")
    assert (files[f"imported/1/{name}"], files.get(".GIT/config")) == (b"Mine", None)


def test_several_processes_find_what_one_does(tmp_path, monkeypatch):
    story = local_story(tmp_path)
    for value in (12, 3, 14):
        story.experiment(value)
    files = exported(story.store, tmp_path)
    for path in ("research/data/E001/change.patch", "research/data/E003/measurement.json"):
        files[path] += b"?"
    files.pop(next(path for path in files if "H002" in path))
    monkeypatch.setattr("limina.kb.validate.NOTES_WORTH_A_PROCESS", 2)

    alone, together = (validate(Kb(InMemory(files)), processes) for processes in (1, 2))
    assert alone == together and alone.notes == 8
    assert all(name in str(alone.problems) for name in ("E001", "H002", "E003"))


def test_an_export_replaces_an_earlier_one_but_never_a_persons_edit(tmp_path):
    story = local_story(tmp_path)
    exported(story.store, tmp_path / "out")
    write(tmp_path / "out", {"kb/.obsidian/app.json": "{}"})
    story.experiment(12)
    exported(story.store, tmp_path / "out")
    write(tmp_path / "out", {"kb/ACTIVE.md": "My thoughts"})

    with pytest.raises(BadInput, match=r"ACTIVE\.md holds changes"):
        exported(story.store, tmp_path / "out")


def test_invalid_utf8_is_a_problem_and_not_a_crash(tmp_path):
    write(tmp_path, CURRENT | {F1: b"---\n\xff"})
    assert f"{F1}, line 2: this is not UTF-8" in "\n".join(map(str, validate_folder(tmp_path).problems))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edited(CURRENT, H1, "40.0", "45.0"), "`## Test Plan` was rewritten"),
        (edited(CURRENT, E1, "bench.py", "easy.py"), "`## Setup` was rewritten"),
        (edited(CURRENT, E1, "41.27", "39.27"), "`## Results` was rewritten"),
        (dict.fromkeys((H1, E1, F1)), "H001 was committed and is gone"),
        (edited(CURRENT, E1, "ms.", "ms.\n\nA second run agreed."), None),
    ],
)
def test_history_shows_what_was_rewritten_or_deleted(tmp_path, change, message):
    make_repository(tmp_path, {f"notes/kb/{path}": text for path, text in CURRENT.items()})
    git(tmp_path, "config", "log.showRoot", "false")
    write(tmp_path / "notes/kb", change)
    found = " ".join(problem.message for problem in history_problems(tmp_path / "notes/kb"))
    assert message in found if message else not found


def test_the_older_format_is_converted_and_work_goes_on_from_its_ids(tmp_path):
    write(tmp_path / "old", OLDER)
    store = imported(tmp_path / "old")
    kb = store.read()

    assert kb.mission.title == "Résumés, faster." and kb.mission.sections["Scope"] == "All."
    assert [(note.id, note.status) for note in kb.all(Hypothesis)] == [
        ("H001", "CONFIRMED"),
        ("H003", "TESTING"),
    ]
    assert kb.note("H001", Hypothesis).sections["Preface"] == "A word first."
    experiment = kb.note("E001", Experiment)
    assert (experiment.parents, experiment.verdict) == (["H001", "H003"], None)
    assert experiment.caveats == ["imported, not refereed"]
    assert kb.note("F001", Finding).created == date(2026, 1, 7)
    assert (
        kb.state.spend.experiments,
        kb.state.wins,
        kb.files.read("research/data/E002/measurement.json"),
    ) == (0, [], None)
    store.execute(Command(Control("start"), "tester"))
    assert store.execute(Command(Hypothesize(**tiny.IDEA), "tester")) == {"id": "H004"}
    assert validate(store.read()).problems == []


@pytest.mark.parametrize("source", ["current", "older", "ours"])
def test_every_file_is_kept_and_a_second_round_changes_no_note(tmp_path, source):
    if source == "ours":
        story = local_story(tmp_path)
        story.experiment(12)
        files = exported(story.store, tmp_path / "source")
    else:
        files = {"current": CURRENT, "older": OLDER}[source]
    write(tmp_path / "start", files)

    first = exported(imported(tmp_path / "start"), tmp_path / "first")
    second = exported(imported(tmp_path / "first"), tmp_path / "second")

    for path, content in files.items():
        assert (content if isinstance(content, bytes) else content.encode()) in (
            first.get(path),
            first.get(f"imported/1/{path}"),
        )
    notes = [path for path in first if identify_path(path)]
    assert len(notes) >= 3 and all(second[path] == first[path] for path in notes)
    assert b'refereed: "false"' in next(first[path] for path in notes if "/E001" in path)
    assert validate_folder(tmp_path / "second").problems == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edited(OLDER, E1, "H001, H003", "H009"), "depends on `H009`, which does not exist"),
        (edited(OLDER, E1, "COMPLETED", "RUNNING"), "a finding needs a finished `experiment`"),
        (OLDER | {"research/hypotheses/H001-twin.md": "# Twin\n"}, "has the id H001 too"),
        ({"README.md": "Hello"}, "not a Limina kb"),
    ],
)
def test_a_kb_that_cannot_be_made_valid_is_refused_with_the_cause(tmp_path, change, message):
    write(tmp_path / "old", change)
    with pytest.raises(BadInput, match=message):
        imported(tmp_path / "old")


def test_an_import_follows_no_link(tmp_path):
    write(tmp_path / "old", OLDER | {"../private/key": "mine"})
    (tmp_path / "old/data").symlink_to(tmp_path / "private")
    with pytest.raises(BadInput, match="data is a link"):
        imported(tmp_path / "old")
