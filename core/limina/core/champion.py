"""Rebuilding measured trees from the record: a commit and patches, checked by tree hash."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from limina.core.code import Code, Entry, PatchConflict, index_records
from limina.core.git import GitError
from limina.kb import layout
from limina.kb.errors import LiminaError
from limina.kb.notes import Experiment
from limina.kb.reader import Kb
from limina.kb.state import Overlay, Win


def evaluator_patches(kb: Kb) -> list[str]:
    number = kb.state.approved_proposal
    return [layout.proposal_path(number, "evaluator.patch")] if number else []


def tree_before(kb: Kb, win: Win) -> str:
    """The champion that this win's patch applies to."""
    return win.carried.onto if win.carried else kb.measurement(win.experiment).plan.trees.champion


def contains(code: Code, tree: str, patch: bytes) -> bool:
    """Whether the change is in `tree` already."""
    with code.index(tree) as env:
        try:
            code.git.run("apply", "--cached", "--reverse", "--check", stdin=patch, env=env)
        except GitError:
            return False
    return True


def evaluator_on(code: Code, kb: Kb, tree: str) -> list[str]:
    """The approved evaluator's patch, unless `tree` has that evaluator, or one of its own in its place."""
    for path in evaluator_patches(kb):
        with suppress(PatchConflict):
            if not contains(code, tree, kb.data(path)) and code.apply(tree, kb.data(path)) != tree:
                return [path]
    return []


def with_files(code: Code, tree: str, files: Mapping[str, Entry | None]) -> str:
    """None deletes a file."""
    entries = {path: entry or Entry("0", "0" * len(tree)) for path, entry in files.items()}
    with code.index(tree) as env:
        code.git.run("update-index", "-z", "--index-info", stdin=index_records(entries), env=env)
        return code.git.text("write-tree", env=env)


def overlaid(code: Code, kb: Kb, tree: str, overlay: Overlay) -> str:
    files = code.files(_patched(code, kb, overlay.commit, overlay.patches))
    return with_files(code, tree, {path: files.get(path) for path in overlay.paths})


def restore_champion(code: Code, kb: Kb) -> None:
    """Make sure that the baseline, the champion and each tree on the way to them is in this repository."""
    if lineage := kb.state.lineage:
        _restore_baseline(code, kb)
        _check(_patched(code, kb, lineage.base, lineage.patches), lineage.champion_tree)


def restore_experiment(code: Code, kb: Kb, experiment: Experiment) -> None:
    assert experiment.base
    _restore_baseline(code, kb)
    patches = [*experiment.stands_on, layout.patch_path(experiment.id)]
    _check(_patched(code, kb, experiment.base, patches), kb.measurement(experiment.id).plan.trees.candidate)


def _restore_baseline(code: Code, kb: Kb) -> None:
    lineage = kb.state.lineage
    assert lineage
    tree = _patched(code, kb, lineage.baseline, evaluator_patches(kb))
    for overlay in lineage.overlays:
        tree = overlaid(code, kb, tree, overlay)
    _check(tree, lineage.baseline_tree)


def _patched(code: Code, kb: Kb, commit: str, patches: Sequence[str]) -> str:
    if code.git.resolve(f"{commit}^{{commit}}") is None:
        raise LiminaError(
            f"The mission stands on commit {commit}, which is not here. Run `git fetch origin {commit}`."
        )
    tree = code.tree_of(commit)
    for path in patches:
        tree = code.apply(tree, kb.data(path))
    return tree


def _check(tree: str, expected: str) -> None:
    if tree != expected:
        raise LiminaError(
            f"The recorded patches make the tree {tree}, but {expected} was measured. "
            "The record was edited: `limina kb validate` says where."
        )
