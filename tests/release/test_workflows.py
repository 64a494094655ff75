"""This project's own workflows."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.yml"))


@pytest.mark.needs("actionlint")
def test_they_are_pinned_and_clean_under_actionlint_and_zizmor():
    zizmor = [Path(sys.executable).with_name("zizmor"), "--offline", "--strict-collection", "--pedantic"]
    for linter in (["actionlint"], zizmor):
        done = subprocess.run([*linter, *WORKFLOWS], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    used = [action for path in WORKFLOWS for action in re.findall(r"uses: (\S+)", path.read_text())]
    assert used and all(re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", action) for action in used)


def test_the_action_runs_no_other_action():
    """One would run beside the job's keys, and `actions/cache` would unpack what any workflow has saved."""
    assert "uses:" not in (ROOT / "action.yml").read_text()
