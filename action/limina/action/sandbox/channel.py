"""The supervisor's end of the talk with a sandbox's first process, `init.py`."""

import marshal
import os
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from limina.action.sandbox.gateway import Handler, gateway

PYTHON = (os.path.realpath(sys.executable), "-I", "-S")
INIT = Path(__file__).with_name("init.py")
ANSWER_SECONDS = 30


@dataclass(frozen=True)
class Launch:
    """`starter` leads to `init.py`, which listens on the ports of `doors` and runs `argv`."""

    starter: list[str]
    argv: list[str]
    env: Mapping[str, str] = field(repr=False)
    checkout: Path
    doors: Mapping[int, Handler]


@dataclass(frozen=True)
class Report:
    exit_code: int
    seconds: float
    peak_mb: float


class NotStarted(Exception):
    """The sandbox ended before its command began."""


def starter_env() -> dict[str, str]:
    """Only the command gets the mission's variables: some would run the mission's code in `init.py`."""
    return {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(ANSWER_SECONDS)
        self._connection = connection

    def send(self, value: Any) -> None:
        message = marshal.dumps(value)
        self._connection.sendall(len(message).to_bytes(4) + message)

    def receive(self) -> Any:
        with self._connection.makefile("rb") as stream:
            return marshal.loads(stream.read(int.from_bytes(stream.read(4))))

    @contextmanager
    def started(self, launch: Launch) -> Iterator[int]:
        """Start the command and serve its ports. Yields its checkout, as an open folder."""
        try:
            self.send((launch.argv, dict(launch.env), str(launch.checkout), list(launch.doors)))
            handles = socket.recv_fds(self._connection, 1, 1 + len(launch.doors))[1]
        except OSError as error:
            raise NotStarted from error
        if not handles:
            raise NotStarted
        with ExitStack() as stack:
            for handle in handles:
                os.set_inheritable(handle, False)
            checkout, *ports = handles
            stack.callback(os.close, checkout)
            listeners = [stack.enter_context(socket.socket(fileno=port)) for port in ports]
            if listeners:
                stack.enter_context(gateway(dict(zip(listeners, launch.doors.values(), strict=True))))
            yield checkout

    def signal_all(self, signal: int) -> str | None:
        """Signal every process at once. The answer changes with each new process, and is None at the end."""
        with suppress(OSError):
            self._connection.sendall(bytes([signal]))
            if (answer := self._line()).startswith("newest"):
                return answer
        return None

    def hang_up(self) -> None:
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)

    def report(self) -> Report | None:
        """Wait until every process has ended."""
        with suppress(OSError):
            match self._line().split():
                case ["ended", exit_code, seconds, peak_bytes]:
                    return Report(int(exit_code), float(seconds), int(peak_bytes) / 2**20)
        return None

    def _line(self) -> str:
        with self._connection.makefile("rb", buffering=0) as stream:
            return stream.readline(200).decode()
