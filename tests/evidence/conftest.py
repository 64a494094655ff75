from contextlib import ExitStack
from itertools import count

import pytest

from tests.repositories import git
from tests.terminal import Terminal


@pytest.fixture
def fresh_clone(terminal):
    """Make a terminal of someone else, who has only what `git clone` gives."""
    numbers = count(1)

    def fresh_clone():
        (folder := terminal.folder / f"reviewer-{next(numbers)}").mkdir()
        git(folder, "clone", "--quiet", "--no-local", terminal.directory, "repo")
        return stack.enter_context(Terminal(folder))

    with ExitStack() as stack:
        yield fresh_clone
