"""What every view says about a mission, as plain text, so that Markdown and HTML agree."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from limina.core import budget
from limina.core.views.headline import gain_within
from limina.core.views.markdown import counted
from limina.kb import layout
from limina.kb.caveats import NOT_ISOLATED, NOT_SANDBOXED, caveats_of
from limina.kb.document import parse_document
from limina.kb.lineage import Win
from limina.kb.notes import NOT_REFEREED, Experiment, Finding
from limina.kb.probes import summarise
from limina.kb.reader import Kb
from limina.kb.state import State, Status
from limina.kb.text import number, shorten, unquote
from limina.kb.usage import CostSource

TIME = "Time"
REVISION_COLUMNS = ("Revision", "Failed runs", "Medians")
CAVEATS = {
    NOT_REFEREED: "it came from another kb, and Limina did not measure it.",
    NOT_ISOLATED: "it ran outside Limina's sandbox, where it could read hidden files and disturb timings.",
    NOT_SANDBOXED: "measured code ran unconfined, where it could reach hidden files and its own scoring.",
}
_WAITS = {
    "answer": "Waiting for an answer",
    "approval": "Waiting for approval",
    "budget": "Waiting for more budget",
    "sleep": "Sleeping",
    "retry": "Waiting to try again",
}
_COST_SOURCES = {
    CostSource.PROVIDER: "as the provider reported it",
    CostSource.PRICE_LIST: "estimated from a price list",
    CostSource.OPERATOR: "at the operator's rate",
    CostSource.UNPRICED: "leaving out a model that has no price",
}
_LIMITS = {"usd": "Cost", "tokens": "Tokens", "hours": TIME, "experiments": "Experiments"}


def moment(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M} UTC"


def state_name(state: State) -> str:
    if state.waiting_for:
        return _WAITS[state.waiting_for] + (f" (until {moment(state.wake_at)})" if state.wake_at else "")
    if state.status == Status.COMPLETE and state.outcome == "target_met":
        return "Complete: target met"
    return "Not started" if state.status == Status.CREATED else state.status.capitalize()


def verdict_name(note: Experiment) -> str:
    if note.verdict is None:
        return "Measuring" if note.kind else "Not refereed"
    return note.verdict.replace("_", " ").capitalize()


def caveats(state: State, results: Iterable[Experiment]) -> list[str]:
    """A result keeps the caveats of the run that measured it, whatever the mission does now."""
    return sorted({*caveats_of(state), *(caveat for note in results for caveat in note.caveats)})


def kept_wins(state: State) -> list[Win]:
    return [win for win in state.wins if win.fate != "rejected"]


def remarks(state: State, note: Experiment) -> list[str]:
    """What must be said beside an experiment's verdict."""
    if (win := state.win_of(note.id)) and win.fate == "rejected":
        return [*note.caveats, "rejected in review" if win.rejected_by else "dropped after a review"]
    return note.caveats


def unmeasured(kb: Kb) -> str:
    """For a mission that has no baseline → best."""
    if (goal := kb.mission.settings.goal) is None:
        if kb.state.lineage is None:
            return "Nothing is measured yet."
        return "An investigation: the referee records evidence, and there is no metric to beat."
    if kb.state.lineage:
        return f"The goal is to {goal}. The champion has changed, and has yet to meet the baseline again."
    return f"The goal is to {goal}. The baseline is not measured yet."


def tally(kb: Kb) -> str:
    """`5 experiments, 2 wins, 3 findings`."""
    counts = {
        "experiment": kb.state.counts.get(Experiment.prefix),
        "win": len(kept_wins(kb.state)),
        "finding": kb.state.counts.get(Finding.prefix),
    }
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count) or "No experiment"


def failure(cause: str, lines: int) -> tuple[str, str]:
    """Its first sentence, and the end of the output after the line that names the command."""
    first, _, rest = cause.strip().partition("\n")
    tail = "\n".join(rest.split("\n")[-lines:])[-200 * lines :]
    command = shorten(rest.partition("\n")[0], 300)
    return shorten(first, 1000), rest if tail == rest else f"{command}\n…\n{tail}"


def standing_is_of(state: State, experiment: str) -> bool:
    """Whether baseline against best was measured on the champion that this win made."""
    return bool(state.standing and state.standing.source.startswith(f"{layout.data_folder(experiment)}/"))


def standing_notes(kb: Kb) -> list[str]:
    """The sentences under baseline → best."""
    settings, standing, wins = kb.mission.settings, kb.state.standing, kept_wins(kb.state)
    if standing is None:
        return []
    notes = []
    if standing.gain is not None and standing.interval:
        notes.append(
            f"Median gain within fresh pairs of runs: {gain_within(standing.gain, standing.interval)}."
        )
    if wins and not standing_is_of(kb.state, wins[-1].experiment):
        notes.append(f"The win {wins[-1].experiment} is not in this figure yet.")
    if (target := settings.target_value(standing.baseline)) is not None and settings.target:
        share = f" ({abs(settings.target.value):g}% better)" if settings.target.percent else ""
        notes.append(
            f"The target of {number(target)}{share} is {'met' if standing.target_met else 'not met'}."
        )
    return notes


def next_step(kb: Kb) -> str | None:
    state = kb.state
    if state.lineage is None:
        return "Run the preflight, and measure the baseline." if state.status == Status.RUNNING else None
    return None if state.status == Status.ARCHIVED else kb.active.next_step


def revisions(kb: Kb, note: Experiment) -> list[tuple[str, str, str]]:
    """What an investigation's command did at each revision."""
    rows = []
    for name, found in summarise(kb.measurement(note.id)).items() if note.kind == "probe" else ():
        medians = ", ".join(f"{metric} {number(value)}" for metric, value in found.metrics.items())
        rows.append((name, f"{found.failures} of {found.runs}", medians))
    return rows


def final_account(kb: Kb) -> str | None:
    """What the agent said when it last finished."""
    if kb.files.read(layout.REPORT) is None:
        return None
    return unquote(parse_document(kb.text(layout.REPORT), layout.REPORT).preamble)


@dataclass(frozen=True)
class Spent:
    name: str
    text: str
    share: float


def spending(state: State) -> list[Spent]:
    used, rows = budget.used(state.spent()), []
    for limit, value in used.items():
        if (allowed := getattr(state.limits, limit)) is None:
            continue
        share = min(value / allowed, 1) if allowed else 0
        rows.append(Spent(_LIMITS[limit], f"{_amount(limit, value)} of {_amount(limit, allowed)}", share))
    return rows


def _amount(limit: budget.Limit, value: float) -> str:
    if limit == "hours":
        return duration(value * 3600)
    return budget.amount(limit, value) if limit == "usd" else f"{value:,.0f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2g} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)


def provenance(kb: Kb) -> str:
    """Where the cost and the time come from."""
    state, spent = kb.state, kb.state.spent()
    sources = " and ".join(_COST_SOURCES[source] for source in spent.usage.cost_sources)
    text = (
        f"The cost is for {spent.usage.tokens:,} tokens, {sources}."
        if sources
        else "No model use was counted."
    )
    if (forfeited := spent.usd - spent.usage.usd) >= 0.005:
        text += f" It includes ${forfeited:,.2f} that lost runs had reserved."
    text += " The time is that of all runners together." * (kb.mission.settings.parallel > 1)
    return text + " Your own agent's use is not seen here." * (state.engine == "external")
