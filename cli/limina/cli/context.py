"""What commands share: the project that they act on, and their common arguments."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from limina.kb.errors import BadInput

if TYPE_CHECKING:
    from limina.core.github.project import GitHubProject
    from limina.core.local import LocalProject

F = TypeVar("F", bound=Callable[..., None])
# A person at a terminal would rather hear of an outage than wait it out.
PATIENCE = 30

mission_number = click.argument("number", metavar="N", type=click.IntRange(1, 10**9))
engine_option = click.option(
    "--engine",
    type=click.Choice(["codex", "claude-code", "tuner", "external"]),
    help="Who does the research.",
)
unsandboxed_option = click.option(
    "--unsandboxed", is_flag=True, help="Use no sandbox: the code that runs can do all that you can."
)


def place_options() -> list[click.Parameter]:
    """They may stand before or after a subcommand."""

    def keep(context: click.Context, option: click.Parameter, value: object) -> None:
        if value not in (None, False):
            context.meta[f"limina.{option.name}"] = value

    repo = click.Option(["--repo"], metavar="OWNER/NAME", help="Act on this repository on GitHub.")
    local = click.Option(["--local"], is_flag=True, help="Act on this clone, even after `limina init`.")
    for option in (repo, local):
        option.expose_value, option.callback = False, keep
    return [repo, local]


def named_repository() -> str | None:
    meta = click.get_current_context().meta
    if "limina.repo" in meta and "limina.local" in meta:
        raise BadInput("Use `--repo` or `--local`, not both.")
    return meta.get("limina.repo")


def current_project() -> "LocalProject | GitHubProject":
    """On GitHub with `--repo` or after `limina init`, and otherwise here."""
    from limina.core.github.location import WORKFLOW_PATH

    if (name := named_repository()) is not None:
        return github_project(name)
    here = local_project()
    if "limina.local" in click.get_current_context().meta or not (here.root / WORKFLOW_PATH).exists():
        return here
    from limina.core.github.errors import BadToken

    try:
        return github_project(origin_of(here))
    except (BadToken, BadInput) as error:
        raise type(error)(f"{error} To work on this clone alone, pass `--local`.") from error


def local_project() -> "LocalProject":
    from limina.core.local import LocalProject

    return LocalProject(Path.cwd(), os.environ)


def only_local(what: str) -> "LocalProject":
    if named_repository():
        raise BadInput(f"{what} works on this clone, and takes no `--repo`.")
    return local_project()


def origin_of(project: "LocalProject") -> str:
    from limina.core.git import GitError

    with suppress(GitError):
        if ":" in (url := project.git.text("config", "remote.origin.url")):
            return url
    raise BadInput("This clone has no `origin` on GitHub. Add one, or pass `--repo OWNER/NAME`.")


def github_project(name: str) -> "GitHubProject":
    from urllib.parse import quote

    from platformdirs import user_cache_path

    from limina.core.github.client import GitHubRepository
    from limina.core.github.project import GitHubProject

    repository = GitHubRepository.from_environment(name, patience=PATIENCE)
    return GitHubProject(repository, user_cache_path("limina") / quote(repository.web_url.lower(), safe=""))


def filters(command: F) -> F:
    command = click.option("--status", help="A status or a verdict, such as REJECTED or WIN.")(command)
    command = click.option("--tag", help="Only notes with this tag.")(command)
    return click.option("--kind", help="Such as hypothesis, experiment or finding.")(command)
