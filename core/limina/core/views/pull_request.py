"""The findings pull request, and the check run of each win in it."""

from limina.core.findings import findings_branch, report_path
from limina.core.views import facts, results
from limina.core.views.headline import change
from limina.core.views.inert import block, defused, inline
from limina.core.views.markdown import Links, bullets, counted, fit, folded, paragraphs, section
from limina.core.views.protection import protection
from limina.kb import layout
from limina.kb.lineage import Standing
from limina.kb.measurement import Measurement, Verdict
from limina.kb.notes import ChallengeReview, Experiment, Finding
from limina.kb.reader import Kb
from limina.kb.text import fenced, shorten

ROWS_SHOWN = 10
_MEASURED_APART = (
    "This is the baseline against all that is here, in runs of its own. Each win's figures are below."
)


def pull_request(kb: Kb, web_url: str, experiments: list[str]) -> tuple[str, str]:
    """The title and the body. `experiments` are the wins in it, oldest first; there may be none."""
    mission, links = kb.state.mission, Links(kb.state.mission, web_url)
    wins = [kb.note(name, Experiment) for name in experiments]
    others = [note for note in kb.newest(Experiment) if note.verdict not in (None, Verdict.WIN)]
    failed = [note for note in others if note.verdict != Verdict.RECORDED and not _overtaken(kb, note)]
    recorded = [note for note in others if note.kind == "probe" and note.verdict == Verdict.RECORDED]
    reviews = kb.all(ChallengeReview)
    report = f"{web_url}/blob/{findings_branch(mission)}/{report_path(mission)}"
    account = facts.final_account(kb) if kb.state.outcome else None
    result, claim = _claim(kb, wins)
    body = paragraphs(
        claim,
        results.warning(results.all_caveats(kb, [*wins, *others])),
        f"From mission #{mission}. [The report]({report}) has every finding, the negative ones too.",
        section("## Evidence", results.experiments(kb, wins, links) if wins else _some(kb, recorded, links)),
        section("## What was protected", protection(kb, wins) if wins else None),
        section(
            "## What failed", _some(kb, failed, links) or ("No experiment has failed." if wins else None)
        ),
        section("## Check it yourself", _verify(kb, wins or recorded[:1] or failed[:1])),
        _how_to_review(kb, wins),
        section("## The wins", *(_win(kb, note, reviews, links) for note in wins)),
        section("## The agent's final account", account and block(account)),
    )
    return defused(f"{shorten(kb.mission.title, 120)} · {shorten(result, 80)}"), fit(body, report)


def check_run(kb: Kb, web_url: str, experiment: str) -> tuple[str, str]:
    """The title and the summary, which names the trees that were measured."""
    note, links = kb.note(experiment, Experiment), Links(kb.state.mission, web_url)
    trees = kb.measurement(note.id).plan.trees
    title = f"{facts.verdict_name(note)}: {note.metric} {results.values(note)}"
    measured = [
        f"Candidate tree: `{trees.candidate}`",
        f"Champion tree: `{trees.champion}`",
        f"Base commit: `{note.base}`",
    ]
    summary = paragraphs(
        results.warning(note.caveats),
        results.experiments(kb, [note], links),
        section("### What was measured", bullets(measured)),
        section("### What was protected", protection(kb, [note])),
        section("### Check it yourself", _verify(kb, [note])),
        _win(kb, note, kb.all(ChallengeReview), links),
    )
    title = shorten(title, 150) + "".join(f"; {caveat}" for caveat in note.caveats)
    return defused(title), fit(summary, links.url(note.path))


