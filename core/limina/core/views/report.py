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
    experiments = {note.id: note for note in kb.all(Experiment)}
    findings, account, mission = kb.all(Finding), facts.final_account(kb), kb.state.mission
    wins = {name for win in kb.state.wins for name in win.experiments}
    earlier = [note for note in findings[:-IN_FULL] if note.experiment not in wins]
    in_full = [note for note in findings[:-IN_FULL] if note.experiment in wins] + findings[-IN_FULL:]
    concluded = {finding.experiment for finding in findings}
    others = (note for note in experiments.values() if note.finished and note.id not in concluded)
    body = paragraphs(
        f"# {inline(kb.mission.title)}",
        f"The report of Limina mission {mission}. Verdicts and figures are the referee's; quoted text is "
        f"the agent's. The branch `{kb_branch(mission)}` has every sample and patch, and "
        f"`limina verify {mission} ID` measures a finding again.",
        "## Result",
        results.standing(kb),
        results.warning(
            facts.caveats(kb.state, (note for note in experiments.values() if not note.imported))
        ),
        section("## Final account", account and block(account)),
        section(
            "## Earlier findings", bullets(_briefly(note, experiments[note.experiment]) for note in earlier)
        ),
        section("## Findings", *(_finding(kb, note, experiments[note.experiment]) for note in in_full)),
        section(
            "## Experiments without a finding",
            bullets(f"{note.id} {inline(note.title)}: {_outcome(kb, note)}" for note in others),
        ),
    )
    return f"{body}\n"


def _briefly(finding: Finding, experiment: Experiment) -> str:
    return f"{finding.id} {inline(finding.title)}: {facts.verdict_name(experiment)} in {experiment.id}"


def _finding(kb: Kb, finding: Finding, experiment: Experiment) -> str:
    hypothesis = kb.note(finding.hypothesis, Hypothesis)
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
