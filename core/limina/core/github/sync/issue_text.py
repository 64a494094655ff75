"""A mission as an issue's text: a filled-in form, or a mission file."""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime

from limina.core.operations.missions import with_engine
from limina.kb.document import render_frontmatter
from limina.kb.errors import BadInput, FileProblem
from limina.kb.mission import HEADINGS, Mission, parse_mission, parse_settings, written
from limina.kb.settings import EngineName
from limina.kb.text import clean, fenced
from limina.kb.yaml_values import YamlError, read_values

NAME = "The issue"
# The form's first field. The workflow, too, knows a form by it: anyone can set a label.
FORM_OPENING = "### Research objective"
_SECTIONS = {FORM_OPENING[4:]: "Objective"} | {heading: heading for heading in HEADINGS[1:]}
FORM_LABELS = (*_SECTIONS, "Engine", "Settings")
_FORM_LINE = re.compile(rf"^(?:(`{{3,}}|~{{3,}}).*|### ({'|'.join(FORM_LABELS)})[ \t]*)$", re.MULTILINE)
_FENCED = re.compile(r"\A(\s*)(`{3,})(?:ya?ml)?[ \t]*\n(.*?)^\2[ \t]*$", re.DOTALL | re.MULTILINE | re.I)
_OUR_MARKER = re.compile(r"<!-- limina:dispatch \d+ -->\s*\Z")


@dataclass(frozen=True)
class IssueText:
    """The issue as of `as_of`. `doubt` is why it needs approval, and `engine` replaces its own."""

    title: str
    body: str
    as_of: datetime
    doubt: str | None = None
    engine: str | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.title}\n{clean(self.body).strip()}".encode()).hexdigest()[:16]

    def mission(self) -> Mission:
        return for_github(with_engine(read_issue(self.title, self.body), self.engine, NAME))


def for_github(mission: Mission) -> Mission:
    if mission.settings.engine == EngineName.EXTERNAL:
        raise BadInput("The `external` engine works on your own machine: use `limina --local`.")
    return mission


def is_form(body: str) -> bool:
    return body.startswith(FORM_OPENING)


def read_issue(title: str, body: str) -> Mission:
    body = _OUR_MARKER.sub("", clean(body.removeprefix("\ufeff")))
    if is_form(body):
        return _read_form(title, _fields(body))
    # GitHub shows `---` settings as a heading, so people fence them. Lines keep their numbers.
    unfenced = _FENCED.sub(lambda found: f"{found[1]}---\n{_without_rules(found[3])}---", body)
    settled = re.match(r"\s*(`{3,})ya?ml\s|\s*`{3,}\s*---", body, re.I)
    return parse_mission(unfenced if settled else body, NAME, title=title)


def issue_body(mission: Mission) -> str:
    """What `read_issue` reads back, given the mission's title."""
    settings = render_frontmatter(written(mission.settings))
    sections = (f"## {heading}\n\n{text}" for heading, text in mission.sections.items())
    return "\n\n".join([*([fenced(settings, "yaml")] if settings else []), *sections])


def dispatch_marker(run: int) -> str:
    return f"<!-- limina:dispatch {run} -->"


def _fields(body: str) -> dict[str, str]:
    starts: dict[str, re.Match[str]] = {}
    fence = ""
    for found in _FORM_LINE.finditer(body):
        if found[1]:
            fence = "" if fence and found[0].strip().startswith(fence) else fence or found[1]
        elif not fence:
            starts.setdefault(found[2], found)
    if fence:
        line = body.count("\n", 0, max(found.start() for found in starts.values())) + 1
        raise FileProblem(NAME, line, f"a code block below this heading is never closed. Add a {fence} line.")
    ends = [*(found.start() for found in starts.values()), len(body)][1:]
    values = {
        name: body[at.end() : end].strip() for (name, at), end in zip(starts.items(), ends, strict=True)
    }
    return {name: value for name, value in values.items() if value not in ("", "_No response_", "None")}


def _read_form(title: str, fields: dict[str, str]) -> Mission:
    typed = fields.get("Settings", "")
    try:
        values = read_values(_without_rules(found[3] if (found := _FENCED.match(typed)) else typed))
    except YamlError as error:
        raise FileProblem("Settings", error.line, f"{error}.") from error
    text = "\n\n".join(
        f"## {heading}\n\n{fields[name]}" for name, heading in _SECTIONS.items() if name in fields
    )
    mission = parse_mission(text, NAME, title=title)
    mission = mission.model_copy(update={"settings": parse_settings(values, "Settings")})
    return with_engine(mission, None if mission.settings.engine else _engine(fields), "Engine")


def _engine(fields: dict[str, str]) -> str | None:
    return None if fields.get("Engine") == "automatic" else fields.get("Engine")


def _without_rules(settings: str) -> str:
    return re.sub(r"(?m)^-{3,}[ \t]*$", "", settings)
