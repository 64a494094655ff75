"""Rebuilding the champion on a new base, after a merge or a rebase."""

from limina.action.engines.protocol import EngineFailure, FailureKind
from limina.action.lab.evaluator_files import evaluator_changes
from limina.core.champion import evaluator_on, overlaid, restore_champion, tree_before
from limina.core.code import Code, PatchConflict
from limina.core.findings import REPORTS
from limina.core.git import GitError
from limina.core.operations.experiments import lineage_of
from limina.core.operations.review.agenda import evaluator_answers
from limina.core.operations.review.chores import AskAboutEvaluator, KeepBase, MoveBase
from limina.core.store.branch import RemoteBranch
from limina.core.store.store import Store
from limina.core.store.transaction import Operation
from limina.kb import layout
from limina.kb.lineage import Carried, Lineage, Overlay
from limina.kb.notes import GuidanceKind
from limina.kb.reader import Kb


def move_base(code: Code, store: Store) -> Operation | None:
    kb = store.read()
    old, settings = lineage_of(kb.state), kb.mission.settings
    if (commit := kb.state.chores.base) is None:
        return None
    if isinstance(store.branch, RemoteBranch):
        _fetch(code, store.branch, commit)
    if code.git.resolve(f"{commit}^{{commit}}") is None:
        return KeepBase(commit, f"the repository has no commit {commit[:10]}")
    restore_champion(code, kb)
    new = _bare_lineage(code, kb, old.base if _is_ancestor(code, commit, old.base) else commit)
    if not (changed := evaluator_changes(code, settings, old.base_tree, new.base_tree)):
        return _carry(code, kb, commit, new)
    if kb.state.chores.asked is None:
        return AskAboutEvaluator(commit, tuple(changed))
    if not any(note.kind == GuidanceKind.APPROVAL for note in evaluator_answers(kb)):
        return KeepBase(commit, "nobody approved the changed evaluator. `/limina rebase` asks again")
    paths = evaluator_changes(code, settings, old.baseline_tree, new.base_tree)
    overlay = Overlay(commit=new.base, patches=new.patches, paths=paths)
    new.overlays, new.baseline_tree = [*old.overlays, overlay], overlaid(code, kb, old.baseline_tree, overlay)
    return MoveBase(commit, old, new, {}, {}, _already_in(code, kb, new.base_tree), same=False)


def _bare_lineage(code: Code, kb: Kb, base: str) -> Lineage:
    """The lineage on `base`, with no win yet."""
    tree = code.tree_of(base)
    patches = evaluator_on(code, kb, tree)
    for path in patches:
        tree = code.apply(tree, kb.data(path))
    moved = {"base": base, "base_tree": tree, "champion_tree": tree, "patches": patches}
    return lineage_of(kb.state).model_copy(update=moved, deep=True)


def _carry(code: Code, kb: Kb, commit: str, new: Lineage) -> MoveBase:
    """Apply the open wins, up to the first that conflicts."""
    old, merged = lineage_of(kb.state), _already_in(code, kb, new.base_tree)
    carried, patches = {}, {}
    for win in kb.state.open_wins[len(merged) :]:
        onto, path = new.champion_tree, win.patch
        try:
            new.champion_tree = code.apply(onto, kb.data(path))
        except PatchConflict:
            break
        # A patch that fits exactly applies in any clone, whatever files it has.
        if (patch := code.diff(onto, new.champion_tree)) != kb.data(path):
            patches[path := layout.carried_patch_path(win.experiment, onto)] = patch
        new.patches = [*new.patches, path]
        carried[win.experiment] = Carried(patch=path, onto=onto)
    differing = code.changed_paths(old.champion_tree, new.champion_tree)
    same = all(path.startswith(f"{REPORTS}/") for path in differing)
    return MoveBase(commit, old, new, carried, patches, merged, same)


def _already_in(code: Code, kb: Kb, tree: str) -> tuple[str, ...]:
    """The first open wins, as far as someone has merged them by hand."""
    wins = kb.state.open_wins
    trees = [*(tree_before(kb, win) for win in wins), lineage_of(kb.state).champion_tree]
    for count in range(len(wins), 0, -1):
        if code.contains(tree, code.diff(trees[0], trees[count])):
            return tuple(win.experiment for win in wins[:count])
    return ()


def _fetch(code: Code, branch: RemoteBranch, commit: str) -> None:
    from limina.core.github.pulls.branch import fetch_commit  # Slow to import, and seldom needed.

    try:
        fetch_commit(code, branch.remote, commit)
    except GitError as error:
        if "not our ref" not in str(error):
            raise EngineFailure(FailureKind.TRANSIENT, f"Could not fetch the new base. {error}") from error


def _is_ancestor(code: Code, commit: str, of: str) -> bool:
    return not code.git.text("rev-list", "--max-count=1", commit, f"^{of}")
