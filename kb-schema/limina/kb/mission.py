"""A mission: its title, its text and its settings, from a file as people type it."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from limina.kb.document import Document, parse_document, render_document
from limina.kb.errors import BadInput, FileProblem
from limina.kb.explain import explain
from limina.kb.links import CHALLENGE, fixed_links
from limina.kb.settings import EngineName, Settings, Strict
from limina.kb.text import MAX_TITLE, decode
from limina.kb.yaml_values import Location, Values

MAX_MISSION = 65_536
HEADINGS = ("Objective", "Success Criteria", "Context", "Constraints", "When to ask", "Sources")
REQUIRED_HEADINGS = HEADINGS[:4]
NOT_STATED = "_Not stated._"
_KB_KEYS = {"aliases": ["CHALLENGE"], "type": "mission"}


class Mission(Strict):
    title: str
    sections: dict[str, str]
    settings: Settings = Settings()

    @property
    def objective(self) -> str:
        return self.sections["Objective"]

    @property
    def hosts(self) -> list[str]:
        """The hosts of the addresses under Sources, which the mission may reach."""
        addresses = re.findall(r"https?://([\w.:@-]+)", self.sections.get("Sources", ""))
        named = (address.rstrip(".:").lower() for address in addresses)
        return sorted({host for host in named if re.fullmatch(r"([\w-]+\.)+[a-z]{2,}(:\d{1,5})?", host)})

    def render(self) -> str:
        """The text of `CHALLENGE.md`."""
        sections = dict.fromkeys(REQUIRED_HEADINGS, NOT_STATED) | self.sections
        sections["Links"] = fixed_links(CHALLENGE, "ACTIVE", "DASHBOARD")
        return render_document(_KB_KEYS | written(self.settings), self.title, sections)


def written(settings: Settings) -> dict[str, Any]:
    """The settings that were given, as a mission file spells them."""
    return settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def read_mission(path: Path) -> Mission:
    try:
        with path.open("rb") as file:
            data = file.read(4 * MAX_MISSION + 1)
    except OSError as error:
        raise BadInput(f"Cannot read the mission file {path}: {error.strerror}.") from error
    _check_length(len(data) // 4 + 1, str(path))
    return parse_mission(decode(data, str(path)), str(path))


def parse_mission(text: str, name: str, *, title: str = "") -> Mission:
    """`title` serves when the text has none, as in an issue's body."""
    _check_length(len(text), name)
    document = parse_document(text, name)
    _refuse_stray_settings(document, text, name)
    return _mission(document, name, title)


def parse_challenge(text: str) -> Mission:
    """Read back what `Mission.render` wrote."""
    document = parse_document(text, CHALLENGE)
    document.sections.pop("Links", None)
    return _mission(document, CHALLENGE, "")


def parse_settings(values: Values, name: str) -> Settings:
    data = {key: value for key, value in values.data.items() if key not in _KB_KEYS}
    problems = _curly_quotes(data, ())
    if "knobs" in data:
        data["knobs"] = _typed(data["knobs"], ("knobs",), values)
    try:
        settings = Settings.model_validate(data)
        problems += [((key,), message) for key, message in incoherences(settings)]
    except ValidationError as error:
        problems += explain(error, Settings)
    if problems:
        lines = sorted(((values.line_of(at), message) for at, message in problems), key=lambda pair: pair[0])
        more = "".join(f"\n{name}, line {line}: {message}" for line, message in lines[1:10])
        raise FileProblem(name, lines[0][0], lines[0][1] + more)
    return settings


def incoherences(settings: Settings) -> list[tuple[str, str]]:
    """The keys that need another setting, each with the fix."""
    goal, commands, gain = settings.goal, (settings.run, settings.measure), settings.min_gain
    can_tune = settings.knobs and goal
    rules: list[tuple[str, object, str]] = [
        ("goal", goal and not any(commands), "needs a `run` or `measure` command that yields it"),
        ("goal", goal and not settings.editable_paths, 'needs `editable`, such as `["src/**"]`, or `knobs`'),
        ("outputs", settings.outputs and not all(commands), "needs both `run` and `measure`"),
        ("engine", settings.engine == EngineName.TUNER and not can_tune, "`tuner` needs `knobs` and `goal`"),
        ("min_gain", gain and gain.value < 0, "is a size: write it without a minus sign"),
        ("target", _points_away(settings), "points away from the goal: change its sign, or leave it out"),
    ]
    needs_goal = ("target", "min_gain", "keep", "holdout")
    rules += [
        (key, getattr(settings, key) and not goal, "needs a `goal`, such as `maximize ndcg`")
        for key in needs_goal
    ]
    return [(key, f"`{key}` {fix}.") for key, broken, fix in rules if broken]


def _points_away(settings: Settings) -> bool:
    # `+10%` is read as "10% better" for either goal, so only a fall in a maximized metric is wrong.
    goal, target = settings.goal, settings.target
    return bool(goal and target and goal.maximize and target.percent and target.value < 0)


def _mission(document: Document, name: str, title: str) -> Mission:
    settings = parse_settings(document.meta, name)
    if not (title := document.title or " ".join(title.split())):
        raise FileProblem(name, 1, "the mission needs a title: add a line such as `# Faster search`.")
    if len(title) > MAX_TITLE:
        raise FileProblem(name, 1, f"the title is longer than {MAX_TITLE} characters. Shorten it.")
    sections = {"Objective": document.preamble}
    for heading, text in document.sections.items():
        heading = "Sources" if heading == "Links" else heading
        sections[heading] = f"{sections.get(heading, '')}\n\n{text}".strip("\n")
    sections = {heading: text for heading, text in sections.items() if text and text != NOT_STATED}
    if "Objective" not in sections:
        fix = "the mission needs an objective: write it under `## Objective`."
        raise FileProblem(name, document.first_section_line, fix)
    return Mission(title=title, sections=sections, settings=settings)


def _check_length(length: int, name: str) -> None:
    if length > MAX_MISSION:
        raise FileProblem(
            name, 1, f"a mission has at most {MAX_MISSION:,} characters. Link to long material."
        )


def _refuse_stray_settings(document: Document, text: str, name: str) -> None:
    """Settings outside the frontmatter would silently turn a measured mission into an investigation."""
    stray = re.search(r"(?m)^goal:[ \t]*[\"']?(?i:m(?:ax|in)imi[sz]e) \S+[ \t\r]*(#.*)?$", text)
    if stray and not document.meta.data:
        fix = "`goal` is outside the settings. Put them at the very top, between two `---` lines."
        raise FileProblem(name, text.count("\n", 0, stray.start()) + 1, fix)


def _children(value: Any) -> list[tuple[str | int, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _curly_quotes(value: Any, at: Location) -> list[tuple[Location, str]]:
    if isinstance(value, str) and value.startswith(("“", "”", "‘", "„")):
        return [(at, f'`{at[0]}` has curly quotes. Type straight ones: ".')]
    return [problem for key, child in _children(value) for problem in _curly_quotes(child, (*at, key))]


def _typed(value: Any, at: Location, values: Values) -> Any:
    """A knob's choices can be of any type, so here the spelling decides."""
    if isinstance(value, dict | list):
        typed = {key: _typed(child, (*at, key), values) for key, child in _children(value)}
        return typed if isinstance(value, dict) else list(typed.values())
    if at in values.unquoted and value is not None:
        with suppress(ValueError):
            return json.loads(value.lower())
    return value
