"""The report that goes with the winning commits: every finding, the negative ones too."""

from limina.core.store.branch import kb_branch
from limina.core.views import facts, results
from limina.core.views.inert import block, inline
from limina.core.views.markdown import bullets, paragraphs, section
from limina.kb.notes import Experiment, Finding, Hypothesis
from limina.kb.reader import Kb

# GitHub shows no diff of a file above 500 KB. Earlier findings that did not win get one line each.
IN_FULL = 200


def report_file(kb: Kb) -> str:
    """It leaves out the status and the spend, so that the commit changes only when the evidence does."""
    account, mission = facts.final_account(kb), kb.state.mission
    in_full, earlier = _findings(kb)
    concluded = {name for name, _ in earlier} | {finding.experiment for finding in in_full}
    # Only lines are kept of the notes, or a run's memory would grow with its kb.
    verdicts, others, caveats = {}, [], set(facts.caveats(kb.state, ()))
    for note in kb.newest(Experiment):
        verdicts[note.id] = facts.verdict_name(note)
        caveats.update(() if note.imported else note.caveats)
        if note.finished and note.id not in concluded:
            others.append(f"{note.id} {inline(note.title)}: {_outcome(kb, note)}")
    body = paragraphs(
        f"# {inline(kb.mission.title)}",
        f"The report of Limina mission {mission}. Verdicts and figures are the referee's; quoted text is "
        f"the agent's. The branch `{kb_branch(mission)}` has every sample and patch, and "
        f"`limina verify {mission} ID` measures a finding again.",
        "## Result",
        results.standing(kb),
        results.warning(sorted(caveats)),
        section("## Final account", account and block(account)),
        section(
            "## Earlier findings", bullets(f"{said}: {verdicts[name]} in {name}" for name, said in earlier)
        ),
        section("## Findings", *(_finding(kb, note) for note in in_full)),
        section("## Experiments without a finding", bullets(reversed(others))),
    )
    return f"{body}\n"


def _findings(kb: Kb) -> tuple[list[Finding], list[tuple[str, str]]]:
    """Oldest first: those that are shown in full, and each other's experiment and heading."""
    wins = {name for win in kb.state.wins for name in win.experiments}
    in_full, earlier = [], []
    for newer, note in enumerate(kb.newest(Finding)):
        if newer < IN_FULL or note.experiment in wins:
            in_full.append(note)
        else:
            earlier.append((note.experiment, f"{note.id} {inline(note.title)}"))
    return in_full[::-1], earlier[::-1]


def _finding(kb: Kb, finding: Finding) -> str:
    hypothesis, experiment = kb.note(finding.hypothesis, Hypothesis), kb.note(finding.experiment, Experiment)
    figures = ". ".join(filter(None, [results.values(experiment), results.gain(experiment)]))
    return paragraphs(
        f"### {finding.id} {inline(finding.title)}",
        _outcome(kb, experiment),
        bullets(
            [
                f"Hypothesis {hypothesis.id}: {inline(hypothesis.title)}",
                f"Experiment {experiment.id}: {inline(experiment.title)}",
                f"{inline(experiment.metric or '')} {figures}" if figures else None,
            ]
        ),
        results.revisions(kb, experiment),
        block(finding.text("Finding")),
    )


def _outcome(kb: Kb, note: Experiment) -> str:
    remarks = facts.remarks(kb.state, note)
    aside = f" ({inline('; '.join(remarks))})" if remarks else ""
    return f"**{results.verdict(note)}**{aside}. {inline(note.reason or '')}"
