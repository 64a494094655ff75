"""A job starts with few libraries. The heavy ones are added to its environment once they are needed."""

import importlib
import subprocess
import sys
from pathlib import Path

from limina.kb.errors import Refused

INSTALLER = Path(__file__).parent / "job" / "install.sh"


def lacks(lock: str) -> bool:
    """An environment that the installer did not make lacks nothing: it is not ours to change."""
    finished = {path.stem for path in Path(sys.prefix).glob("*.installed")}
    return "work" in finished and lock not in finished


def add(lock: str) -> None:
    if not lacks(lock):
        return
    done = subprocess.run(["bash", INSTALLER, lock], capture_output=True, text=True, check=False)
    if done.returncode:
        raise Refused(f"Could not install the libraries of `{lock}`.\n{done.stderr[-2000:]}")
    importlib.invalidate_caches()
