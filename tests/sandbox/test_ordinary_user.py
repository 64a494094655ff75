import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.needs("bwrap")

HERE = Path(__file__).parent
NOBODY = "65534"
STORIES = "test_view.py test_rooms.py test_residents.py test_commands.py test_network.py"
SLOW = "unconfined or too_many or beyond_a_limit or flood"


def as_nobody(needed):
    """A command prefix. Root's Python may lie in a closed folder, so that is replaced by one with only it."""
    closed = {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 1}
    mounts = [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    for path in needed:
        mounts += [word for folder in reversed(path.parents) for word in ("--dir", folder)]
        mounts += ["--ro-bind", path, path]
    user = ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"]
    return ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", *mounts, "--cap-add", "ALL", *user]


def test_the_sandbox_works_for_an_ordinary_user():
    prefix, stories = [], "test_view.py"  # For one, the other tests are that already.
    if os.getuid() == 0:
        prefix, stories = as_nobody([Path(sys.base_prefix), HERE.parents[1], Path(sys.prefix)]), STORIES
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        Path(home).chmod(0o777)
        pytest = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", f"--basetemp={home}/tmp"]
        ended = subprocess.run(
            [*prefix, *pytest, "-k", f"not ({SLOW})", *stories.split()],
            cwd=HERE,
            env={"HOME": home, "PATH": "/usr/local/bin:/usr/bin:/bin"},
            capture_output=True,
            text=True,
        )
    assert ended.returncode == 0, ended.stdout + ended.stderr
