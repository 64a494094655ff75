"""Whatever is typed into a file gives a value or a message, and what is stored reads back the same."""

import contextlib
import json
from datetime import date

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from limina.kb.converting import convert_notes
from limina.kb.document import parse_document, render_frontmatter
from limina.kb.errors import BadInput
from limina.kb.mission import parse_challenge, parse_mission
from limina.kb.note_files import read_note
from limina.kb.reader import InMemory, Kb
from limina.kb.text import quote, told_apart, unquote
from limina.kb.validate import validate
from limina.kb.yaml_events import read_yaml
from limina.kb.yaml_values import YamlError, read_values
from tests.kb.handwritten import CURRENT, E1, F1, H1
from tests.kb.test_mission_file import CLEAN

PIECES = [*'\n\t#[]{}"\\x', "---", ": ", "## ", "<a", "![", "[[", "> ", "```"]
IN_NOTES = [*PIECES, "]]", "\nverdict: WIN\n", "\nsections: 1\n", "\n> **Status**: ", "null", "H001"]
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(IN_NOTES) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


def damage(pieces):
    piece = st.sampled_from(pieces) | st.text(max_size=3)
    return st.lists(st.tuples(st.integers(0, 500), piece), max_size=4)


def damaged(text, insertions):
    for place, piece in insertions:
        place %= len(text) + 1
        text = text[:place] + piece + text[place:]
    return text


@seeded
@given(damage(PIECES))
def test_any_damage_gives_a_message_or_a_mission_that_can_be_stored(insertions):
    mission = None
    with contextlib.suppress(BadInput):
        mission = parse_mission(damaged(CLEAN, insertions), "m")
    assert mission is None or parse_challenge(mission.render()) == mission


@seeded
@given(st.sampled_from([H1, E1, F1]), damage(IN_NOTES))
def test_a_damaged_note_is_reported_or_imported_and_never_passes_for_refereed(path, insertions):
    files = {name: text.encode() for name, text in CURRENT.items()}
    files[path], notes = damaged(CURRENT[path], insertions).encode(), {}

    assert all(problem.line >= 1 for problem in validate(Kb(InMemory(files))).problems)
    with contextlib.suppress(BadInput):
        notes = convert_notes(files, date(2027, 1, 1))
    for note in notes.values():
        stored = read_note(note.render().encode(), note.path)
        assert stored.imported and not getattr(stored, "verdict", None)
        assert stored.sections == note.sections


def outcome(read, text):
    try:
        return read(text).data
    except YamlError as error:
        return error.line


@seeded
@given(st.dictionaries(st.sampled_from(["id", "runs-on", "x_1"]), JSON), damage(IN_NOTES))
@example({"id": "a"}, [(4, "\x01")])
@example({"id": json.loads("[" * 17 + "]" * 17)}, [])
@example({"id": {"a": 1}}, [(5, '"a": 2, ')])
@example({"id": ""}, [(5, "\\ud83d")])
def test_the_quick_reading_of_json_lines_agrees_with_yaml(meta, insertions):
    for text in (render_frontmatter(meta), damaged(render_frontmatter(meta), insertions)):
        assert outcome(read_values, text) == outcome(read_yaml, text)


@seeded
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_quoted_text_comes_back_whole_and_holds_no_link_image_or_heading(text):
    quoted = quote(text)
    assert unquote(quoted) == text
    assert all(line.startswith(">") for line in quoted.split("\n"))
    assert "[[" not in quoted and "![" not in quoted


def test_colours_that_were_pasted_from_a_terminal_are_dropped():
    assert parse_document("\x1b[1;32m# Faster\x1b[0m\n", "m").title == "Faster"


@pytest.mark.parametrize("setting", ["timeout: 99999999999", "budget: {hours: 1e308}"])
def test_a_time_that_no_clock_can_hold_is_refused(setting):
    with pytest.raises(BadInput, match=r"line 2: .* must be less than"):
        parse_mission(f"---\n{setting}\n---\n# Title\n\nDo it.", "m")


def test_numbers_that_differ_are_shown_so():
    assert told_apart(105.02, 105) == ("105.02", "105")
    assert told_apart(1 / 3, 1 / 3) == ("0.3333", "0.3333")
