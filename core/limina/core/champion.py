"""Rebuilding measured trees from the record: a commit and patches, checked by tree hash."""

from collections.abc import Sequence

from limina.core.code import Code
from limina.kb import layout
from limina.kb.errors import LiminaError
from limina.kb.notes import Experiment
from limina.kb.reader import Kb


def evaluator_patches(kb: Kb) -> list[str]:
    number = kb.state.approved_proposal
    return [layout.proposal_path(number, "evaluator.patch")] if number else []


def rebuild(code: Code, kb: Kb, commit: str, patches: Sequence[str], expected: str) -> None:
    """Make sure that the tree `expected`, and each tree on the way to it, is in this repository."""
    if code.git.resolve(f"{commit}^{{commit}}") is None:
        raise LiminaError(
            f"The mission stands on commit {commit}, which is not here. Run `git fetch origin {commit}`."
        )
    tree = code.tree_of(commit)
    for path in patches:
        tree = code.apply(tree, kb.data(path))
    if tree != expected:
        raise LiminaError(
            f"The recorded patches make the tree {tree}, but {expected} was measured. "
            "The record was edited: `limina kb validate` says where."
        )


def restore_champion(code: Code, kb: Kb) -> None:
    if lineage := kb.state.lineage:
        rebuild(code, kb, lineage.baseline, evaluator_patches(kb), lineage.baseline_tree)
        rebuild(code, kb, lineage.base, lineage.patches, lineage.champion_tree)


def restore_experiment(code: Code, kb: Kb, experiment: Experiment) -> None:
    lineage, trees = kb.state.lineage, kb.measurement(experiment.id).plan.trees
    assert lineage and experiment.base
    if trees.baseline == lineage.baseline_tree:
        rebuild(code, kb, lineage.baseline, evaluator_patches(kb), trees.baseline)
    rebuild(
        code, kb, experiment.base, [*experiment.stands_on, layout.patch_path(experiment.id)], trees.candidate
    )
