"""The one pull request that brings a repository the files that `limina init` writes."""

from collections.abc import Mapping
from contextlib import suppress

from limina.core.github.client import GitHubRepository
from limina.core.github.errors import AlreadyExists
from limina.core.github.install import FILES, LABELS, installed_files, own_source
from limina.kb.errors import BadInput

SET_UP_BRANCH = "limina/set-up"
_BODY = """\
Merging this lets people with write access open research missions here. An agent works on each in GitHub \
Actions, you steer it by commenting, and its findings arrive as a pull request.

| File | Does |
|---|---|
| `limina.yml` | Runs missions, and holds their highest budget and the secrets that they may use |
| `limina-watchdog.yml` | Carries active missions whenever the App is down |
| `limina-mission.yml` | The form for a new mission |

Before the first mission:

1. [Add the secret]({url}/settings/secrets/actions) `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`. The tuner needs \
neither.
2. [Allow Actions to create pull requests]({url}/settings/actions). Otherwise findings come as a link.
{issues}
Then [open a mission]({url}/issues/new?template=limina-mission.yml).{public}

Close this pull request to decline. Limina opens no other.
"""
_NO_ISSUES = "3. [Turn on issues]({url}/settings), since a mission is an issue.\n"
_PUBLIC = " This repository is public, so every mission's notes, patches and logs will be too."


def action_pin(environ: Mapping[str, str]) -> str:
    """Where the workflows find Limina's Action."""
    try:
        pin = environ.get("LIMINA_ACTION", "").strip() or own_source()
        installed_files(lambda path: None, pin)
    except BadInput:
        raise BadInput(
            "Set LIMINA_ACTION to OWNER/REPO@COMMIT: the copy of Limina on GitHub that the workflows of "
            "set-up pull requests will run."
        ) from None
    return pin


def propose_set_up(repository: GitHubRepository, tip: str, pin: str) -> None:
    """Each step looks before it acts, so a pass that is cut short, or raced, is finished by the next."""
    repository.ensure_label(*LABELS[0])  # The form applies only a label that exists.
    info = repository.info()
    with suppress(AlreadyExists):
        repository.create_branch(SET_UP_BRANCH, tip)
    present = {path: file for path in FILES if (file := repository.read_file(path, SET_UP_BRANCH))}
    texts = installed_files(lambda path: present[path].content.decode() if path in present else None, pin)
    for path, text in texts.items():
        if path not in present or present[path].content != text.encode():
            repository.write_file(
                path, text.encode(), f"Add {path}", branch=SET_UP_BRANCH, replaces=present.get(path)
            )
    url = f"{repository.server_url}/{info.full_name}"
    body = _BODY.format(
        url=url,
        issues=_NO_ISSUES.format(url=url) * (not info.has_issues),
        public=_PUBLIC * (not info.private),
    )
    with suppress(AlreadyExists):
        repository.create_pull(SET_UP_BRANCH, info.default_branch, "Set up Limina", body)
