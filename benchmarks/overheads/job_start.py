"""From a job's first step until its code is loaded, on an empty runner and on one that ran it before."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from limina.action.locks import INSTALLER
from overheads import Measured, seconds_of

KEYS = ["job_start"]
ROOT = Path(__file__).parents[2]
ROOMS = ("action", "core", "kb-schema")
WORK = ["job.main", "job.work"]
JOBS = {
    "sync": (["sync"], ["job.main"]),
    "measuring": (["work"], WORK),
    "tuner": (["work", "tuner"], [*WORK, "tuning.sampling"]),
    "codex": (["work", "codex"], [*WORK, "engines.codex", "tools.server"]),
    "claude-code": (["work", "claude-code"], [*WORK, "engines.claude_code", "tools.server"]),
}


def start(folder, locks, modules):
    """The seconds that it takes. A runner downloads the Action for every job, so that has no bytecode."""
    action = Path(tempfile.mkdtemp(dir=folder))
    for name in (*ROOMS, "requirements"):
        shutil.copytree(ROOT / name, action / name, ignore=shutil.ignore_patterns("__pycache__"))
    env = os.environ | {
        "PATH": f"{Path(sys.base_prefix) / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TOOL_CACHE": str(folder / "tools"),
        "RUNNER_ENVIRONMENT": "github-hosted",
        "PIP_NO_CACHE_DIR": "1",
    }
    source = {"PYTHONPATH": os.pathsep.join(str(action / room) for room in ROOMS)}

    def steps():
        for lock in locks:
            python = subprocess.check_output(["bash", action / INSTALLER.relative_to(ROOT), lock], env=env)
        imports = "; ".join(f"import limina.action.{module}" for module in modules)
        subprocess.run([python.strip(), "-P", "-c", imports], env=source, check=True)

    return seconds_of(steps)


def megabytes(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6


def measure(quick):
    figures = {}
    for job, (locks, modules) in JOBS.items():
        with tempfile.TemporaryDirectory() as name:
            cold, warm = (start(Path(name), locks, modules) for _ in range(2))
            size = megabytes(Path(name) / "tools")
        figures[job] = {"cold_seconds": round(cold, 1), "warm_seconds": round(warm, 1), "mb": round(size)}
    rows = [(job, *map(str, figure.values())) for job, figure in figures.items()]
    return Measured(
        rows=[("Job start", "Cold, s", "Warm, s", "Installed, MB"), *rows], details={KEYS[0]: figures}
    )
