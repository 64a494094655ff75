"""The text of the notes that every kb has one of: STATE, ACTIVE and DASHBOARD."""

from pydantic import ValidationError

from limina.kb.document import parse_document, render_document
from limina.kb.errors import FileProblem
from limina.kb.explain import explain
from limina.kb.links import ACTIVE, DASHBOARD, STATE, fixed_links
from limina.kb.state import FORMAT_VERSION, Active, State
from limina.kb.text import quote, unquote

_NO_BLOCKER = "None."
_ENTRY_POINTS = """\
- [The mission](mission/CHALLENGE.md) and [its state](mission/STATE.md)
- [What is happening now](ACTIVE.md)
- `research/`: hypotheses, experiments and findings; `research/data/` has every sample and patch
- `guidance/`: what people said; `runs/`: each stretch of work; `log/`: every event, in order"""


def render_state(state: State) -> str:
    fields = state.model_dump(mode="json", exclude_none=True)
    return render_document(fields, "State", {}, "Limina writes this file. To change a mission, steer it.")


def parse_state(text: str) -> State:
    values = parse_document(text, STATE).meta
    if (version := values.data.get("format")) != str(FORMAT_VERSION):
        fix = f"this kb has format {version}, and this Limina reads format {FORMAT_VERSION}. Upgrade Limina."
        raise FileProblem(STATE, values.line_of(("format",)), fix)
    try:
        return State.model_validate(values.data)
    except ValidationError as error:
        location, message = explain(error, State)[0]
        raise FileProblem(STATE, values.line_of(location), message) from error


def render_active(active: Active) -> str:
    sections = {
        "Current Objective": quote(active.objective),
        "Next Step": quote(active.next_step),
        "Blocker": quote(active.blocker) if active.blocker else _NO_BLOCKER,
        "Links": fixed_links(ACTIVE, "CHALLENGE", "DASHBOARD"),
    }
    return render_document({"aliases": ["ACTIVE"], "type": "active-state"}, "Active State", sections)


def parse_active(text: str) -> Active:
    sections = parse_document(text, ACTIVE).sections
    blocker = sections.get("Blocker", _NO_BLOCKER)
    return Active(
        objective=unquote(sections.get("Current Objective", "")),
        next_step=unquote(sections.get("Next Step", "")),
        blocker=None if blocker == _NO_BLOCKER else unquote(blocker),
    )


def render_dashboard() -> str:
    sections = {"Entry Points": _ENTRY_POINTS, "Links": fixed_links(DASHBOARD, "CHALLENGE", "ACTIVE")}
    return render_document({"aliases": ["DASHBOARD"], "type": "dashboard"}, "Dashboard", sections)
