"""What both sandboxes do alike: choose an environment, stage a room, and start `init.py` in it."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from limina.action.sandbox.channel import Launch
from limina.action.sandbox.command import execute
from limina.action.sandbox.environment import at_home, chosen
from limina.action.sandbox.files import temporary
from limina.action.sandbox.gateway import Handler, short
from limina.action.sandbox.indexes import Index, Indexes
from limina.action.sandbox.protocol import Access, Job, Outcome, Resident, Room, room_in
from limina.action.sandbox.python import VENV, build_venv, host_python
from limina.action.sandbox.resident import Lodger


@dataclass(frozen=True)
class Stage:
    """A room made ready: the command line that leads to `init.py`, and the paths as they look from there."""

    starter: list[str]
    room: Room
    tmp: Path


@dataclass(frozen=True)
class Network:
    env: Mapping[str, str]
    doors: Mapping[int, Handler] = field(default_factory=dict)
    take_blocked_hosts: Callable[[], tuple[str, ...]] = tuple


class BaseSandbox(ABC):
    isolated: bool

    def __init__(self, scratch: Path) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        self._env = chosen(os.environ)
        self._python = host_python(self._env["PATH"])
        bash = shutil.which("bash", path=self._env["PATH"])
        self._shell = [bash, "--norc", "-eo", "pipefail", "-c"] if bash else ["/bin/sh", "-ec"]
        self._env["SHELL"] = self._shell[0]
        self._held = ExitStack()
        self._folder = self._held.enter_context(temporary(scratch.resolve()))
        self._template = self._folder / "template"
        self._venv = room_in(self._template).home / VENV
        build_venv(self._python, self._venv)
        self._indexes = Indexes(os.environ, self._python.prefixes)
        self._relays = {
            index: self._relay(index, number) for number, index in enumerate(self._indexes.relayed())
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._held.close()

    def run(self, job: Job) -> Outcome:
        network = self._network(job.access)
        with temporary(self._folder) as folder, self._stage(job.room, folder, job.throwaway, None) as stage:
            outcome = execute(self._launch([*self._shell, job.script], stage, network, job.access), job)
        return replace(outcome, blocked_hosts=network.take_blocked_hosts())

    @contextmanager
    def resident(
        self, program: Path, room: Room, access: Access, *, inherit: Sequence[str] = ()
    ) -> Iterator[Resident]:
        network = self._network(access)
        program = program.absolute()
        with temporary(self._folder) as folder, self._stage(room, folder, False, program) as stage:
            lodger = Lodger(
                self._launch([str(program)], stage, network, access),
                folder,
                inherit=inherit,
                isolated=self.isolated,
                take_blocked_hosts=network.take_blocked_hosts,
            )
            with closing(lodger):
                yield lodger

    def _launch(self, argv: list[str], stage: Stage, network: Network, access: Access) -> Launch:
        env = self._env | at_home(stage.room.home, stage.tmp, self._env["PATH"])
        return Launch(
            stage.starter, argv, {**env, **network.env, **access.env}, stage.room.checkout, network.doors
        )

    def _relay(self, index: Index, number: int) -> Path:
        # Few machines have a private index, and the web libraries are slow to import.
        from limina.action.sandbox.relay import relay
        from limina.action.serving import serve

        path = self._folder / f"index-{number}"
        app = relay(index, self._indexes.certificates())
        self._held.enter_context(serve(app, self._held.enter_context(short(path))))
        return path

    def _index_env(self) -> dict[str, str]:
        return self._indexes.env(
            lambda index: self.service_url(self._relays[index].name, self._relays[index])
        )

    @abstractmethod
    def service_url(self, name: str, socket: Path) -> str: ...

    @abstractmethod
    def _network(self, access: Access) -> Network: ...

    @abstractmethod
    def _stage(
        self, room: Room, folder: Path, throwaway: bool, program: Path | None
    ) -> AbstractContextManager[Stage]:
        """Make `room` ready, keeping in `folder` whatever is to be thrown away."""
