"""What a kb folder's git history shows: results that were deleted, and claims rewritten afterwards."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from limina.core.git import Git, GitError
from limina.core.store.objects import Objects
from limina.kb.errors import BadInput
from limina.kb.note_files import identify_path, read_note
from limina.kb.notes import Experiment, Hypothesis, Note
from limina.kb.problems import Problem
from limina.kb.reader import Folder, Kb


def history_problems(directory: Path) -> list[Problem]:
    """None for a folder that git does not track."""
    try:
        repository, root = Git.discover(directory)
        prefix = f"{directory.resolve().relative_to(root.resolve()).as_posix()}/".removeprefix("./")
        options = ["--first-parent", "--reverse", "--format=", "--raw", "--no-abbrev", "--no-renames", "-z"]
        options += ["--root", "--no-follow", "--no-show-signature"]  # These undo `log.*` settings.
        log = Git(root / ".git").run(
            "log", *options, "--diff-filter=AM", "--", f":(top,literal){prefix}research"
        )
    except (BadInput, GitError):
        return []
    fields, objects, kb = os.fsdecode(log).split("\0"), Objects(repository), Kb(Folder(directory))
    problems: dict[tuple[str, str], Problem] = {}
    for change, file in zip(fields[::2], fields[1::2], strict=False):
        path = file.removeprefix(prefix)
        if identify_path(path) and (blob := objects.read(change.split()[3])):
            # A version that cannot be read claims nothing.
            with suppress(BadInput):
                then = read_note(blob[1], path)
                for problem in _changes(then, kb):
                    problems.setdefault((then.id, problem.message), problem)
    return list(problems.values())


def _changes(then: Note, kb: Kb) -> Iterator[Problem]:
    if getattr(then, "status", None) in ("PROPOSED", "DESIGNED"):
        return
    if (now := kb.find(then.id)) is None:
        yield Problem(
            then.path, 1, f"{then.id} was committed and is gone. Restore it: negative results count."
        )
        return
    finished = isinstance(then, Experiment) and then.finished
    fixed = {Hypothesis: ["Test Plan"], Experiment: ["Expected Outcome", *["Setup"] * finished]}.get(
        type(then), []
    )
    growing = ["Observations", *["Results"] * finished]
    for heading in (*fixed, *growing):
        old, new = then.sections.get(heading, "").split(), now.sections.get(heading, "").split()
        if old and (new if heading in fixed else new[: len(old)]) != old:
            line = kb.text(now.path).partition(f"## {heading}")[0].count("\n") + 1
            yield Problem(
                now.path, line, f"`## {heading}` was rewritten after the work began. Restore it from git."
            )
