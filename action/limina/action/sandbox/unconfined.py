"""Running commands where no sandbox can be had. It keeps runs tidy, and protects nothing."""

import os
import socket
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from limina.action.sandbox.base import BaseSandbox, Network, Stage
from limina.action.sandbox.channel import INIT, PYTHON
from limina.action.sandbox.files import copied, copy, furnished, temporary
from limina.action.sandbox.gateway import gateway, to_socket
from limina.action.sandbox.policy import NO_PROXY
from limina.action.sandbox.protocol import Access, Room
from limina.action.sandbox.python import lay_venv, relocate_venv


class Unconfined(BaseSandbox):
    """`conceal` is taken so that either sandbox can be built alike, but nothing is concealed."""

    isolated = has_layers = False

    def __init__(self, scratch: Path, *, conceal: Sequence[Path] = ()) -> None:
        super().__init__(scratch)
        self._ports: dict[Path, int] = {}
        self._opening = threading.Lock()

    def inside(self, room: Room) -> Room:
        return Room(room.checkout.resolve(), room.home.resolve(), room.extra)

    def service_url(self, name: str, socket: Path) -> str:
        with self._opening:
            if socket not in self._ports:
                self._ports[socket] = self._forward(socket)
        return f"http://127.0.0.1:{self._ports[socket]}"

    def _forward(self, path: Path) -> int:
        listener = self._held.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._held.enter_context(gateway({listener: to_socket(path)}))
        return int(listener.getsockname()[1])

    def _network(self, access: Access) -> Network:
        env = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
        direct = ",".join(filter(None, [NO_PROXY, env.get("no_proxy") or env.get("NO_PROXY")]))
        return Network(env | self._index_env() | {"no_proxy": direct, "NO_PROXY": direct})

    @contextmanager
    def _stage(self, room: Room, folder: Path, throwaway: bool, program: Path | None) -> Iterator[Stage]:
        room.home.mkdir(parents=True, exist_ok=True)
        room = copied(room, folder) if throwaway else self.inside(room)
        lay_venv(self._venv, room.home)
        relocate_venv(room)
        # Programs put sockets in their temporary folder, so its path has to be short.
        with temporary(Path(tempfile.gettempdir())) as tmp, furnished(room, copy):
            yield Stage([*PYTHON, str(INIT)], room, tmp)
