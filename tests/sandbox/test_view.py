import os
import sys
import venv
from pathlib import Path

import pytest

from limina.action.sandbox.bubblewrap import Bubblewrap
from limina.action.sandbox.choose import open_sandbox, sandbox_problem
from limina.kb.errors import Refused
from tests.sandbox.helpers import printed, run, write

pytestmark = pytest.mark.needs("bwrap")

TOOL = "#!/bin/sh\necho works"


def on_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


def canaries(sandbox, room, folder):
    return run(sandbox, room, f"grep -rls --exclude-dir=lib canary {folder}").stdout.split()


@pytest.mark.parametrize("throwaway", [False, True])
def test_a_command_has_no_privileges_and_its_own_namespaces(confined, room, throwaway):
    kinds = ["pid", "net", "ipc", "uts", "mnt", "user"]
    script = f"id -u; cat /proc/self/status; cd /proc/self/ns; readlink {' '.join(kinds)}"
    user, *lines = printed(confined, room, script, throwaway=throwaway).splitlines()
    assert user == str(os.getuid())
    assert {"NoNewPrivs:\t1", *(f"Cap{kind}:\t{0:016}" for kind in ("Eff", "Prm", "Bnd"))} <= set(lines)
    assert not {str(Path("/proc/self/ns", kind).readlink()) for kind in kinds} & set(lines)


def test_only_the_room_and_tmp_can_be_written_to(confined, room):
    places = f". ~ /tmp /var/tmp /dev/shm / /usr /etc /limina {sys.base_prefix}"
    script = f"for place in {places}; do if [ -w $place ]; then echo $place; fi; done"
    assert printed(confined, room, script).split() == [".", "/limina/home", "/tmp", "/var/tmp", "/dev/shm"]


def test_the_hosts_private_places_are_absent(confined, room, tmp_path):
    places = (
        f"/etc/shadow /etc/ssh /etc/ssl/private /etc/sudoers /run /var/run /var/lib {tmp_path} {__file__}"
    )
    assert run(confined, room, f"ls -d /usr {places}").stdout.split() == ["/usr"]


def test_toolchains_in_home_are_visible_and_what_lies_beside_them_is_not(room, tmp_path, monkeypatch):
    home = tmp_path / "user"
    secrets = (
        ".ssh/id .netrc .cargo/credentials.toml .local/share/keys project/.env conda/.condarc conda/etc/key"
    )
    write(home, dict.fromkeys(secrets.split(), "canary"))
    write(home, {".cargo/bin/a": TOOL, "project/bin/b": TOOL, "conda/lib/c": TOOL, "conda/conda-meta/x": ""})
    write(home, {"conda/bin/c": '#!/bin/sh\nexec "${0%/*}/../lib/c"', "apps/d": TOOL, "apps/notes": "canary"})
    (home / "conda/etc/key").chmod(0o600)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/d").symlink_to("../../apps/d")
    (home / "current").symlink_to("conda")
    monkeypatch.setenv("HOME", str(home))
    on_path(monkeypatch, home, *(home / name / "bin" for name in (".cargo", "project", "current", ".local")))
    with Bubblewrap(tmp_path / "scratch") as sandbox:
        assert printed(sandbox, room, "a; b; c; d").split() == ["works"] * 4
        assert canaries(sandbox, room, home) == []


def test_a_concealed_repository_shows_only_its_venv(room, tmp_path, monkeypatch):
    tools, repository = tmp_path / "tools", tmp_path / "tools/repository"
    venv.create(repository / ".venv", symlinks=True)
    write(repository, dict.fromkeys([".git/config", "answers", "bin/score", "../state.key"], "canary"))
    write(repository, {".venv/bin/tool": TOOL})
    write(tools, {"scratch/other-arm": "canary"})
    on_path(monkeypatch, repository / ".venv/bin", repository / "bin", tools)
    with Bubblewrap(tmp_path / "scratch") as sandbox:
        assert len(canaries(sandbox, room, tools)) == 4
    with Bubblewrap(tools / "scratch", conceal=[repository, tools / "state.key", tools / "store"]) as sandbox:
        write(tools, {"store/made-later": "canary"})
        assert canaries(sandbox, room, tools) == []
        assert printed(sandbox, room, f"tool; {repository}/.venv/bin/python -c 'print(1)'") == "works\n1"


def test_bubblewrap_is_chosen_where_it_works(tmp_path):
    assert sandbox_problem() is None
    with open_sandbox(tmp_path, allow_unconfined=True) as sandbox:
        assert sandbox.isolated
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("programs", "reason"),
    [
        ({}, "not installed. Run `sudo apt-get install bubblewrap`"),
        (
            {"bwrap": "#!/bin/sh\necho 'bwrap: no uid map' >&2; exit 1"},
            r"cannot start here \(bwrap: no uid map\)",
        ),
    ],
)
def test_without_bubblewrap_running_unconfined_must_be_asked_for(tmp_path, monkeypatch, programs, reason):
    write(tmp_path / "bin", programs)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(Refused, match=f"{reason}.*--unsandboxed"):
        open_sandbox(tmp_path, allow_unconfined=False)
    with open_sandbox(tmp_path, allow_unconfined=True) as sandbox:
        assert not sandbox.isolated
