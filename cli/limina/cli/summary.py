"""A mission's status, for a terminal."""

from itertools import islice
from typing import TYPE_CHECKING

from limina.cli.output import emit, table
from limina.core import budget, queries
from limina.core.findings import findings_branch, has_findings
from limina.core.local import LocalProject
from limina.core.store.branch import kb_branch
from limina.core.views.headline import headline
from limina.kb import layout
from limina.kb.caveats import caveats_of
from limina.kb.document import render_frontmatter
from limina.kb.mission import parse_challenge, written
from limina.kb.notes import Finding, qualified
from limina.kb.reader import Kb
from limina.kb.state import Proposal, State, Status
from limina.kb.text import number

if TYPE_CHECKING:
    from limina.core.github.project import GitHubProject

FINDINGS_SHOWN = 10


def show_status(project: "LocalProject | GitHubProject", mission: int) -> None:
    store = project.store(mission)
    kb, now = store.read(), store.clock()
    state, standing = kb.state, kb.state.standing
    working = state.lease is not None and project.is_alive(state.lease.holder)
    if not working and state.lease:
        now = state.lease.last_write
    here = isinstance(project, LocalProject)
    place = project.root if isinstance(project, LocalProject) else project.repository.web_url
    outcome = f" ({state.outcome.replace('_', ' ')})" if state.outcome else ""
    rows = {
        "Goal": kb.mission.settings.goal,
        "Baseline": standing and number(standing.baseline),
        "Champion": standing and headline(kb),
        "Engine": state.engine and ", ".join([state.engine, *caveats_of(state)]),
        "Spent": budget.summary(state, now),
        "Measuring": working and _measuring(state),
        "Next": kb.active.next_step,
        "Blocker": kb.active.blocker if state.status != Status.FAILED else None,
        "Record": f"branch {kb_branch(mission)} in {place}",
        "Issue": not here and f"{place}/issues/{mission}",
        "Changes": has_findings(kb) and f"branch {findings_branch(mission)}",
        "Pull request": (pull := state.publication.open) and f"{place}/pull/{pull.number}",
    }
    findings = list(islice(kb.newest(Finding), FINDINGS_SHOWN))[::-1]
    blocks = [
        f"\nMission {mission}: {kb.mission.title}\n{state.status}{outcome}",
        table((name, value) for name, value in rows.items() if value),
        findings
        and "Findings\n"
        + table((note.id, qualified(note.verdict or "", note.imported), note.title) for note in findings),
        state.status == Status.FAILED and kb.active.blocker,
        state.proposal and _proposal(kb, state.proposal),
        _advice(kb, working or not here, "run" if here else "start"),
    ]
    emit(queries.status(kb, now), "\n\n".join(str(block) for block in blocks if block))


def _measuring(state: State) -> str | None:
    runners = f", on {len(state.crew) + 1} runners" if state.crew else ""
    return ", ".join(state.measuring) + runners if state.measuring else None


def _proposal(kb: Kb, number: int) -> str:
    """Exactly what approval would freeze."""
    proposal = kb.record(layout.proposal_path(number, "proposal.json"), Proposal)
    settings = parse_challenge(kb.text(layout.proposal_path(number, "MISSION.md"))).settings
    patch = kb.data(layout.proposal_path(number, "evaluator.patch")).decode(errors="replace")
    measured = ", ".join(f"{name} {value:.4g}" for name, value in proposal.preflight.metrics.items())
    parts = [f"Proposal {number}: {proposal.text}", render_frontmatter(written(settings)), patch.rstrip()]
    parts += [f"Preflight: {measured}", *(f"Warning: {warning}" for warning in proposal.preflight.warnings)]
    return "\n\n".join(filter(None, parts))


def _advice(kb: Kb, working: bool, verb: str) -> str | None:
    state, mission = kb.state, kb.state.mission
    if state.proposal:
        return f"Approve it with `limina steer {mission} --kind approval`, or steer with what should change."
    if state.waiting_for == "answer":
        return f'Answer with `limina steer {mission} "..."`.'
    if state.status == Status.RUNNING and not working and state.engine != "external":
        return f"No process is working on it. Go on with `limina run {mission}`."
    if state.status in (Status.CREATED, Status.PAUSED, Status.FAILED):
        return f"{'Start' if state.status == Status.CREATED else 'Resume'} it with `limina {verb} {mission}`."
    if state.wins:
        latest = state.wins[-1]
        return f"Measure it again with `limina verify {mission} {latest.finding or latest.experiment}`."
    return None
