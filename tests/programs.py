"""The programs beyond Python, git and make that some tests use. `.ci/run` installs them all."""

import functools
import os
import shutil

import pytest

from limina.action.sandbox.choose import sandbox_problem


@functools.cache
def _works(program):
    return shutil.which(program) and not (program == "bwrap" and sandbox_problem())


def require(*programs):
    """Without one of them the test is skipped, except in CI, which skips nothing."""
    for program in (program for program in programs if not _works(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}: see .ci/run")
