"""The sandbox: its own processes and network, and a read-only view of the host's toolchains."""

import itertools
import os
import py_compile
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from urllib.request import getproxies_environment

from limina.action.sandbox.base import BaseSandbox, Network, Stage
from limina.action.sandbox.channel import INIT, PYTHON
from limina.action.sandbox.etc import USER, build_etc
from limina.action.sandbox.files import copied, copy, furnished
from limina.action.sandbox.gateway import to_port, to_socket
from limina.action.sandbox.overlay import overlaid, overlay_works
from limina.action.sandbox.policy import NO_PROXY, Policy, loopback_ports
from limina.action.sandbox.protocol import Access, Room, room_in
from limina.action.sandbox.proxy import Proxy
from limina.action.sandbox.python import VENV, lay_venv
from limina.action.sandbox.registries import public_registries
from limina.action.sandbox.view import device_arguments, host_view

CHECKOUT, HOME, TMP = Path("/limina/work"), Path("/limina/home"), Path("/tmp")
PROXY_PORT = 61000  # Above the ports that Linux hands out by itself. Services follow it.
MOST_MOUNTS = 200  # Each mount makes the next one slower.
ISOLATION = """
    --unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup-try
    --new-session --cap-drop ALL --as-pid-1 --proc /proc --dev /dev --ro-bind-try /sys /sys
""".split()  # noqa: SIM905


class Bubblewrap(BaseSandbox):
    """`conceal` lists paths to keep invisible even where they lie in a toolchain or a system folder."""

    isolated = True

    def __init__(self, scratch: Path, *, conceal: Sequence[Path] = ()) -> None:
        super().__init__(scratch)
        self._bwrap = shutil.which("bwrap") or "/usr/bin/bwrap"
        self._view = host_view(self._env, self._python, self._indexes.paths(), [scratch, *conceal])
        self._upstreams = getproxies_environment()
        self._ports: dict[str, int] = defaultdict(itertools.count(PROXY_PORT + 1).__next__)
        build_etc(self._folder / "etc", self._view.in_etc, HOME, self._env["SHELL"])
        (self._folder / "empty").touch()
        py_compile.compile(str(INIT), str(self._folder / "init.pyc"), doraise=True)

    def inside(self, room: Room) -> Room:
        return Room(CHECKOUT, HOME, {name: CHECKOUT / name for name in room.extra})

    def service_url(self, name: str, socket: Path) -> str:
        return f"http://127.0.0.1:{self._ports[name]}"

    def _network(self, access: Access) -> Network:
        services = {**access.services, **(access.offline_services if access.hosts is None else {})}
        doors = {self._ports[name]: to_socket(path) for name, path in services.items()}
        env = self._index_env() | {"no_proxy": NO_PROXY, "NO_PROXY": NO_PROXY}
        if access.hosts is None:
            return Network(env, doors)
        listed = [] if access.hosts == "open" else list(access.hosts)
        registries = [*public_registries(), *self._python.pip_hosts, *self._indexes.hosts()]
        policy = Policy([*registries, *listed], open=access.hosts == "open")
        proxy = Proxy(policy, self._upstreams, mission_hosts=listed)
        doors |= {self._ports[path.name]: to_socket(path) for path in self._relays.values()}
        doors = {port: to_port("localhost", port) for port in loopback_ports(listed)} | doors
        env |= dict.fromkeys(
            ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{PROXY_PORT}"
        )
        env["NODE_USE_ENV_PROXY"] = "1"
        return Network(env, doors | {PROXY_PORT: proxy.handle}, proxy.take_blocked_hosts)

    @cached_property
    def has_layers(self) -> bool:
        return overlay_works(self._folder)

    @contextmanager
    def _stage(self, room: Room, folder: Path, throwaway: bool, program: Path | None) -> Iterator[Stage]:
        room.home.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            before: list[str] = []
            is_whole = replace(room, extra={}) == room_in(room.checkout.parent)
            if room.layers or (throwaway and is_whole and self.has_layers):
                upper, *lower = [*[folder / "writes"] * throwaway, *room.layers, room.checkout.parent]
                lower += [] if os.path.lexists(room.home / VENV) else [self._template]
                writable = replace(room_in(upper), extra=room.extra)
                (writable.checkout if room.extra else upper).mkdir(parents=True, exist_ok=True)
                before, merged = stack.enter_context(overlaid(upper, lower, folder))
                mounted = replace(room_in(merged), extra=room.extra)
            else:
                writable = mounted = copied(room, folder) if throwaway else room
                lay_venv(self._venv, writable.home)
            if len(room.extra) > MOST_MOUNTS:
                stack.enter_context(furnished(writable, copy))
                mounted = replace(mounted, extra={})
            else:
                stack.enter_context(furnished(writable, _mount_point))
            (folder / "tmp").mkdir()
            arguments = self._arguments(mounted, folder / "tmp", program)
            yield Stage(
                [*before, self._bwrap, *arguments, *PYTHON, "/limina/init.pyc"], self.inside(room), TMP
            )

    def _arguments(self, room: Room, tmp: Path, program: Path | None) -> list[str]:
        view = self._view.with_program(program) if program else self._view
        extra = [
            ("--ro-bind", source.resolve(), CHECKOUT / name) for name, source in sorted(room.extra.items())
        ]
        groups: list[Sequence[object]] = [
            ("--uid", os.getuid(), "--gid", os.getgid(), "--hostname", USER, "--chdir", "/"),
            ("--bind", tmp, TMP, "--bind", tmp, "/var/tmp"),
            ("--ro-bind", self._folder / "etc", "/etc"),
            view.arguments(self._folder / "empty"),
            ("--ro-bind", self._folder / "init.pyc", "/limina/init.pyc"),
            ("--bind", room.home.resolve(), HOME),
            ("--bind", room.checkout.resolve(), CHECKOUT),
            *extra,
            ISOLATION,  # Late, since it mounts a lot, and bubblewrap rereads the list for each mount.
            device_arguments(),
            ("--remount-ro", "/"),
        ]
        return [str(word) for group in groups for word in group]


def _mount_point(source: Path, place: Path) -> None:
    if source.is_dir():
        place.mkdir()
    else:
        place.touch()
