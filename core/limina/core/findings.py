"""The commits that people review: any approved evaluator, one commit for each win, then the report."""

from dataclasses import dataclass

from limina.core.champion import evaluator_patches
from limina.core.code import Code, Entry, index_records
from limina.core.views.inert import defused
from limina.core.views.report import report_file
from limina.kb import layout
from limina.kb.notes import Experiment, Finding
from limina.kb.reader import Kb
from limina.kb.text import shorten


@dataclass(frozen=True)
class Findings:
    """`commits` gives the commit of each winning experiment."""

    tip: str
    commits: dict[str, str]


def findings_branch(mission: int) -> str:
    return f"limina/{mission}/findings"


def report_path(mission: int) -> str:
    return f"limina-reports/mission-{mission}.md"


def has_findings(kb: Kb) -> bool:
    return bool(
        kb.state.lineage and (kb.state.wins or kb.state.counts.get(Finding.prefix) or kb.state.outcome)
    )


def build_findings(code: Code, kb: Kb, onto: str) -> Findings:
    """The same record on the same commit always gives the same commits. Raises PatchConflict."""
    state = kb.state
    assert state.lineage
    when, tip, tree = int(state.created.timestamp()), onto, code.tree_of(onto)
    wins = {layout.patch_path(win.experiment): win.experiment for win in state.wins}
    commits = {}
    for path in state.lineage.patches:
        before, tree = tree, code.apply(tree, kb.data(path))
        if tree == before:
            continue
        if path in evaluator_patches(kb):
            tip = code.commit(tree, tip, f"Add the evaluator of mission {state.mission}\n", when)
        else:
            tip = commits[wins[path]] = code.commit(tree, tip, _message(kb, wins[path]), when)
    report = code.git.text("hash-object", "-w", "--stdin", stdin=report_file(kb).encode())
    with code.index(tree) as env:
        entry = index_records({report_path(state.mission): Entry("100644", report)})
        code.git.run("update-index", "-z", "--index-info", stdin=entry, env=env)
        tree = code.git.text("write-tree", env=env)
    return Findings(code.commit(tree, tip, f"Add the report of mission {state.mission}\n", when), commits)


def _message(kb: Kb, experiment: str) -> str:
    note = kb.note(experiment, Experiment)
    text = defused(f"{shorten(note.title, 72)}\n\n{note.reason}")
    return f"{text}\n\nCheck it with: limina verify {kb.state.mission} {note.id}\n"
