"""Setting up what a mission's commands run in, and taking it down again."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from limina.action.credentials import (
    PROVIDER_KEYS,
    PROVIDER_VARIABLES,
    PROVIDERS,
    Credentials,
    find_credentials,
)
from limina.action.options import RunOptions
from limina.action.referee import Referee
from limina.action.referee.observer import Stopped
from limina.action.sandbox.choose import open_sandbox
from limina.action.sandbox.protocol import Access, Job, Outcome, Sandbox
from limina.action.sandbox.unconfined import Unconfined
from limina.core.project import Host
from limina.core.resources import check_name, state_directory
from limina.kb.errors import Refused
from limina.kb.mission import Mission
from limina.kb.settings import EngineName

if TYPE_CHECKING:
    from limina.action.engines.protocol import Endpoint
    from limina.action.model_proxy import Meter

MODEL_ENGINES = (EngineName.CODEX, EngineName.CLAUDE_CODE)


@dataclass(frozen=True)
class Equipment:
    """`sockets` is a folder with a path short enough for Unix sockets."""

    sandbox: Sandbox
    referee: Referee
    access: Access
    scratch: Path
    sockets: Path
    model_proxy: "Endpoint | None"


@dataclass(frozen=True)
class _Metered:
    """A sandbox in which a command that the budget turned away has no result.

    An evaluator may score a failed call as zero, and the other arm would then win.
    """

    sandbox: Sandbox
    refusals: Sequence[str]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.sandbox, name)

    def run(self, job: Job) -> Outcome:
        before = len(self.refusals)
        outcome = self.sandbox.run(job)
        if len(self.refusals) == before:
            return outcome
        if job.cancel:
            job.cancel.set()
        raise Stopped(self.refusals[-1])


def credentials_for(host: Host, options: RunOptions) -> Credentials:
    variables, secrets = host.resources()
    return find_credentials({**options.environ, **variables, **secrets}, state_directory(options.environ))


def mission_secrets(host: Host, mission: Mission) -> dict[str, str]:
    """The values of the secrets that the mission names, apart from the providers' keys."""
    available, chosen = host.resources()[1], {}
    for name in mission.settings.secrets:
        if not (value := available.get(check_name(name)) or available.get(name)):
            raise Refused(
                f"The mission needs the secret {name}. Set it with `limina resource secret {name}`."
            )
        if name.upper() not in PROVIDER_VARIABLES:
            chosen[name] = value
    return chosen


def work_folder(host: Host, options: RunOptions, purpose: str) -> Path:
    repository = hashlib.sha256(bytes(host.code.git.directory)).hexdigest()[:12]
    return state_directory(options.environ) / "work" / f"{repository}-{purpose}"


def kept_folder(host: Host, options: RunOptions, mission: int) -> Path:
    """Where set-up outlasts a process, since a person's own agent starts one for each experiment."""
    return work_folder(host, options, f"{mission}-kept")


@contextmanager
def scratch_folder(host: Host, options: RunOptions, purpose: str) -> Iterator[Path]:
    """An empty folder on a real disk, out of the sandbox's sight."""
    parent = work_folder(host, options, purpose)
    parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def clear_earlier_scratch(scratch: Path) -> None:
    """Remove what killed runs left. Only the lease's holder knows that nobody uses it."""
    for folder in scratch.parent.iterdir():
        if folder != scratch:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def open_equipment(
    host: Host,
    mission: Mission,
    options: RunOptions,
    scratch: Path,
    meter: "Meter",
    engine: EngineName | None,
    kept: Path | None = None,
) -> Iterator[Equipment]:
    if not shutil.which("cp"):
        raise Refused("Limina copies checkouts with `cp`, which is not on PATH. Add its folder to PATH.")
    settings, credentials = mission.settings, credentials_for(host, options)
    secrets = mission_secrets(host, mission)
    for provider in PROVIDERS.values():
        if any(name.upper() in provider.key_variables for name in settings.secrets):
            credentials.for_provider(provider)
    for value in (*secrets.values(), *credentials.secret_values):
        host.redactor.add(value)
    env = {
        name: value for name, value in host.resources()[0].items() if name not in PROVIDER_VARIABLES
    } | secrets
    with ExitStack() as stack:
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="limina-", dir="/tmp")))
        (inner := scratch / "sandbox").mkdir()
        conceal = [*host.private_paths, scratch]
        sandbox: Sandbox = stack.enter_context(
            Unconfined(inner, conceal=conceal)
            if options.unsandboxed
            else open_sandbox(inner, allow_unconfined=engine == EngineName.TUNER, conceal=conceal)
        )
        hosts: Sequence[str] = "open" if settings.network == "open" else [*settings.network, *mission.hosts]
        access, endpoint, measuring = Access(env, hosts), None, sandbox
        provider_keys = [name for name in map(str.upper, settings.secrets) if name in PROVIDER_KEYS]
        if provider_keys or engine in MODEL_ENGINES:
            from limina.action.model_proxy import open_model_proxy

            socket, offline = sockets / "models", sockets / "offline-models" if provider_keys else None
            proxy = stack.enter_context(
                open_model_proxy(
                    credentials, socket, meter, settings.price, host.redactor, offline_socket=offline
                )
            )
            endpoint = proxy.endpoint
            if offline:
                env |= proxy.evaluator_env(provider_keys, sandbox.service_url("models", socket))
                access = Access(env, hosts, {"models": socket}, {"models": offline})
                measuring = _Metered(sandbox, proxy.refusals)
        referee = Referee(host.code, measuring, scratch / "arms", access, host.redactor, kept)
        stack.callback(referee.close)
        yield Equipment(sandbox, referee, access, scratch, sockets, endpoint)
