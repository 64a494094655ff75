"""Reading what a mission has recorded."""

import io
import zipfile
from itertools import zip_longest
from typing import Annotated

from pydantic import Field

from limina.app.operations.define import Api, Download, InMission, InProject
from limina.app.operations.listing import several_at_once
from limina.app.operations.paging import LIMIT, Cursor, Limit, Page, in_order, page, position
from limina.app.operations.shapes import records as shapes
from limina.core import queries
from limina.core.knowledge.analytics import analytics
from limina.core.queries import Json
from limina.core.views.page import report_page
from limina.kb.errors import Unknown
from limina.kb.measurement import Preflight
from limina.kb.notes import Guidance, Run
from limina.kb.state import Event

api = Api("Records")
Since = Annotated[int, Field(ge=0, le=10**9, description="Begin after the event with this `seq`.")]
Query = Annotated[str, Field(min_length=1, max_length=1000, description="Plain words: none is an operator.")]
HITS_PER_MISSION = 100


@api("GET /events", Page[Event], resource=True)
def list_events(at: InMission, since: Since = 0, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List a mission's events, oldest first."""
    return page(at.kb.events(since), lambda event: position(event.seq), cursor, limit)


@api("GET /preflight", Preflight, resource=True)
def get_preflight(at: InMission) -> Preflight:
    """Show what the baseline did against itself before work began."""
    if (preflight := at.kb.preflight) is None:
        raise Unknown("There is no preflight result yet. A mission's first run makes it.")
    return preflight


@api("GET /guidance", Page[shapes.Guidance])
def list_guidance(at: InMission, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List what people have said, oldest first, and whether it has reached the agent."""
    notes = (queries.describe(note) | {"text": note.text("Message")} for note in at.kb.all(Guidance))
    return in_order(notes, cursor, limit)


@api("GET /runs", Page[shapes.Run])
def list_runs(at: InMission, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """List a mission's runs, with what each used and how it ended."""
    return in_order(map(queries.describe, at.kb.all(Run)), cursor, limit)


@api("GET /review", shapes.Review, resource=True)
def review_mission(at: InMission) -> Json:
    """List all hypotheses, experiments, findings and guidance, with the referee's verdicts."""
    return queries.review(at.kb)


@api("GET /search", Page[shapes.Hit])
def search(at: InProject, query: Query, cursor: Cursor = "", limit: Limit = LIMIT) -> Json:
    """Search the notes of every mission. Each mission's best hit comes before any second best."""

    def hits(number: int) -> list[Json]:
        found = queries.search(at.project.store(number), query, HITS_PER_MISSION)
        return [{"mission": number} | hit for hit in found]

    ranked = several_at_once(hits, at.project.missions()[::-1])
    return in_order((hit for rank in zip_longest(*ranked) for hit in rank if hit), cursor, limit)


@api("GET /analytics", shapes.Analytics)
def get_project_analytics(at: InProject) -> Json:
    """Count what all missions used and found, in total and by day."""
    return analytics(several_at_once(lambda number: at.project.store(number).read(), at.project.missions()))


@api("GET /analytics", shapes.Analytics)
def get_mission_analytics(at: InMission) -> Json:
    """Count what a mission used and found, in total and by day."""
    return analytics([at.kb])


@api("GET /report", "text/html")
def get_report(at: InMission) -> Download:
    """Get a mission as one self-contained HTML page."""
    return Download(f"mission-{at.number}.html", "text/html", report_page(at.kb).encode())


@api("GET /export", "application/zip")
def export_mission(at: InMission) -> Download:
    """Get a mission's `kb/` folder as a zip file. The same kb gives the same bytes."""
    snapshot, packed = at.store.snapshot(), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, data in snapshot.files("kb").items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return Download(f"mission-{at.number}.zip", "application/zip", packed.getvalue())
