"""The `external` engine: a person's own agent, which calls the tools from their working tree."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from limina.action.brief import instructions
from limina.action.options import RunOptions
from limina.action.scribe import Scribe
from limina.action.supervisor.inbox import render_guidance
from limina.action.tools.calling import READING_TOOLS, call_tool, described_tools
from limina.action.tools.desk import Desk
from limina.core.lifecycle import require_running
from limina.core.local import LocalProject
from limina.core.operations.control import Wake
from limina.core.operations.guidance import Acknowledge
from limina.core.store.transaction import Result
from limina.kb.errors import Refused
from limina.kb.notes import Guidance
from limina.kb.settings import EngineName
from limina.kb.state import Status

if TYPE_CHECKING:
    from limina.action.lab.experiments import Experiments


def open_to_tools(project: LocalProject, mission: int, options: RunOptions) -> None:
    """Preflight a mission that has just been started, and note the working tree as it is."""
    from limina.action.supervisor.run import leased_lab
    from limina.action.workspace import OwnWorkspace

    with leased_lab(project, mission, options) as lab:
        if lab.scribe.kb.state.lineage is None:
            head = project.head()
            lab.begin(head, OwnWorkspace.snapshot(project.code, project.root, f"refs/limina/{mission}/start"))


def newest_own_mission(project: LocalProject) -> int:
    states = (project.store(number).read().state for number in reversed(project.missions()))
    begun = [
        s for s in states if s.engine == EngineName.EXTERNAL and s.lineage and s.status != Status.ARCHIVED
    ]
    if not begun:
        raise Refused(
            "No mission of yours has started. Run `limina --local mission create MISSION.md --engine "
            "external`, then `limina --local start N`."
        )
    return next((state for state in begun if state.status == Status.RUNNING), begun[0]).mission


def use_tool(
    project: LocalProject,
    mission: int,
    options: RunOptions,
    name: str,
    arguments: Mapping[str, Any],
    key: str | None,
) -> Result:
    scribe = Scribe(project.store(mission), options.report)
    external = scribe.kb.state.engine == EngineName.EXTERNAL
    if not external and name not in READING_TOOLS:
        raise Refused(
            f"Mission {mission} has its own agent. To be the agent, make one with `--engine external`."
        )
    if scribe.kb.state.wake_at and external:
        scribe.do(Wake())
    _protect_secrets(project, mission, options)
    result = call_tool(
        Desk(project, scribe, lambda: _experiments(project, mission, options)), name, arguments, key
    )
    if name in ("conclude", "checkpoint"):
        project.publish(mission, scribe.kb.state.epoch, final=True)
    if name == "checkpoint" and scribe.kb.state.status == Status.COMPLETE:
        from limina.action.lab.equipment import kept_folder

        shutil.rmtree(kept_folder(project, options, mission), ignore_errors=True)
    if name == "brief":
        result |= {"instructions": instructions(), "tools": described_tools()}
    if external and (pending := tuple(scribe.kb.state.pending)):
        result["guidance"] = render_guidance([scribe.kb.note(name, Guidance) for name in pending])
        scribe.do(Acknowledge(pending))
    return result


def _protect_secrets(project: LocalProject, mission: int, options: RunOptions) -> None:
    from limina.action.credentials import PROVIDER_KEYS, SHORTEST_KEY

    available = project.resources()[1]
    for name in (*project.store(mission).read().mission.settings.secrets, *PROVIDER_KEYS):
        if len(value := available.get(name, "")) >= (SHORTEST_KEY if name in PROVIDER_KEYS else 1):
            project.redactor.add(value)


@contextmanager
def _experiments(project: LocalProject, mission: int, options: RunOptions) -> Iterator["Experiments"]:
    from limina.action.lab.experiments import Experiments
    from limina.action.supervisor.run import leased_lab
    from limina.action.workspace import OwnWorkspace

    kb = project.store(mission).read()
    require_running(kb.state)
    if kb.state.lineage is None:
        raise Refused(f"Mission {mission} has not passed its preflight. Run `limina start {mission}`.")
    # A clone has the record but not the working tree that was noted, which is never pushed.
    start = project.git.resolve(f"{kb.state.start_tree}^{{tree}}") or kb.state.lineage.base_tree
    hidden = kb.mission.settings.hidden
    workspace = OwnWorkspace(
        project.code, project.root, start_tree=start, hidden=hidden, redactor=project.redactor
    )
    with (
        leased_lab(project, mission, options) as lab,
        closing(Experiments(lab, workspace)) as experiments,
    ):
        experiments.finish_measuring()
        yield experiments
