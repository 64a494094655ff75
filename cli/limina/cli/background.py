"""Work that goes on after the terminal closes, and how this machine was told to run each mission."""

import subprocess
import sys
from pathlib import Path

from limina.core.local import LocalProject
from limina.kb.settings import Strict


class Manner(Strict):
    """Kept beside the repository, never on the branch: a clone must not inherit `unsandboxed`."""

    detached: bool = False
    unsandboxed: bool = False


def _file(project: LocalProject, mission: int, suffix: str) -> Path:
    (project.git.directory / "limina").mkdir(exist_ok=True)
    return project.git.directory / "limina" / f"{mission}.{suffix}"


def manner_of(project: LocalProject, mission: int) -> Manner:
    file = _file(project, mission, "json")
    return Manner.model_validate_json(file.read_text() or "{}") if file.exists() else Manner()


def remember(project: LocalProject, mission: int, manner: Manner) -> None:
    _file(project, mission, "json").write_text(manner.model_dump_json())


def detach(project: LocalProject, mission: int) -> None:
    """Start a process that works for as long as the mission is due. It ends at once if another does."""
    # With -P, a `limina` folder in the repository cannot stand in for this program.
    command = [sys.executable, "-P", "-m", "limina.cli", "run", str(mission), "--if-due", "--local"]
    with _file(project, mission, "log").open("a") as log:
        subprocess.Popen(
            command,
            cwd=project.root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