def _claim(kb: Kb, wins: list[Experiment]) -> tuple[str, str]:
    """For the title, and for the opening. The mission's figure is claimed only if it measured these wins."""
    standing, goal = kb.state.standing, kb.mission.settings.goal
    if not (wins and goal):
        findings = counted(kb.state.counts.get(Finding.prefix, 0), "finding")
        return f"report of {findings}", f"**This adds a report of {findings}.** It holds no win to merge."
    if standing and _standing_measures(kb, standing, wins):
        is_apart = standing.source != layout.measurement_path(wins[-1].id)
        opening = paragraphs(results.standing(kb), _MEASURED_APART if is_apart else None)
        return f"{goal.metric} {change(standing.baseline, standing.best)}", opening
    result = f"{counted(len(wins), 'win')} on {goal.metric}"
    if len(wins) == 1:
        result = f"{goal.metric} {results.values(wins[0])}"
    context = ["Each win here was measured against the champion before it."]
    if standing and standing.gain is not None:
        whole = f"{inline(goal.metric)} {change(standing.baseline, standing.best)}"
        context += [f"The whole mission, from its baseline: {whole}.", *facts.standing_notes(kb)]
    return result, paragraphs(f"### {inline(result)}", " ".join(context))


def _standing_measures(kb: Kb, standing: Standing, wins: list[Experiment]) -> bool:
    """Whether these wins, and nothing else, lead from the baseline to the tree that was measured."""
    if standing.source == layout.PREFLIGHT:
        return False
    whole, steps = kb.record(standing.source, Measurement).plan.trees, [kb.measurement(n.id) for n in wins]
    starts = [*(step.plan.trees.champion for step in steps), whole.candidate]
    return starts == [whole.champion, *(step.plan.trees.candidate for step in steps)]


def _overtaken(kb: Kb, note: Experiment) -> bool:
    """Its champion was replaced while it was measured, which says nothing against it."""
    undecided = note.verdict == Verdict.INCONCLUSIVE and note.has_evidence and not note.imported
    return undecided and bool(kb.measurement(note.id).outdated)


def _some(kb: Kb, notes: list[Experiment], links: Links) -> str:
    more = f"The report has the {len(notes) - ROWS_SHOWN:,} before these." if notes[ROWS_SHOWN:] else None
    return paragraphs(results.experiments(kb, notes[:ROWS_SHOWN], links), more)


def _finding_of(kb: Kb, note: Experiment) -> str | None:
    """A win that was measured again keeps its first finding."""
    if (win := kb.state.win_of(note.id)) and win.finding:
        return win.finding
    return next((name for name in note.links if name.startswith(Finding.prefix)), None)


def _verify(kb: Kb, notes: list[Experiment]) -> str:
    commands = [f"limina verify {kb.state.mission} {_finding_of(kb, note) or note.id}" for note in notes]
    how = "In a clone, this measures again on your machine, and exits 1 if the result does not hold:"
    return paragraphs(how, fenced("\n".join(commands), "sh")) if commands else ""


def _how_to_review(kb: Kb, wins: list[Experiment]) -> str | None:
    if not wins:
        return None
    return (
        "Merge to accept these wins, or close to reject them. A review goes to the agent as guidance, and "
        f"`/limina reject {_finding_of(kb, wins[-1]) or wins[-1].id}` drops one win."
    )


def _win(kb: Kb, note: Experiment, reviews: list[ChallengeReview], links: Links) -> str:
    finding = kb.note(name, Finding) if (name := _finding_of(kb, note)) else None
    files = [
        links.note(finding) if finding else None,
        links.to("Patch", layout.patch_path(note.id)),
        links.to("Samples", layout.measurement_path(note.id)),
    ]
    win = kb.state.win_of(note.id)
    targets = {name or note.id, *(win.experiments if win else [note.id])}
    about = [review for review in reviews if review.target_id in targets]
    return paragraphs(
        f"### {note.id} {inline(note.title)}",
        f"{inline(note.reason or '')} {' · '.join(filter(None, files))}",
        folded("The agent's finding", block(finding.text("Finding"))) if finding else None,
        _challenge(about[-1], links) if about else None,
    )


def _challenge(review: ChallengeReview, links: Links) -> str:
    summary, issues = review.text("Summary"), review.text("Critical Issues")
    return paragraphs(
        f"**Challenge review** {links.note(review)} tried to break this win. It changes no verdict.",
        summary and block(summary),
        section("Critical issues:", issues and block(issues)),
    )
