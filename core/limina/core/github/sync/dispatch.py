"""Starting a mission from `workflow_dispatch`: take an issue, or open one."""

from dataclasses import dataclass
from datetime import timedelta

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Uncertain
from limina.core.github.models import Issue
from limina.core.github.site import Site
from limina.core.github.sync.conversation import LABEL
from limina.core.github.sync.intake import Intake
from limina.core.github.sync.issue_text import dispatch_marker, for_github, issue_body
from limina.core.github.sync.trouble import telling_trouble
from limina.core.operations.missions import with_engine
from limina.kb.errors import BadInput
from limina.kb.mission import Mission, parse_mission
from limina.kb.text import decode, shorten

_RERUNS_FOR = timedelta(days=31)


@dataclass(frozen=True)
class Dispatch:
    """GitHub lets only those with write access dispatch, so `actor` is an editor. `ref` is where to read."""

    run: int
    actor: str
    ref: str | None = None
    issue: str = ""
    mission: str = ""
    title: str = ""
    objective: str = ""
    engine: str = ""


def start_dispatched(site: Site, dispatch: Dispatch) -> int:
    """Return the mission's number. Running the same dispatch again opens no second issue."""
    repository, engine = site.repository, None if dispatch.engine in ("", "automatic") else dispatch.engine
    if sum(map(bool, (dispatch.issue, dispatch.mission, dispatch.objective))) != 1:
        raise BadInput(
            "Give exactly one of the inputs `issue`, `mission` (a file) and `objective` (with `title`)."
        )
    name = f"dispatch-{dispatch.run}"
    if dispatch.issue:
        issue = repository.issue(issue_number(dispatch.issue))
    else:
        mission = for_github(with_engine(_mission(repository, dispatch), engine, "The input `engine`"))
        body = f"{issue_body(mission)}\n\n{dispatch_marker(dispatch.run)}"
        issue = _open(site, dispatch.title or mission.title, body, dispatch_marker(dispatch.run))
        engine = None  # The text names it now.
    with telling_trouble(site, issue.number):
        intake = Intake(repository, site.store(issue.number), issue)
        intake.start(name, dispatch.actor, engine, vouched=not dispatch.issue)
    return issue.number


def issue_number(text: str) -> int:
    digits = text.strip().rpartition("/")[2].removeprefix("#")
    if not (digits.isdecimal() and len(digits) < 11 and int(digits)):
        raise BadInput(f"The input `issue` must be an issue's number, and is `{shorten(text, 60)}`.")
    return int(digits)


def _mission(repository: GitHubRepository, dispatch: Dispatch) -> Mission:
    if not dispatch.mission:
        title = dispatch.title or shorten(dispatch.objective, 80)
        return parse_mission(dispatch.objective, "The input `objective`", title=title)
    path = dispatch.mission.removeprefix("./").lstrip("/")
    if ".." in path.split("/") or (file := repository.read_file(path, dispatch.ref)) is None:
        raise BadInput(
            f"The repository has no mission file `{shorten(path, 200)}`. Commit and push it first."
        )
    return parse_mission(decode(file.content, path), path, title=dispatch.title)


def _open(site: Site, title: str, body: str, marker: str) -> Issue:
    repository, since = site.repository, site.clock() - _RERUNS_FOR
    for tries_left in (2, 1, 0):
        for issue in repository.issues(state="all", label=LABEL, since=since):
            if issue.author.is_bot and issue.body.endswith(marker):
                return issue
        try:
            return repository.create_issue(title, body, [LABEL])
        except Uncertain:
            if not tries_left:
                raise
            repository.sleep(3)
    raise AssertionError
