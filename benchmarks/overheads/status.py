"""`limina status` at 10,000 notes against starting Python with the two libraries that any such tool needs."""

import subprocess
import sys
import tempfile
from pathlib import Path

from overheads import Figure, Measured, side_by_side
from overheads.big_missions import big_mission
from tests.terminal import LIMINA

KEYS = ("status_ratio",)
BASELINE = "import pydantic, yaml"


def measure(quick):
    with tempfile.TemporaryDirectory() as folder:
        terminal = big_mission(10_000, Path(folder))

        def run(*command):
            subprocess.run(command, cwd=terminal.directory, env=terminal.env, check=True, capture_output=True)

        ours, bare = side_by_side(
            lambda: run(LIMINA, "status", "1"),
            lambda: run(sys.executable, "-c", BASELINE),
            rounds=11 if quick else 31,
        )
    return Measured([Figure(KEYS[0], f'`python -c "{BASELINE}"`', ours * 1000, bare * 1000, 3, "ms")])
