import re

import pytest

from limina.kb.errors import BadInput
from limina.kb.mission import parse_challenge, parse_mission, read_mission, written

CLEAN = """\
---
run: python "my café/run.py"
goal: maximize ndcg
target: +10%
keep: ["p95_ms <= 20"]
checks: [pytest -q]
editable: ["my café/**"]
knobs: {"config.toml": {k1: {min: 0.5, max: 2.5}, stem: [true, false]}}
timeout: 10m
budget: {usd: 5, hours: 2}
---
# Better search

## Objective

Find the “right” function.

## Success Criteria

More of them.
"""


def read(tmp_path, content):
    (file := tmp_path / "MISSION.md").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_mission(file)


def test_a_mission_file_gives_its_settings_and_sections(tmp_path):
    mission = read(tmp_path, CLEAN)

    assert (mission.title, mission.objective) == ("Better search", "Find the “right” function.")
    assert written(mission.settings) == {
        "run": 'python "my café/run.py"',
        "goal": "maximize ndcg",
        "target": "+10%",
        "keep": ["p95_ms <= 20"],
        "checks": ["pytest -q"],
        "editable": ["my café/**"],
        "knobs": {"config.toml": {"k1": {"min": 0.5, "max": 2.5}, "stem": [True, False]}},
        "timeout": 600,
        "budget": {"usd": 5, "hours": 2},
    }
    assert parse_challenge(mission.render()) == mission


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("---\nrun", "\ufeff---\nrun"),
        ("---\nrun", "\n\n--- \nrun"),
        ("\n", "\r\n"),
        ("\n", "  \n"),
        ("## Success Criteria", "## success criteria:"),
        ("# Better search", "#\xa0Better\xa0search"),
        ("goal: maximize ndcg", "goal:\xa0maximize\xa0ndcg"),
        ("## Objective\n", ""),
        ("maximize ndcg", "Maximise  ndcg"),
        ("+10%", "+10 %"),
        ("hours: 2", "hours: 2h"),
        ("usd: 5", "usd: $5"),
        ("10m", "10 minutes"),
        ("10m", "600"),
        ("[pytest -q]", "pytest -q"),
        ("[pytest -q]", "\n  - pytest -q  # all of them"),
        ('["my café/**"]', "./my café/**"),
        ("<= 20", "≤ 20ms"),
        ("<= 20", "<= 0.02 s"),
        ("[true, false]", "[True, False]"),
        ("timeout", "model:\ntimeout"),
    ],
)
def test_a_file_as_people_type_it_reads_like_the_clean_one(tmp_path, clean, typed):
    assert read(tmp_path, CLEAN.replace(clean, typed)) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed", "message"),
    [
        ("target:", "targt:", "line 4: `targt` is not a known key. Did you mean `target`?"),
        ("hours: 2", "hour: 2", "line 10: `budget.hour` is not a known key. Did you mean `hours`?"),
        ("maximize ndcg", "ndcg", "line 3: `goal` (ndcg): write a direction and one metric"),
        ("+10%", "0,9", "line 4: `target` (0,9): write a number with a decimal point"),
        ("+10%", "-10%", "line 4: `target` points away from the goal"),
        ("<= 20", "<= 5%", "line 5: `keep` (p95_ms <= 5%): `5%` is ambiguous: write `+5%` or `-5%`"),
        ("10m", "soon", "line 9: `timeout` (soon): write a length of time"),
        ("usd: 5", "usd: -5", "line 10: `budget.usd` (-5) must be greater than or equal to 0"),
        ("usd: 5", "usd: nan", "line 10: `budget.usd` (nan) must be a finite number"),
        ("timeout: 10m", "engine: claude", "line 9: `engine` (claude) must be `codex`, `claude-code`,"),
        ("timeout: 10m", "goal: minimize x", "line 9: `goal`: `goal` is set twice"),
        ('["my café/**"]', "[*.py]", "line 7: `editable`: this is not YAML"),
        ('["my café/**"]', "[“src/**”]", "line 7: `editable` has curly quotes"),
        ('["my café/**"]', "../other", "line 7: `editable` (../other): `../other` must be a path inside"),
        ('["my café/**"]', '["!a.txt"]', "line 7: `editable` (!a.txt): a pattern cannot exclude"),
        ("[pytest -q]", "[pytest -q", "line 6: `checks`: this is not YAML"),
        ("min: 0.5", "min: 5", "line 8: `knobs.config.toml.k1`: `min` must be less than `max`"),
        ("max: 2.5", "mx: 2.5", "line 8: `knobs.config.toml.k1.mx` is not a known key. Did you mean `max`?"),
        ('run: python "my café/run.py"', "", "line 3: `goal` needs a `run` or `measure` command"),
        ("---\n# Better", "# Better", "line 1: the settings that `---` opens need a closing `---`"),
        ("---\nrun", "Notes\n---\nrun", "line 4: `goal` is outside the settings"),
        ("# Better search", "", "the mission needs a title"),
        ("Find the “right” function.", "", "line 14: the mission needs an objective"),
        ("timeout: 10m", "a: &a [x, x]\nb: [*a, *a]", "line 10: `b`: YAML aliases are not read"),
        ("10m", "[" * 20 + "]" * 20, "line 9: `timeout`: values are nested more than 16 deep"),
        ("More of them.", "x" * 70_000, "a mission has at most 65,536 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_file_names_the_line_the_key_and_the_fix(tmp_path, clean, typed, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        read(tmp_path, CLEAN.replace(clean, typed))


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(BadInput, match="line 2: this is not UTF-8"):
        read(tmp_path, CLEAN.encode("cp1252"))


def test_commands_that_yaml_would_reinterpret_stay_text():
    mission = parse_mission("---\nrun: true\nchecks: [no]\nmodel: 4.10\n---\n# T\nDo it.", "m")
    assert written(mission.settings) == {"run": "true", "checks": ["no"], "model": "4.10"}


def test_headings_in_a_fence_are_text_and_an_open_fence_swallows_nothing():
    mission = parse_mission("# T\n## Objective\n```sh\n## Context\n# comment\n", "m")
    assert mission.sections == {"Objective": "```sh\n## Context\n# comment\n```"}
    assert parse_challenge(mission.render()) == mission


def test_only_sources_open_the_network():
    text = "# T\nSee https://a.example.\n## Sources\nhttps://Docs.example/x and https://me.you:pw@b.example"
    assert parse_mission(text, "m").hosts == ["docs.example"]
