"""What a sandbox is asked to do, and what it answers."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol


@dataclass(frozen=True)
class Access:
    """What confined code may reach.

    `hosts` is None for no network at all; a list adds to the package registries.
    `services` maps a name to one of the supervisor's servers, listening on a Unix socket.
    With no network, `offline_services` take the place of those that could fetch something for the caller.
    """

    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    hosts: Sequence[str] | Literal["open"] | None = None
    services: Mapping[str, Path] = field(default_factory=dict)
    offline_services: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Room:
    """The files that confined code gets: a checkout and a HOME, at the same paths for every room.

    `extra` maps a path in the checkout to a host file or folder that appears there, read-only.

    Where the sandbox `has_layers`, a room made by `room_in` may be covered by `layers`: folders laid out
    as its own, topmost first. A job that keeps its writes then makes them in the topmost, which must
    be on the same file system as the sandbox's scratch folder.
    """

    checkout: Path
    home: Path
    extra: Mapping[str, Path] = field(default_factory=dict)
    layers: Sequence[Path] = ()


def room_in(folder: Path) -> Room:
    return Room(folder / "checkout", folder / "home")


@dataclass(frozen=True)
class Job:
    """One shell command.

    With `throwaway`, nothing that it writes outlives it, except the regular files that match
    `collect`, which are copied to `collect_to`.
    """

    script: str
    room: Room
    access: Access
    timeout: float
    throwaway: bool = False
    collect: Sequence[str] = ()
    collect_to: Path | None = None
    cancel: threading.Event | None = None


@dataclass(frozen=True)
class Outcome:
    """`seconds` and `peak_mb` are the command's own, without the sandbox's start-up."""

    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    peak_mb: float
    timed_out: bool = False
    cancelled: bool = False
    truncated: bool = False
    blocked_hosts: tuple[str, ...] = ()


class Resident(Protocol):
    """A long-lived confined program, which an engine's SDK starts by running `executable`."""

    @property
    def executable(self) -> Path: ...

    def suspend(self) -> None:
        """Stop every process in it from running, until `resume`."""

    def resume(self) -> None: ...

    def take_blocked_hosts(self) -> tuple[str, ...]:
        """The hosts that it was denied since the last call."""


class Sandbox(Protocol):
    @property
    def isolated(self) -> bool: ...

    @property
    def has_layers(self) -> bool: ...

    def inside(self, room: Room) -> Room:
        """The paths at which confined code sees `room`."""

    def service_url(self, name: str, socket: Path) -> str:
        """The `http://127.0.0.1:PORT` at which confined code reaches a service that its Access lists."""

    def run(self, job: Job) -> Outcome:
        """Run a command to its end. Nothing that it started outlives this call."""

    def resident(
        self, program: Path, room: Room, access: Access, *, inherit: Sequence[str] = ()
    ) -> AbstractContextManager[Resident]:
        """Confine `program`, passing on the variables named in `inherit`. Leaving ends all it started."""
