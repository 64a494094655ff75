"""The commits that people review: any approved evaluator, one commit for each win, then the report."""

from dataclasses import dataclass

from limina.core.code import Code, Entry, PatchConflict
from limina.core.replaying import applied, contained
from limina.kb.lineage import Win
from limina.kb.notes import Experiment, Finding
from limina.kb.reader import Kb
from limina.kb.text import shorten


@dataclass(frozen=True)
class Findings:
    """`commits` gives each winning experiment's commit, up to the `conflict` that does not apply."""

    tip: str
    commits: dict[str, str]
    conflict: Win | None


REPORTS = "limina-reports"


def findings_branch(mission: int) -> str:
    return f"limina/{mission}/findings"


def report_path(mission: int) -> str:
    return f"{REPORTS}/mission-{mission}.md"


def has_findings(kb: Kb) -> bool:
    return bool(
        kb.state.lineage and (kb.state.wins or kb.state.counts.get(Finding.prefix) or kb.state.outcome)
    )


def build_findings(code: Code, kb: Kb, onto: str) -> Findings:
    """The same record on the same commit always gives the same commits."""
    # `limina status` imports this module, and has no use for these.
    from limina.core.champion import evaluator_on
    from limina.core.views.report import report_file

    state = kb.state
    when, tip, tree = int(state.created.timestamp()), onto, code.tree_of(onto)
    if evaluator := evaluator_on(code, kb, tree):
        tree = code.apply(tree, kb.data(evaluator[0]))
        tip = code.commit(tree, tip, f"Add the evaluator of mission {state.mission}\n", when)
    commits, conflict = {}, None
    for win in state.open_wins:
        if contained(code, tree, patch := kb.data(win.patch)):
            continue
        try:
            tree = applied(code, tree, patch)
        except PatchConflict:
            conflict = win
            break
        tip = commits[win.experiment] = code.commit(tree, tip, _message(kb, win.experiment), when)
    report = code.git.text("hash-object", "-w", "--stdin", stdin=report_file(kb).encode())
    tree = code.with_files(tree, {report_path(state.mission): Entry("100644", report)})
    tip = code.commit(tree, tip, f"Add the report of mission {state.mission}\n", when)
    return Findings(tip, commits, conflict)


def _message(kb: Kb, experiment: str) -> str:
    from limina.core.views.inert import defused

    note = kb.note(experiment, Experiment)
    text = defused(f"{shorten(note.title, 72)}\n\n{note.reason}")
    return f"{text}\n\nCheck it with: limina verify {kb.state.mission} {note.id}\n"
