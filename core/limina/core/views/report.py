"""The report that goes with the winning commits: every finding, the negative ones too."""

from limina.core.views.headline import headline
from limina.core.views.inert import block, inline
from limina.kb.figures import render_figures
from limina.kb.notes import Finding
from limina.kb.reader import Kb


def report_file(kb: Kb) -> str:
    blocks = [f"# {inline(kb.mission.title)}", inline(headline(kb) or "")]
    for finding in kb.all(Finding):
        blocks += [
            f"## {finding.id} {inline(finding.title)}",
            render_figures(finding),
            block(finding.text("Finding")),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"
