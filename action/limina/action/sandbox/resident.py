"""A long-lived confined program. An SDK may start it several times, and each start is a sandbox."""

import shlex
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import psutil

from limina.action.sandbox.channel import PYTHON, Channel, Launch, NotStarted, starter_env
from limina.action.sandbox.freeze import frozen
from limina.action.sandbox.gateway import short

LAUNCHER = Path(__file__).with_name("launcher.py")


@dataclass(frozen=True)
class Instance:
    channel: Channel
    starter: psutil.Process
    held: ExitStack

    def close(self) -> None:
        self.channel.hang_up()
        if self.channel.report() is None:
            with suppress(psutil.Error):
                self.starter.kill()
        self.held.close()


class Lodger:
    def __init__(
        self,
        launch: Launch,
        folder: Path,
        *,
        inherit: Sequence[str],
        isolated: bool,
        take_blocked_hosts: Callable[[], tuple[str, ...]],
    ) -> None:
        self.take_blocked_hosts = take_blocked_hosts
        self.executable = folder / "start"
        self.executable.write_text(
            f'#!/bin/sh\nexec {shlex.join([*PYTHON, str(LAUNCHER), str(folder)])} "$@"\n'
        )
        self.executable.chmod(0o700)
        self._launch, self._inherit, self._isolated = launch, inherit, isolated
        self._instances: list[Instance] = []
        self._changed = threading.Condition()
        self._frozen: ExitStack | None = None
        self._closing = False
        self._address = folder / "socket"
        self._listener = socket.socket(socket.AF_UNIX)
        with short(self._address) as address:
            self._listener.bind(str(address))
        self._listener.listen()
        self._porter = threading.Thread(target=self._admit_all, daemon=True)
        self._porter.start()

    def suspend(self) -> None:
        with self._changed, ExitStack() as stack:
            if self._frozen is None:
                for instance in self._instances:
                    stack.enter_context(frozen(instance.channel, partial(self._members, instance)))
                self._frozen = stack.pop_all()

    def resume(self) -> None:
        with self._changed:
            if self._frozen is not None:
                self._frozen.close()
                self._frozen = None
                self._changed.notify_all()

    def close(self) -> None:
        self._closing = True
        self.resume()
        with socket.socket(socket.AF_UNIX) as knock, short(self._address) as address:
            knock.connect_ex(str(address))
        self._porter.join()
        self._listener.close()
        for instance in self._instances:
            instance.close()

    def _members(self, instance: Instance) -> list[psutil.Process]:
        """Every process below `init.py`, which under bubblewrap is the starter's one child."""
        try:
            init = instance.starter.children()[0] if self._isolated else instance.starter
            return init.children(recursive=True)
        except (psutil.Error, IndexError):
            return []

    def _admit_all(self) -> None:
        while True:
            connection, _ = self._listener.accept()
            with self._changed, ExitStack() as held:
                held.enter_context(connection)
                self._changed.wait_for(lambda: self._frozen is None)
                if self._closing:
                    return
                # A start that fails has said why on the standard error that the SDK gave it.
                with suppress(OSError, EOFError, NotStarted, psutil.Error):
                    self._admit(Channel(connection), held)

    def _admit(self, channel: Channel, held: ExitStack) -> None:
        pid, arguments, offered = channel.receive()
        starter = psutil.Process(pid)
        inherited = {name: offered[name] for name in self._inherit if name in offered}
        launch = replace(
            self._launch, argv=self._launch.argv + arguments, env={**self._launch.env, **inherited}
        )
        channel.send((launch.starter, starter_env()))
        held.enter_context(channel.started(launch))
        for ended in [instance for instance in self._instances if not instance.starter.is_running()]:
            self._instances.remove(ended)
            ended.close()
        self._instances.append(Instance(channel, starter, held.pop_all()))
