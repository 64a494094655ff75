"""The comment for each event that people must see: the outcome, the evidence, the next step."""

import re
from collections.abc import Callable

from limina.core.views import facts, results
from limina.core.views.inert import block, code, inline, verbatim
from limina.core.views.markdown import Links, bullets, counted, fit, paragraphs, section, table
from limina.core.views.status import end_of, findings_link
from limina.kb import layout
from limina.kb.document import render_frontmatter
from limina.kb.measurement import Preflight
from limina.kb.mission import parse_challenge, written
from limina.kb.notes import Guidance
from limina.kb.reader import Kb
from limina.kb.state import Event, Proposal
from limina.kb.text import escape, number, shorten

METRICS_SHOWN = 20
OUTPUT_LINES = 30


def is_announced(event: Event) -> bool:
    return event.kind in _WRITERS


def announcement(kb: Kb, web_url: str, event: Event) -> str:
    links = Links(kb.state.mission, web_url)
    rest = layout.log_path(event.seq)
    if event.kind == "waiting_for_approval":
        rest = layout.proposal_path(_proposal_number(event), "")
    elif event.kind == "finish":
        rest = layout.REPORT
    elif event.kind == "reply":
        rest = kb.note(event.subject or "", Guidance).path
    return fit(_WRITERS[event.kind](kb, links, event), links.url(rest))


def _starter(kb: Kb) -> str:
    """A mention, if whoever started the mission has a login. A local mission records a name."""
    login = re.fullmatch(r"@?([A-Za-z0-9][\w-]{0,38})", kb.state.started_by or "", re.ASCII)
    return f"@{login[1]} " if login else ""


def _question(kb: Kb, links: Links, event: Event) -> str:
    return paragraphs(
        "### 🟡 A question",
        f"{_starter(kb)}The work waits for an answer, and uses no runner meanwhile. Reply in a comment.",
        block(event.text),
    )


def _reply(kb: Kb, links: Links, event: Event) -> str:
    asked = kb.note(event.subject or "", Guidance)
    on_github = re.fullmatch(rf"{re.escape(links.web_url or '')}/[\w/#-]+", asked.source or "")
    url = on_github[0] if on_github else links.url(asked.path)
    return paragraphs(
        f"**The agent replies** to [{inline(asked.author)}'s message]({url}):", block(event.text)
    )


def _proposal_number(event: Event) -> int:
    return int(re.findall(r"\d+", event.text)[0])


def _proposal(kb: Kb, links: Links, event: Event) -> str:
    count = _proposal_number(event)
    proposal = kb.record(layout.proposal_path(count, "proposal.json"), Proposal)
    settings = parse_challenge(kb.text(layout.proposal_path(count, "MISSION.md"))).settings
    patch = kb.data(layout.proposal_path(count, "evaluator.patch")).decode(errors="replace")
    next_step = (
        f"{_starter(kb)}`/limina approve` freezes exactly the settings and the evaluator below, and every "
        "result will rest on them. Any other comment asks for changes."
    )
    return paragraphs(
        f"### 🟡 Proposal {count}: {inline(str(settings.goal))}",
        next_step if kb.state.proposal == count else "This proposal is no longer open.",
        section("#### Settings", verbatim(render_frontmatter(written(settings)), "yaml")),
        section("#### Preflight", _preflight(proposal.preflight)),
        section("#### Evaluator", verbatim(patch, "diff") if patch else "It changes no file."),
        section("#### The agent's reasons", block(proposal.text)),
    )


def _preflight(found: Preflight) -> str:
    metrics = [
        (inline(shorten(name, 80)), number(value), inline(shorten(found.lines.get(name, ""), 200)))
        for name, value in found.metrics.items()
    ]
    figures = {
        "Noise between runs (standard deviation)": (found.noise, number),
        "Smallest gain that a duel usually shows": (found.smallest_gain, number),
        "One run takes": (found.seconds_per_run, facts.duration),
        "Experiments that fit the budget": (found.experiments_in_budget, number),
    }
    return paragraphs(
        table(("Metric", "Baseline", "As one run gave it"), metrics[:METRICS_SHOWN]),
        f"And {counted(len(metrics) - METRICS_SHOWN, 'more metric')}." if metrics[METRICS_SHOWN:] else None,
        bullets(f"{name}: {show(value)}" for name, (value, show) in figures.items() if value is not None),
        *(f"⚠️ {inline(shorten(warning, 1000))}" for warning in found.warnings),
    )


def _baseline(kb: Kb, links: Links, event: Event) -> str:
    replaced = any(later.kind == event.kind for later in kb.events(event.seq))
    found = None if replaced else kb.preflight
    return paragraphs(
        "### ✅ The preflight passed",
        inline(event.text),
        _preflight(found) if found else None,
        results.warning(facts.caveats(kb.state, [])),
        "The mission is now frozen, and the research begins. Comment at any time to steer it.",
    )


def _budget(kb: Kb, links: Links, event: Event) -> str:
    used = " · ".join(f"{row.name}: {row.text}" for row in facts.spending(kb.state))
    return paragraphs(
        "### 🟡 The budget is used up",
        f"{_starter(kb)}{inline(event.text)}",
        escape(f"{used}. {facts.provenance(kb)}"),
        "Nothing is lost, and nothing is spent while the mission waits.",
    )


def _blocked_host(kb: Kb, links: Links, event: Event) -> str:
    what, _, line = event.text.rpartition(" allow it: ")
    return paragraphs(
        "### 🚧 A host was blocked",
        f"{inline(what)} allow it: {code(line)}",
        "The line goes in a mission's settings. They are frozen once work begins; after that, allow a "
        "public host with `/limina source add https://HOST`, or tell the agent to do without.",
    )


def _failure(kb: Kb, links: Links, event: Event) -> str:
    ended = event.kind == "fail"
    fix = "Fix the cause" if kb.state.lineage else "Fix the cause, or edit the mission"
    return paragraphs(
        "### 🔴 The mission failed" if ended else "### 🔴 A run ended with an error",
        end_of(event.text, OUTPUT_LINES),
        f"Everything recorded so far is kept. {links.to('The log', layout.log_path(event.seq))} has the "
        "whole message." + f" {fix}, then comment `/limina resume`." * ended,
    )


def _finish(kb: Kb, links: Links, event: Event) -> str:
    return paragraphs(
        "## 🏁 Complete" + ": target met" * (kb.state.outcome == "target_met"),
        results.standing(kb),
        results.warning(results.all_caveats(kb)),
        f"{facts.tally(kb)}. **Next:** review the findings ({findings_link(kb, links)}).",
        "The agent's final account:",
        block(event.text),
    )


_WRITERS: dict[str, Callable[[Kb, Links, Event], str]] = {
    "waiting_for_answer": _question,
    "reply": _reply,
    "waiting_for_approval": _proposal,
    "waiting_for_budget": _budget,
    "blocked_host": _blocked_host,
    "fail": _failure,
    "error": _failure,
    "baseline": _baseline,
    "finish": _finish,
    "notice": lambda kb, links, event: event.text,
}
