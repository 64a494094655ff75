"""Choosing the sandbox that this machine can give."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

from limina.action.sandbox.bubblewrap import ISOLATION, Bubblewrap
from limina.action.sandbox.protocol import Sandbox
from limina.action.sandbox.unconfined import Unconfined
from limina.kb.errors import Refused

# A setting, the value at which it forbids user namespaces, and one that allows them.
SWITCHES = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)


def sandbox_problem() -> str | None:
    """Why bubblewrap does not work here, with the fix."""
    if sys.platform != "linux":
        return "The sandbox needs Linux. Run the mission on GitHub Actions or in a Linux virtual machine."
    if not (bwrap := shutil.which("bwrap")):
        return "The sandbox needs bubblewrap, which is not installed. Run `sudo apt-get install bubblewrap`."
    return _problem_of(bwrap)


@cache
def _problem_of(bwrap: str) -> str | None:
    trial = subprocess.run(
        [bwrap, "--ro-bind", "/", "/", *ISOLATION, "/bin/sh", "-c", ":"],
        capture_output=True,
        text=True,
        env={},
    )
    if trial.returncode == 0:
        return None
    return f"The sandbox cannot start here ({' '.join(trial.stderr.split())}). {_fix()}"


def _fix() -> str:
    for name, forbids, allows in SWITCHES:
        setting = Path("/proc/sys", *name.split("."))
        if setting.exists() and setting.read_text().strip() == forbids:
            return f"Run `sudo sysctl -w {name}={allows}`."
    return "It needs user namespaces: run outside a container, or start the container with `--privileged`."


def open_sandbox(
    scratch: Path, *, allow_unconfined: bool, conceal: Sequence[Path] = ()
) -> AbstractContextManager[Sandbox]:
    if (problem := sandbox_problem()) is None:
        return Bubblewrap(scratch, conceal=conceal)
    if allow_unconfined:
        return Unconfined(scratch, conceal=conceal)
    raise Refused(f"{problem} Or pass `--unsandboxed`, which lets the agent's code do all that you can.")
