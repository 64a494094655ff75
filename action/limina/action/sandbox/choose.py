"""Choosing the sandbox that this machine can give."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from limina.action.sandbox.protocol import Sandbox
from limina.action.sandbox.unconfined import Unconfined
from limina.kb.errors import Refused


def sandbox_problem() -> str | None:
    """Why bubblewrap does not work here, with the fix."""
    return "The bubblewrap sandbox is not built yet."


def open_sandbox(
    scratch: Path, *, allow_unconfined: bool, conceal: Sequence[Path] = ()
) -> AbstractContextManager[Sandbox]:
    problem = sandbox_problem()
    if allow_unconfined:
        return Unconfined(scratch, conceal=conceal)
    raise Refused(f"{problem} Or pass `--unsandboxed`, which lets the agent's code do all that you can.")
