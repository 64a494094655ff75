"""Rebuilding measured trees from the record: a commit and patches, checked by tree hash."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate

from limina.core.code import Code, PatchConflict
from limina.core.replaying import applied
from limina.kb import layout
from limina.kb.errors import LiminaError
from limina.kb.lineage import Overlay, Win
from limina.kb.notes import Experiment
from limina.kb.reader import Kb


def evaluator_patches(kb: Kb) -> list[str]:
    number = kb.state.approved_proposal
    return [layout.proposal_path(number, "evaluator.patch")] if number else []


def tree_before(kb: Kb, win: Win) -> str:
    """The champion that this win's patch applies to."""
    return win.carried.onto if win.carried else kb.measurement(win.experiment).plan.trees.champion


def evaluator_on(code: Code, kb: Kb, tree: str) -> list[str]:
    """The approved evaluator's patch, unless `tree` has that evaluator, or one of its own in its place."""
    for path in evaluator_patches(kb):
        with suppress(PatchConflict):
            if not code.contains(tree, kb.data(path)) and code.apply(tree, kb.data(path)) != tree:
                return [path]
    return []


def overlaid(code: Code, kb: Kb, tree: str, overlay: Overlay) -> str:
    files = code.files(_patched(code, kb, overlay.commit, overlay.patches)[-1])
    return code.with_files(tree, {path: files.get(path) for path in overlay.paths})


def restore_champion(code: Code, kb: Kb) -> None:
    """Make sure that the baseline, the champion and each tree on the way to them is in this repository."""
    if lineage := kb.state.lineage:
        _restore_baseline(code, kb)
        _check(_patched(code, kb, lineage.base, lineage.patches)[-1], lineage.champion_tree)


def restore_experiment(code: Code, kb: Kb, experiment: Experiment) -> list[str]:
    """Return the trees from its commit's to its champion's."""
    assert experiment.base
    _restore_baseline(code, kb)
    patches = [*experiment.stands_on, layout.patch_path(experiment.id)]
    *trees, candidate = _patched(code, kb, experiment.base, patches)
    _check(candidate, kb.measurement(experiment.id).plan.trees.candidate)
    return trees


def _restore_baseline(code: Code, kb: Kb) -> None:
    lineage = kb.state.lineage
    assert lineage
    tree = _patched(code, kb, lineage.baseline, evaluator_patches(kb))[-1]
    for overlay in lineage.overlays:
        tree = overlaid(code, kb, tree, overlay)
    _check(tree, lineage.baseline_tree)


def _patched(code: Code, kb: Kb, commit: str, patches: Sequence[str]) -> list[str]:
    """The commit's tree, and the tree after each patch."""
    if code.git.resolve(f"{commit}^{{commit}}") is None:
        raise LiminaError(
            f"The mission stands on commit {commit}, which is not here. Run `git fetch origin {commit}`."
        )
    return list(accumulate(map(kb.data, patches), partial(applied, code), initial=code.tree_of(commit)))


def _check(tree: str, expected: str) -> None:
    if tree != expected:
        raise LiminaError(
            f"The recorded patches make the tree {tree}, but {expected} was measured. "
            "The record was edited: `limina kb validate` says where."
        )
