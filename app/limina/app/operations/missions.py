"""Making missions, and steering them."""

from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from limina.app.operations.define import Api, InMission, InProject, Visit
from limina.app.operations.listing import Listing, Show, summary
from limina.app.operations.paging import LIMIT, Cursor, Limit, Page, by_name
from limina.app.operations.shapes import missions as shapes
from limina.core.github.models import Role
from limina.core.knowledge.templates import TEMPLATES, compose_mission
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.operations.missions import EditMission, SetBudget, with_engine
from limina.core.operations.review import Rebase, Reject, RequestVerification
from limina.core.queries import Json
from limina.kb.errors import BadInput
from limina.kb.mission import MAX_MISSION, parse_mission, written
from limina.kb.notes import GuidanceKind
from limina.kb.settings import EngineName
from limina.kb.text import MAX_TITLE

api = Api("Missions")
Text = Annotated[str, Field(max_length=MAX_MISSION)]
MissionFile = Annotated[
    str, Field(max_length=MAX_MISSION, description="A mission file: settings between `---` lines, then text.")
]
NoteId = Annotated[str, Field(pattern=r"^[A-Za-z]{1,2}[0-9]{1,9}$", description="A note's id, such as F001.")]
Amount = Annotated[float, Field(ge=0, le=1e9, strict=True)]
Count = Annotated[int, Field(ge=1, le=10**15, strict=True)]


@api("GET /templates", Page[shapes.Template], resource=True)
def list_templates(visit: Visit, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List the templates that a mission can start from."""
    return by_name(({"name": name} | asdict(each) for name, each in TEMPLATES.items()), "name", cursor, limit)


@api("GET /missions", shapes.Missions, resource=True)
def list_all_missions(
    visit: Visit, show: Show = "current", cursor: Cursor = "", limit: Limit = LIMIT
) -> Json:
    """List the missions of all your projects. `current` leaves out the archived ones."""
    return Listing(show, cursor, limit).everywhere(visit)


@api("GET /missions", shapes.Missions, resource=True)
def list_missions(at: InProject, show: Show = "current", cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List a project's missions, newest first. A draft is a mission that has not started."""
    return Listing(show, cursor, limit).of([at.project])


@api("POST /missions", shapes.Receipt, status=201)
def create_mission(
    at: InProject,
    text: MissionFile | None = None,
    title: Annotated[str, Field(max_length=MAX_TITLE)] | None = None,
    objective: Text | None = None,
    success: Text | None = None,
    context: Text | None = None,
    template: Annotated[str, Field(max_length=80)] | None = None,
    engine: EngineName | None = None,
) -> Json:
    """Make a draft from a mission file's `text`, or just an `objective`. Nothing runs until it starts."""
    mission = None if text is None else parse_mission(text, "text", title=title or "")
    parts = {
        "name": title,
        "objective": objective,
        "success": success,
        "context": context,
        "template": template,
    }
    if mission is None or any(parts.values()):
        mission = compose_mission(mission, **parts)
    return at.project.create(with_engine(mission, engine, "engine"), at.key)


@api("GET", shapes.Mission, resource=True)
def get_mission(at: InMission) -> Json:
    """Show where a mission stands, with its text and its settings."""
    mission = at.kb.mission
    return summary(at.project, at.store) | {
        "sections": mission.sections,
        "settings": written(mission.settings),
    }


@api("PUT", shapes.Receipt)
def edit_mission(at: InMission, text: MissionFile, engine: EngineName | None = None) -> Json:
    """Replace a draft's text and settings. Once work has begun, steer it instead."""
    mission = parse_mission(text, "text", title=at.kb.mission.title)
    return at.submit(EditMission(with_engine(mission, engine, "engine")))


def _control(how: Literal["start", "pause", "resume", "stop", "archive"], does: str, role: Role) -> None:
    def control(at: InMission) -> Json:
        return at.submit(Control(how))

    control.__name__, control.__doc__ = f"{how}_mission", does
    api(f"POST /{how}", shapes.Receipt, role)(control)


_control("start", "Start a draft. From here on it spends, up to its budget.", Role.EDITOR)
_control("pause", "Interrupt the work, to resume it later.", Role.EDITOR)
_control("resume", "Go on with a paused, waiting, stopped or failed mission.", Role.EDITOR)
_control("stop", "End the work. The record and the findings stay.", Role.EDITOR)
_control("archive", "Retire a mission for good. Nothing is deleted.", Role.OWNER)


@api("POST /guidance", shapes.GuidanceReceipt, status=201)
def steer(at: InMission, text: Text = "", kind: GuidanceKind | None = None) -> Json:
    """Send guidance to the agent. With no `kind`, it answers the open question, or else steers."""
    return at.submit(Steer(text, kind))


@api("PATCH /budget", shapes.BudgetReceipt)
def set_budget(
    at: InMission,
    usd: Amount | None = None,
    hours: Amount | None = None,
    experiments: Count | None = None,
    tokens: Count | None = None,
) -> Json:
    """Change what a mission may spend. A limit that you leave out stays as it is."""
    limits = {"usd": usd, "hours": hours, "experiments": experiments, "tokens": tokens}
    if not (changes := tuple(f"{name}={value:.16g}" for name, value in limits.items() if value is not None)):
        raise BadInput(f"Give at least one of {', '.join(limits)}.")
    return at.submit(SetBudget(changes))


@api("POST /findings/{finding}/reject", shapes.Receipt)
def reject_finding(at: InMission, finding: NoteId) -> Json:
    """Take a win out of the champion. Later wins are measured again."""
    return at.submit(Reject(finding))


@api("POST /findings/{finding}/verify", shapes.Receipt)
def verify_finding(at: InMission, finding: NoteId) -> Json:
    """Have a finding measured again. The result arrives as an event."""
    return at.submit(RequestVerification(finding))


@api("POST /rebase", shapes.Receipt)
def rebase_mission(at: InMission) -> Json:
    """Move the work onto the default branch's tip."""
    return at.submit(Rebase(at.project.head()))
