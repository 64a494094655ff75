"""`limina kb validate`: everything that is wrong with a kb, ours or any other in Limina's format."""

import os
from dataclasses import dataclass
from pathlib import Path

from limina.kb.errors import BadInput
from limina.kb.links import CHALLENGE
from limina.kb.note_checks import Checked, NoteChecker
from limina.kb.problems import Problem
from limina.kb.reader import Folder, Kb
from limina.kb.state_checks import whole_kb_problems

NOTES_WORTH_A_PROCESS = 1000
_checker: NoteChecker  # in a process that checks a share


@dataclass(frozen=True)
class Validation:
    notes: int
    problems: list[Problem]


def kb_folder(directory: Path) -> Path:
    """The kb at `directory`, or in it."""
    if not directory.is_dir():
        raise BadInput(f"{directory} is not a folder. Give the path of a `kb/` folder.")
    inner = (directory / "kb" / CHALLENGE).exists() and not (directory / CHALLENGE).exists()
    return directory / "kb" if inner else directory


def validate_folder(directory: Path) -> Validation:
    return validate(Kb(Folder(kb_folder(directory))), processes=os.cpu_count() or 1)


def validate(kb: Kb, processes: int = 1) -> Validation:
    """Several `processes` are forked, so they suit files in a folder or in memory, but not on a branch."""
    checker = NoteChecker(kb)
    if (shares := min(processes, len(checker.paths) // NOTES_WORTH_A_PROCESS)) < 2:
        return _validation(list(whole_kb_problems(checker)), [checker.check()])
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(shares, get_context("fork"), _inherit, (checker,)) as pool:
        checking = pool.map(_check, range(shares), [shares] * shares)
        return _validation(list(whole_kb_problems(checker)), list(checking))


def _inherit(checker: NoteChecker) -> None:
    global _checker
    _checker = checker


def _check(share: int, shares: int) -> Checked:
    return _checker.check(share, shares)


def _validation(problems: list[Problem], shares: list[Checked]) -> Validation:
    problems += [problem for share in shares for problem in share.problems]
    if stray := next((name for share in shares for name in share.strays), None):
        fix = f"{stray} was measured with other settings. Restore them from git."
        problems.append(Problem(CHALLENGE, 1, fix))
    return Validation(sum(share.notes for share in shares), sorted(problems))
