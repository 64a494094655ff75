"""`limina example`: a repository to try Limina on."""

import os
import shutil
import subprocess
from importlib.resources import as_file, files
from pathlib import Path

import click

from limina.cli.context import engine_option, unsandboxed_option
from limina.cli.output import emit, table
from limina.core.git import git_environment
from limina.kb.errors import BadInput, LiminaError
from limina.kb.explain import suggestion
from limina.kb.mission import parse_mission

MISSION_FILE = "MISSION.md"


@click.command()
@click.argument("name", required=False)
@click.argument(
    "directory", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path)
)
@click.option(
    "--run", "then_run", is_flag=True, help="Run its mission too. The tuner does, which spends nothing."
)
@engine_option
@unsandboxed_option
def example(
    name: str | None, directory: Path | None, then_run: bool, engine: str | None, unsandboxed: bool
) -> None:
    """List the examples, or make DIR a git repository with one."""
    examples = {
        each.name: each for each in files("limina.examples").iterdir() if (each / MISSION_FILE).is_file()
    }
    if name is None:
        missions = {
            key: parse_mission((examples[key] / MISSION_FILE).read_text("utf-8"), key)
            for key in sorted(examples)
        }
        listed = [
            {"name": key, "title": m.title, "objective": m.objective.split("\n\n")[0]}
            for key, m in missions.items()
        ]
        emit(listed, table((each["name"], each["objective"]) for each in listed))
        return
    if name not in examples:
        raise BadInput(f"There is no example `{name}`. {suggestion(name, examples)}")
    if directory is None or (directory.exists() and any(directory.iterdir())):
        raise BadInput(f"Name a new or empty folder for it, as in `limina example {name} demo`.")

    from limina.cli.going import run_here
    from limina.cli.missions import load_mission
    from limina.core.local import LocalProject

    with as_file(examples[name]) as source:
        mission = load_mission(source / MISSION_FILE, engine)
        if then_run and engine is None:
            if not mission.settings.knobs:
                raise BadInput(
                    f"`{name}` has no knobs for the tuner. Add `--engine codex` or `--engine claude-code`."
                )
            mission = load_mission(source / MISSION_FILE, "tuner")
        shutil.copytree(source, directory, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    _commit_all(directory, f"Add the {name} example")
    if not then_run:
        advice = f"Made {directory}. Go there, and run `limina mission create {MISSION_FILE}`."
        emit({"example": name, "path": str(directory)}, advice)
        return
    project = LocalProject(directory, os.environ)
    run_here(project, project.create(mission)["mission"], unsandboxed)


def _commit_all(directory: Path, message: str) -> None:
    commit = ["commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", message]
    for arguments in (["init", "--quiet", "--initial-branch=main"], ["add", "--all"], commit):
        done = subprocess.run(
            ["git", *arguments], cwd=directory, env=git_environment(), capture_output=True, text=True
        )
        if done.returncode:
            raise LiminaError(f"git {arguments[0]} failed in {directory}: {done.stderr.strip()}")
