import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests import tiny
from tests.sandbox.test_ordinary_user import as_nobody

pytestmark = pytest.mark.needs("bwrap", "curl", "wget")
ROOT = Path(__file__).parents[2]


def test_an_ordinary_user_is_told_of_blocked_hosts_keeps_secrets_and_changes_a_variable():
    prefix = as_nobody([Path(sys.base_prefix), ROOT, Path(sys.prefix)]) if os.getuid() == 0 else []
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o777)
        done = subprocess.run(
            [*prefix, sys.executable, "-m", "tests.trust.everyday", folder, "codex"],
            cwd=ROOT,
            env={"HOME": folder, "PATH": "/usr/local/bin:/usr/bin:/bin"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("All held for user") and "user 0." not in done.stdout


def test_a_machine_without_cp_is_told_so(terminal):
    terminal.create(tiny.files())
    (programs := terminal.folder / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    terminal.env["PATH"] = str(programs)

    assert "`cp`, which is not on PATH" in terminal.run("preflight", "MISSION.md", code=1).stderr
