"""A check run on each win's commit, which names the tree that was measured."""

from limina.core.code import Code
from limina.core.findings import Findings
from limina.core.github.client import GitHubRepository
from limina.core.github.models import Conclusion
from limina.core.views.pull_request import check_run
from limina.kb.reader import Kb


def add_checks(repository: GitHubRepository, kb: Kb, code: Code, findings: Findings) -> None:
    for experiment, commit in findings.commits.items():
        title, summary = check_run(kb, repository.web_url, experiment)
        conclusion: Conclusion = "success"
        if (tree := code.tree_of(commit)) != kb.measurement(experiment).plan.trees.candidate:
            conclusion = "neutral"
            summary = (
                f"**This commit's tree, `{tree}`, is not the one that was measured.** It is the same "
                f"change, on a default branch that has moved since.\n\n{summary}"
            )
        marker = f"limina:{kb.state.mission}:{experiment}"
        known = next((run for run in repository.check_runs(commit) if run.external_id == marker), None)
        if known is None:
            name = f"Limina {experiment}"
            repository.create_check_run(commit, name, conclusion, title, summary, external_id=marker)
        elif (known.title, known.summary) != (title, summary):
            repository.describe_check_run(known.id, title, summary)
