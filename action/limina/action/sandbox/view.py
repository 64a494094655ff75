"""What confined code sees of the host: a short list of read-only folders, less what is concealed."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from limina.action.sandbox import toolchains
from limina.action.sandbox.environment import LOCATIONS, absolute_entries
from limina.action.sandbox.etc import ETC, is_public
from limina.action.sandbox.python import HostPython

SYSTEM = [Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")]
TOOL_CACHE = Path("/opt/hostedtoolcache")
NEVER_WHOLE = [
    Path(name) for name in ("/tmp", "/var/tmp", "/var/lib", "/run", "/home", "/opt", "/mnt", "/srv")
]
OWN = [Path(name) for name in ("/proc", "/dev", "/sys", "/limina")]
GPUS = ("nvidia*", "dri", "kfd", "dxg", "accel*")
CREDENTIALS = """
    .netrc .npmrc .pypirc .condarc .env .git .git-credentials credentials credentials.toml pip.conf uv.toml
    etc/npmrc etc/pip.conf etc/gitconfig conf/settings.xml
""".split()  # noqa: SIM905


class View:
    """`installed` stays visible inside a concealed folder. `loose` does not, and neither does all else."""

    def __init__(self, installed: Iterable[Path], loose: Iterable[Path], conceal: Sequence[Path]) -> None:
        self._given = list(installed), list(loose), conceal
        self._home = Path.home().resolve()
        self._conceal = {path.resolve() for path in conceal}
        self._links: dict[Path, str] = {}
        self._shown: list[Path] = []
        self.in_etc: list[Path] = []
        wanted = [*self._real(self._given[0])]
        wanted += [path for path in self._real(self._given[1]) if not _within(path, self._conceal)]
        for path in sorted(set(wanted)):
            if path.is_relative_to(ETC):
                self.in_etc.append(path)
            elif self._may_show(path) and not self._visible(path):
                self._shown.append(path)
        self.in_etc += [link for link in self._links if link.is_relative_to(ETC)]
        folders = {folder for path in wanted for folder in (path, path.parent) if self._visible(folder)}
        secrets = (path for folder in folders if folder.is_dir() for path in _secrets(folder))
        self._masks = [path for path in (*self._conceal, self._home, *secrets) if self._visible(path.parent)]
        self._steps = {path: ["--ro-bind-try", str(path)] for path in self._shown}
        self._remade = {
            link: ["--symlink", target]
            for link, target in self._links.items()
            if not self._visible(link.parent) and not _within(link, [ETC, *OWN])
        }

    def with_program(self, program: Path) -> "View":
        installed, loose, conceal = self._given
        # The files beside it come too, unless it only happens to lie in a folder of other things.
        folder = program.resolve().parent
        beside = [] if any(path.is_relative_to(folder) for path in self._conceal) else [folder]
        return View([*installed, program, *toolchains.installation(folder)], [*loose, *beside], conceal)

    def arguments(self, empty_file: Path) -> list[str]:
        masks = [path for path in self._masks if os.access(path, os.F_OK)]  # Some are made later.
        masking = {path: ["--tmpfs"] if path.is_dir() else ["--ro-bind", str(empty_file)] for path in masks}
        steps = self._steps | masking | self._remade
        sealed = [word for path in masks if path.is_dir() for word in ("--remount-ro", str(path))]
        return [word for path in sorted(steps) for word in (*steps[path], str(path))] + sealed

    def _real(self, paths: Iterable[Path]) -> Iterator[Path]:
        """Where the paths that exist really are. The links on the way are noted, to be made again inside."""
        for path in dict.fromkeys(paths):
            if os.access(path, os.F_OK):
                self._links |= _links_to(path)
                yield path.resolve()

    def _may_show(self, path: Path) -> bool:
        whole = (*NEVER_WHOLE, self._home, self._home / ".local", self._home / ".config")
        if any(folder.is_relative_to(path) for folder in whole) and path not in SYSTEM:
            return False
        return path not in self._conceal and not _within(path, OWN) and (path.is_dir() or path.is_file())

    def _visible(self, path: Path) -> bool:
        for folder in (path, *path.parents):
            if folder in self._conceal or folder == self._home:
                return False
            if folder in self._shown:
                return True
        return False


def host_view(
    env: Mapping[str, str], python: HostPython, named: Sequence[Path], conceal: Sequence[Path]
) -> View:
    """`named` is what the machine's package settings refer to."""
    search_path = [Path(entry) for entry in absolute_entries(env["PATH"])]
    locations = [Path(entry) for name in LOCATIONS for entry in absolute_entries(env.get(name, ""))]
    own_folders = [folder for folder in search_path if str(folder.resolve()) not in ("/usr/bin", "/usr/sbin")]
    linked = list(toolchains.linked_programs(own_folders))
    homes = [*own_folders, *map(Path.resolve, own_folders), *(link.resolve().parent for link in linked)]
    prefixes = [Path(prefix) for prefix in (*python.prefixes, sys.base_prefix)]
    installed = [
        *SYSTEM,
        Path("/usr/local"),
        TOOL_CACHE,
        *(part for folder in dict.fromkeys(homes) for part in toolchains.installation(folder)),
        *(part for prefix in prefixes for part in _python_parts(prefix)),
        *map(
            Path, (python.executable, os.path.realpath(sys.executable), *python.packages, *python.pip_wheels)
        ),
    ]
    # Limina's own examples come with their hidden answers.
    examples = [Path(folder, "limina/examples") for folder in (*python.packages, *sys.path) if folder]
    loose = [*search_path, *linked, *locations, *named, Path(python.scripts[-1])]
    return View(installed, loose, [*conceal, *filter(os.path.isdir, examples)])


def device_arguments() -> list[str]:
    devices = [str(path) for pattern in GPUS for path in Path("/dev").glob(pattern)]
    return [word for device in devices for word in ("--dev-bind", device, device)]


def _python_parts(prefix: Path) -> Iterable[Path]:
    if (prefix / "pyvenv.cfg").exists():
        return toolchains.venv(prefix)
    return [prefix, *(prefix / part for part in ("bin", "lib", "include"))]


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _links_to(path: Path) -> dict[Path, str]:
    links: dict[Path, str] = {}
    reached = Path("/")
    for part in path.parts[1:]:
        step = Path(os.path.normpath(reached / part))
        if step.is_symlink():
            links |= {step: str(step.readlink())} | _links_to(reached / step.readlink())
            step = step.resolve()
        reached = step
    return links


def _secrets(folder: Path) -> Iterator[Path]:
    """Credential files in an installation, and what its `etc` keeps from other users."""
    for path in (folder / name for name in CREDENTIALS):
        if os.access(path, os.F_OK) and not path.is_symlink():
            yield path
    for parent, folders, files in os.walk(folder / "etc"):
        private = {name for name in (*folders, *files) if not is_public(Path(parent, name).lstat().st_mode)}
        folders[:] = set(folders) - private
        yield from (Path(parent, name) for name in private)
