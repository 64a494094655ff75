"""A virtual environment in each HOME, on top of the host's Python, so that `pip install` just works."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from limina.action.sandbox.files import temporary
from limina.action.sandbox.protocol import Room
from limina.kb.errors import LiminaError

VENV = ".python"

_DESCRIBE = """
import glob, importlib.util, json, os, site, sys, sysconfig
user = [site.getusersitepackages()] if sys.prefix == sys.base_prefix else []
wheels = [sysconfig.get_config_var("WHEEL_PKG_DIR"), sysconfig.get_path("stdlib") + "/ensurepip/_bundled"]
pip = [wheel for folder in wheels if folder for wheel in glob.glob(folder + "/pip-*.whl")]
installed = importlib.util.find_spec("pip")
sys.path += pip[:1]
try:
    from pip._internal.models.index import PyPI
    pip_hosts = [PyPI.netloc, PyPI.file_storage_domain]
except ImportError:
    pip_hosts = []
print(json.dumps({
    "pip_hosts": pip_hosts,
    "executable": sys.executable,
    "version": "%d.%d.%d" % sys.version_info[:3],
    "library": "python%d.%d" % sys.version_info[:2] + "t" * ("t" in sys.abiflags),
    "prefixes": [sys.prefix, sys.base_prefix],
    "packages": [folder for folder in user + site.getsitepackages() if os.path.isdir(folder)],
    "pip_wheels": [] if installed else pip[:1],
    "scripts": [sysconfig.get_path("scripts"), os.path.dirname(sys.executable), site.getuserbase() + "/bin"],
}))
"""

# Some editable installs are an import hook, which would lose to the host's copy of the same package.
# As a function, it runs each time the .pth file is read, which is how pip learns what to keep from a build.
_HOST_PACKAGES = """
import site, sys
def add():
    sys.meta_path.sort(key=lambda finder: getattr(finder, "__name__", "") == "PathFinder")
    for folder in {!r}:
        site.addsitedir(folder, set())
"""


@dataclass(frozen=True)
class HostPython:
    executable: str
    version: str
    library: str
    prefixes: list[str]
    packages: list[str]
    pip_wheels: list[str]
    pip_hosts: list[str]
    scripts: list[str]


@cache
def host_python(search_path: str) -> HostPython:
    """The Python 3 that the user's shell would run."""
    for name in ("python", "python3", sys.executable):
        if program := shutil.which(name, path=search_path):
            answer = subprocess.run([program, "-I", "-c", _DESCRIBE], capture_output=True, text=True)
            if answer.returncode == 0:
                return HostPython(**json.loads(answer.stdout.splitlines()[-1]))
    raise LiminaError("No working Python 3 is on PATH.")


def build_venv(python: HostPython, folder: Path) -> None:
    """Write an environment that sees the host's packages, and works wherever it is copied to."""
    base = Path(python.executable).resolve()
    packages = folder / "lib" / python.library / "site-packages"
    packages.mkdir(parents=True)
    (folder / "lib64").symlink_to("lib")
    (folder / "pyvenv.cfg").write_text(
        f"home = {base.parent}\ninclude-system-site-packages = false\nversion = {python.version}\n"
    )
    (packages / "_limina_host.py").write_text(_HOST_PACKAGES.format([*python.packages, *python.pip_wheels]))
    # The name sorts last, so that the mission's own editable installs come before the host's packages.
    (packages / "~host.pth").write_text("import _limina_host; _limina_host.add()\n")

    # Run by the host's Python, its `pytest` would not see what the mission has installed.
    programs = {script.name: shlex.quote(str(script)) for script in _scripts(python)}
    programs |= dict.fromkeys(["pip", "pip3", python.library.replace("python", "pip")], "-m pip")
    (folder / "bin").mkdir()
    for name in ("python", "python3", python.library):
        programs.pop(name, None)
        (folder / "bin" / name).symlink_to(base)
    for name, arguments in programs.items():
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec "${{0%/*}}/python" {arguments} "$@"\n')
        (folder / "bin" / name).chmod(0o755)


def _scripts(python: HostPython) -> list[Path]:
    interpreter = bytes(Path(python.executable).with_name("python"))
    found = []
    for folder in dict.fromkeys(reversed(python.scripts)):
        for path in Path(folder).glob("*"):
            with suppress(OSError), path.open("rb") as file:
                lines = file.read(1024).split(b"\n")
                if lines[0].startswith(b"#!") and any(_starts(line, interpreter) for line in lines[:2]):
                    found.append(path)
    return found


def _starts(line: bytes, interpreter: bytes) -> bool:
    return line.startswith((b"#!", b"'''exec'")) and interpreter in line


def lay_venv(template: Path, home: Path) -> None:
    """Give `home` the environment unless it has one, writing through no link that `home` may hold."""
    if not os.path.lexists(home / VENV):
        with temporary(home.parent) as folder:
            shutil.copytree(template, folder / VENV, symlinks=True)
            with suppress(OSError):  # Another command in the same room came first.
                (folder / VENV).rename(home / VENV)


def relocate_venv(room: Room) -> None:
    """Point a copied environment's scripts and editable installs at the room that it is now in."""
    venv = room.home / VENV
    note, here = venv / "room.json", [str(room.checkout), str(room.home)]
    before = json.loads(note.read_text()) if note.exists() else None
    if before == here:
        return
    moves = sorted(zip(before or [], here, strict=False), key=lambda move: -len(move[0]))
    pointers = [
        "bin/*",
        *(f"lib/*/site-packages/{name}" for name in ("*.pth", "*.egg-link", "*editable*.py")),
    ]
    for path in (path for pattern in pointers for path in venv.glob(pattern)):
        if path.is_file() and not path.is_symlink() and b"\0" not in (text := path.read_bytes()):
            moved = text
            for old, new in moves:
                moved = moved.replace(os.fsencode(old), os.fsencode(new))
            if moved != text:
                path.write_bytes(moved)
    note.write_text(json.dumps(here))
