import os
import shutil
import venv

import pytest

from limina.action.sandbox.bubblewrap import Bubblewrap
from limina.action.sandbox.protocol import Room
from tests.sandbox.helpers import printed, write

pytestmark = pytest.mark.needs("bwrap")

PROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "arm"
version = "1"
dependencies = ["humanize"]
scripts = { arm = "arm:main" }
[tool.setuptools]
packages = ["arm"]
"""


def test_an_editable_install_follows_the_arm_and_beats_the_hosts_copy(sandbox, room, tmp_path, monkeypatch):
    host = tmp_path / "host"
    venv.create(host, symlinks=True)  # Without pip, as uv makes them.
    write(next(host.glob("lib/*/site-packages")), {"arm.py": "def main(): print('host')", "helper.py": ""})
    write(host, {"bin/runner": f"#!{host}/bin/python\nimport arm, helper, humanize; arm.main()"})
    monkeypatch.setenv("PATH", f"{host}/bin{os.pathsep}{os.environ['PATH']}")
    write(room.checkout, {"pyproject.toml": PROJECT, "arm/__init__.py": "def main(): print('base')"})
    with type(sandbox)(tmp_path / "scratch") as fresh:
        printed(fresh, room, "pip install -e .", hosts=[])
        shutil.copytree(room.checkout.parent, tmp_path / "other", symlinks=True)
        other = Room(tmp_path / "other/checkout", tmp_path / "other/home")
        write(other.checkout, {"arm/__init__.py": "def main(): print('candidate')"})
        script = "cd /; arm; runner; python -c 'import arm; arm.main()'"
        assert printed(fresh, other, script, throwaway=True).split() == ["candidate"] * 3
        assert printed(fresh, room, script, throwaway=True).split() == ["base"] * 3


def test_pip_installs_beside_the_systems_python3(room, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    with Bubblewrap(tmp_path / "scratch") as sandbox:
        printed(sandbox, room, "pip install humanize", hosts=[])
        where = printed(sandbox, room, "python -c 'import humanize; print(humanize.__file__)'")
    assert where.startswith("/limina/home/")


@pytest.mark.needs("npm")
def test_npm_installs(confined, room):
    printed(confined, room, "npm install --no-audit --no-update-notifier ms", hosts=[])
    assert printed(confined, room, """node -p 'require("ms")("2s")'""", throwaway=True) == "2000"


@pytest.mark.parametrize("throwaway", [False, True])
@pytest.mark.needs("cc")
def test_c_compiles(confined, room, throwaway):
    write(room.checkout, {"a.c": '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }'})
    assert printed(confined, room, "cc a.c && ./a.out", throwaway=throwaway) == "42"


def test_a_login_shell_keeps_the_toolchains(confined, room):
    assert printed(confined, room, "bash -lc 'command -v python'") == "/limina/home/.python/bin/python"
