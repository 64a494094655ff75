"""The revisions that an investigation may name."""

from limina.action.lab.lab import Lab
from limina.core.operations.experiments import lineage_of
from limina.kb.errors import Refused
from limina.kb.links import STATE


def tree_at(lab: Lab, revision: str) -> str:
    kb, code = lab.scribe.kb, lab.code
    lineage = lineage_of(kb.state)
    named = {"baseline": lineage.baseline_tree, "champion": lineage.champion_tree}
    if revision in named:
        return named[revision]
    # An older revision can hold the hidden files under another name.
    if kb.mission.settings.hidden:
        raise Refused(
            "This mission has hidden files, so `at` can be only `workspace`, `champion` or `baseline`."
        )
    tree = code.tree_of(lineage.base + revision[4:] if revision.startswith("HEAD") else revision)
    if code.git.resolve(f"{tree}:kb/{STATE}") or "stash" in revision:
        raise Refused(f"`{revision}` is not a revision of the repository's code.")
    return tree
