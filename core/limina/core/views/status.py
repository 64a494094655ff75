"""The one status view: the issue's status comment, a job's summary and the branch's README."""

from itertools import islice
from urllib.parse import quote_plus

from limina.core.findings import findings_branch
from limina.core.views import facts, results
from limina.core.views.chart import progress_chart
from limina.core.views.choices import what_to_type
from limina.core.views.inert import block, inline, output
from limina.core.views.markdown import Links, counted, fit, paragraphs, section, table
from limina.kb import layout
from limina.kb.links import CHALLENGE, DASHBOARD
from limina.kb.notes import Experiment, Finding
from limina.kb.reader import Kb
from limina.kb.state import Status
from limina.kb.text import escape

LATEST = 5
BAR_CELLS = 10
_ICONS = {
    Status.CREATED: "⚪",
    Status.RUNNING: "🔬",
    Status.WAITING: "🟡",
    Status.PAUSED: "⏸️",
    Status.STOPPED: "⏹️",
    Status.FAILED: "🔴",
    Status.COMPLETE: "🏁",
    Status.ARCHIVED: "📦",
}


def status_comment(kb: Kb, web_url: str) -> str:
    links = Links(kb.state.mission, web_url)
    return fit(status_view(kb, links), links.url(DASHBOARD))


def job_summary(kb: Kb, web_url: str) -> str:
    number = kb.state.mission
    about = f"Mission {number}. Steer it on [its issue]({web_url}/issues/{number})."
    return paragraphs(f"# {inline(kb.mission.title)}", about, status_comment(kb, web_url)) + "\n"


def status_view(kb: Kb, links: Links) -> str:
    """For the README, which every transaction writes, it reads a fixed number of notes."""
    state, on_issue = kb.state, links.web_url is not None
    latest, wins = list(islice(kb.newest(Experiment), LATEST)), facts.kept_wins(state)
    behind = [kb.note(win.experiment, Experiment) for win in (wins if on_issue else wins[-1:])]
    only_some = state.counts.get(Experiment.prefix, 0) > LATEST
    return paragraphs(
        f"## {_ICONS[state.status]} {facts.state_name(state)}",
        _obstacle(kb, links),
        results.standing(kb),
        results.warning(facts.caveats(state, [*latest, *behind])),
        progress_chart(kb),
        _measuring(kb),
        _next_step(kb),
        section(
            f"#### {facts.tally(kb)}" + f" · the latest {LATEST}" * only_some,
            results.experiments(kb, latest, links),
        ),
        None if kb.mission.settings.goal else _latest_findings(kb, links),
        _spend(kb),
        section("#### What you can type", what_to_type(state, on_issue=on_issue)),
        _footer(kb, links),
    )


def without_clock(body: str) -> str:
    """The view without the one row that changes while nothing happens."""
    return "\n".join(line for line in body.strip().splitlines() if not line.startswith(f"| {facts.TIME} |"))


def end_of(cause: str, lines: int) -> str:
    first, tail = facts.failure(cause, lines)
    return paragraphs(inline(first), output(tail) if tail else None)


def findings_link(kb: Kb, links: Links) -> str:
    """The latest pull request or, until there is one, a search that will find it."""
    branch, pulls = findings_branch(links.mission), kb.state.publication.pulls
    if links.web_url is None:
        return f"Branch `{branch}`"
    path = f"pull/{pulls[-1].number}" if pulls else f"pulls?q={quote_plus(f'is:pr head:{branch}')}"
    return f"[Pull request]({links.web_url}/{path})"


def _obstacle(kb: Kb, links: Links) -> str | None:
    state, text = kb.state, kb.active.blocker
    if state.wake_at:
        waits = (e.text for e in kb.events(state.seq - 20) if e.kind == f"waiting_for_{state.waiting_for}")
        text = [None, *waits][-1]
    if not text:
        return None
    if state.status == Status.FAILED or state.waiting_for == "retry":
        return end_of(text, 8)
    if state.waiting_for == "approval" and state.proposal:
        return f"{inline(text)} {links.to('Read it', layout.proposal_path(state.proposal, ''))}."
    if state.waiting_for == "budget":
        return inline(text)
    shown = block(text if len(text) <= 1500 else f"{text[:1500]}…")
    return shown if state.waiting_for in ("answer", "sleep") else paragraphs("**Blocker**", shown)


def _measuring(kb: Kb) -> str | None:
    state = kb.state
    if not state.measuring or state.status != Status.RUNNING:
        return None
    runners = f", on {counted(len(state.leases), 'runner')}" * bool(state.crew)
    return f"**Measuring:** {', '.join(state.measuring)}{runners}"


def _next_step(kb: Kb) -> str | None:
    step, pending = facts.next_step(kb), len(kb.state.pending)
    unread = f" ({counted(pending, 'message')} still to reach the agent.)" if pending else ""
    return step and f"**Next:** {inline(step)}{unread}"


def _latest_findings(kb: Kb, links: Links) -> str:
    notes = islice(kb.newest(Finding), LATEST)
    return section("#### Latest findings", "\n".join(f"- {links.note(n)} {inline(n.title)}" for n in notes))


def _spend(kb: Kb) -> str:
    rows = [(row.name, escape(row.text), _bar(row.share)) for row in facts.spending(kb.state)]
    return paragraphs(table(("Budget", "Used", ""), rows), f"<sub>{escape(facts.provenance(kb))}</sub>")


def _bar(share: float) -> str:
    full = max(int(share * BAR_CELLS), share > 0)
    return f"`{'█' * full}{'░' * (BAR_CELLS - full)}`"


def _footer(kb: Kb, links: Links) -> str:
    parts = [
        findings_link(kb, links) if kb.state.wins or kb.state.outcome else None,
        links.to("Final account", layout.REPORT) if kb.state.outcome else None,
        links.to("Mission", CHALLENGE),
        links.to("Every note and sample", DASHBOARD),
        kb.state.engine and f"Engine: {kb.state.engine}",
    ]
    return f"<sub>{' · '.join(filter(None, parts))}</sub>"
