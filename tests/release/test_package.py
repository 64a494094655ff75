"""The wheel, built from the source distribution as pip builds it."""

import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.repositories import git

ROOT = Path(__file__).parents[2]
ROOMS = ("action", "app", "cli", "core", "kb-schema")


def build(project, target, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder / target]
    subprocess.run(command, cwd=project, check=True)
    return next((folder / target).iterdir())


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    with tarfile.open(build(ROOT, "sdist", folder)) as sdist:
        sdist.extractall(folder / "source", filter="data")
    [source] = (folder / "source").iterdir()
    with zipfile.ZipFile(build(source, "wheel", folder)) as archive:
        archive.extractall(folder / "installed")
    return folder / "installed"


def test_it_holds_every_file_of_the_rooms_the_workflows_and_the_examples(wheel):
    listed = git(
        ROOT, "ls-files", "--cached", "--others", "--exclude-standard", *ROOMS, "workflows", "examples"
    )
    paths = (Path(name) for name in listed.splitlines() if (ROOT / name).exists())
    expected = {Path(*path.parts[1:]) if path.parts[0] in ROOMS else "limina" / path for path in paths}

    held = {path.relative_to(wheel) for path in (wheel / "limina").rglob("*") if path.is_file()}

    assert held == expected
    assert Path("limina/__init__.py") not in held, "It would hide the other rooms of an editable install."
    [metadata] = wheel.glob("*.dist-info")
    assert (metadata / "licenses/LICENSE").exists()
    assert "limina = limina.cli." in (metadata / "entry_points.txt").read_text()
