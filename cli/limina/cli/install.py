"""`limina init`: putting Limina into a repository on GitHub."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from limina.action.credentials import PROVIDER_KEYS, PROVIDERS
from limina.cli.context import github_project, local_project, named_repository, origin_of
from limina.cli.output import complain, emit
from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Forbidden
from limina.core.github.install import action_in, create_labels, installed_files, settings_warnings
from limina.core.github.location import WORKFLOW_PATH
from limina.core.resources import GitHubResources, Kind, add_to_workflow
from limina.kb.errors import Refused
from limina.kb.text import decode


@click.command()
@click.option(
    "--action", metavar="OWNER/REPO@REF", help="Where Limina is. Default: where this copy came from."
)
@click.option("--no-key", is_flag=True, help="Do not store the provider key that this shell has.")
@click.option("--allow-pull-requests", is_flag=True, help="Let Actions open pull requests here (admins).")
def init(action: str | None, no_key: bool, allow_pull_requests: bool) -> None:
    """Install the workflows, the issue form and the labels, and check the settings.

    \b
    limina init           # missions run in GitHub Actions
    limina init --local   # your own Claude Code or Codex runs them here
    """
    if "limina.local" in click.get_current_context().meta:
        _init_own_agent()
        return
    here = local_project()
    texts = installed_files(lambda path: read_if_present(here.root / path), action)
    repository = github_project(named_repository() or origin_of(here)).repository
    info = repository.info()
    if info.archived or not info.can_push:
        raise Refused(f"You need write access to {repository.name}, and it must not be archived.")
    create_labels(repository)
    if allow_pull_requests:
        repository.let_actions_open_pulls()
    warnings = list(settings_warnings(repository, info))
    stored: list[str] = []
    try:
        has_key = bool(set(repository.secret_names()) & set(PROVIDER_KEYS))
        for name, kind in () if has_key or no_key else _store_keys(repository):
            texts[WORKFLOW_PATH] = add_to_workflow(texts[WORKFLOW_PATH], name, kind)
            stored.append(name)
        if not (has_key or stored):
            warnings.append(
                "The repository has no provider key of its own. Unless its organisation shares one, only the "
                "tuner can run: use `limina resource secret OPENAI_API_KEY`, or ANTHROPIC_API_KEY."
            )
    except Forbidden:
        warnings.append(
            "You may not set secrets here. Ask an admin to add OPENAI_API_KEY or ANTHROPIC_API_KEY."
        )
    if not re.search(r"@[0-9a-f]{40}$", pin := action_in(texts[WORKFLOW_PATH])):
        warnings.append(f"{pin} can be moved, and it gets your keys. Pin a full commit id with `--action`.")

    written = _write(here.root, texts)
    for warning in warnings:
        complain(f"Warning: {warning}")
    lines = [f"Wrote {path}." for path in written] or ["The files are up to date."]
    lines += [f"Stored {name} in {repository.name}." for name in stored]
    lines += [f"\nCommit the files, and push them to {info.default_branch}."] * bool(written)
    lines += [f"Open a mission at {repository.web_url}/issues/new?template=limina-mission.yml"]
    value = {"repository": repository.name, "action": pin, "written": written, "stored": stored}
    emit(value | {"warnings": warnings}, "\n".join(lines))


def _init_own_agent() -> None:
    from limina.cli.own_agent import own_agent_files

    root = local_project().root
    written = _write(root, own_agent_files(lambda path: read_if_present(root / path)))
    lines = [f"Wrote {path}." for path in written] or ["The files are up to date."]
    advice = 'Start Claude Code or Codex here, trust the folder, and say: "Set up a Limina mission to ..."'
    emit({"written": written}, "\n".join([*lines, "", advice]))


def _write(root: Path, texts: dict[str, str]) -> list[str]:
    changed = [path for path, text in texts.items() if text != read_if_present(root / path)]
    for path in changed:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(texts[path].encode())
    return changed


def read_if_present(file: Path) -> str | None:
    return decode(file.read_bytes(), str(file)) if file.exists() else None


def _store_keys(repository: GitHubRepository) -> Iterator[tuple[str, Kind]]:
    resources = GitHubResources(repository)
    for provider in PROVIDERS.values():
        name = next((name for name in provider.key_variables if os.environ.get(name, "").strip()), None)
        question = f"Store this shell's {name} as a secret of {repository.name}?"
        if name is None or (sys.stdin.isatty() and not click.confirm(question, default=True, err=True)):
            continue
        # Without its address, a gateway's key would be sent to the provider.
        if url := os.environ.get(provider.url_variable, "").strip():
            resources.set_variable(provider.url_variable, url)
            yield provider.url_variable, "variable"
        resources.set_secret(name, os.environ[name].strip())
        yield name, "secret"
