"""How much of the repository's history the agent gets. Copying all of a long one takes many seconds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from limina.core.git import Git

MOST_COMMITS = 1000
MOST_OLDER_TAGS = 10


@dataclass(frozen=True)
class History:
    """`tags` maps each ref to its object. `cut` are the commits whose parents are left out."""

    tags: dict[bytes, bytes]
    cut: set[bytes]


def history_of(git: Git, base: str) -> History:
    """All of it, or else the latest commits with their tags, and the files of the newest other tags."""
    lines = git.run("rev-list", "--parents", f"--max-count={MOST_COMMITS}", base).splitlines()
    parents = {commit: others for commit, *others in map(bytes.split, lines)}
    cut = set(_boundary(parents))
    shape = "--format=%(refname) %(objectname) %(*objectname)"
    listed = map(bytes.split, git.run("for-each-ref", "--sort=-creatordate", shape, "refs/tags").splitlines())
    tags = {ref: objects for ref, *objects in listed if not ref.startswith(b"refs/tags/limina/")}
    if cut:
        older = [ref for ref, objects in tags.items() if objects[-1] not in parents]
        commits = b"".join(tags[ref][0] + b"^{commit}\n" for ref in older[:MOST_OLDER_TAGS])
        found = git.run("cat-file", "--batch-check=%(objectname)", stdin=commits).splitlines()
        # A tag may name a tree, a blob, or the tag of one of the latest commits.
        cut.update(commit for commit in found if b" " not in commit and commit not in parents)
        for ref in older[MOST_OLDER_TAGS:]:
            del tags[ref]
    if (shallow := git.directory / "shallow").exists():
        cut.update(shallow.read_bytes().split())
    return History({ref: objects[0] for ref, objects in tags.items()}, cut)


def _boundary(parents: Mapping[bytes, list[bytes]]) -> Iterator[bytes]:
    """A cut takes all of a commit's parents away, so the merge of an old branch keeps that branch's tip."""
    for commit, others in parents.items():
        if older := [other for other in others if other not in parents]:
            yield from [commit] if older == others else older
