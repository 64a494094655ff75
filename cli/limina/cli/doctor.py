"""`limina doctor`: what works on this machine, and how to fix what does not."""

import os
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass

import click

from limina.cli.context import local_project
from limina.cli.output import emit, table
from limina.core.git import require_recent_git
from limina.kb.errors import BadInput, LiminaError


@dataclass(frozen=True)
class Check:
    """`detail` is the fix when it is not `ok`. Without what is `required`, no mission can run."""

    name: str
    ok: bool
    detail: str
    required: bool = False


@click.command()
def doctor() -> None:
    """Check the engines, their credentials and the sandbox."""
    checks = [_git(), *_others()]
    usable = all(check.ok for check in checks if check.required)
    rows = (("ok" if check.ok else "--", check.name, check.detail) for check in checks)
    emit({"ok": usable, "checks": [asdict(check) for check in checks]}, table(rows))
    sys.exit(0 if usable else 1)


def _git() -> Check:
    try:
        return Check("git", True, require_recent_git(), required=True)
    except BadInput as error:
        return Check("git", False, str(error), required=True)


def _others() -> Iterator[Check]:
    from limina.action.credentials import PROVIDERS, find_credentials
    from limina.action.engines.choose import missing_sdk
    from limina.action.sandbox.choose import sandbox_problem
    from limina.core.resources import state_directory

    problem = sandbox_problem()
    yield Check(
        "sandbox",
        not problem,
        f"{problem} Until then only the tuner runs." if problem else "bubblewrap works",
    )
    environ = dict(os.environ)
    try:
        project = local_project()
        project.head()
        for values in project.resources():
            environ |= values
        yield Check("repository", True, str(project.root))
    except (LiminaError, FileNotFoundError) as error:
        yield Check("repository", False, str(error))
    credentials = find_credentials(environ, state_directory(os.environ))
    for engine in PROVIDERS:
        missing = missing_sdk(engine)
        yield Check(engine, not missing, missing or "installed")
        try:
            credentials.require(engine)
            yield Check(f"{engine} credential", True, credentials.describe(engine))
        except LiminaError as error:
            yield Check(f"{engine} credential", False, str(error))
    yield Check("tuner", True, "needs no credential")
