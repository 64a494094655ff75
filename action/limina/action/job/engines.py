"""Installing the one engine that a mission uses, into the Action's own environment."""

import importlib
import subprocess
import sys
from pathlib import Path

from limina.action.engines.protocol import EngineFailure, FailureKind
from limina.action.lab.equipment import MODEL_ENGINES
from limina.action.options import RunOptions
from limina.kb.settings import EngineName


def install_engine(engine: EngineName, options: RunOptions) -> None:
    """An environment that `install.sh` did not make is not ours to change."""
    finished = {path.stem for path in Path(sys.prefix).glob("*.installed")}
    if engine not in MODEL_ENGINES or engine in finished or "base" not in finished:
        return
    options.report("setup", f"Installing the {engine} engine.")
    command = ["bash", str(Path(__file__).with_name("install.sh")), str(engine)]
    done = subprocess.run(command, env=options.environ, capture_output=True, text=True, check=False)
    if done.returncode:
        # The lock pins every file, so the usual cause is the network.
        cause = f"Could not install the {engine} engine.\n{done.stderr[-2000:]}"
        raise EngineFailure(FailureKind.TRANSIENT, cause)
    importlib.invalidate_caches()
