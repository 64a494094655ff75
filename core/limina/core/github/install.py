"""The files that install Limina in a repository, and the settings that would bite later."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from importlib.resources import files
from urllib.parse import urlsplit
from urllib.request import url2pathname

from limina.core.findings import findings_branch
from limina.core.github.client import GitHubRepository
from limina.core.github.errors import Forbidden, NotFound
from limina.core.github.issue_page import STATUS_LABELS, Label
from limina.core.github.location import WATCHDOG, WORKFLOW, WORKFLOW_PATH, locate
from limina.core.github.models import RepositoryInfo
from limina.core.github.sync.conversation import LABEL
from limina.core.resources.workflow import BEGIN
from limina.core.store.branch import kb_branch
from limina.kb.errors import BadInput

FILES = {
    WORKFLOW_PATH: WORKFLOW,
    f".github/workflows/{WATCHDOG}": WATCHDOG,
    ".github/ISSUE_TEMPLATE/limina-mission.yml": "limina-mission.yml",
}
LABELS = (Label(LABEL, "8250df", "A research mission"), *STATUS_LABELS.values())
_HARMLESS_RULES = {"deletion", "required_linear_history", "copilot_code_review"}
_POLICIES = {
    "none": "Actions are off here.",
    "local_only": "Only its owner's actions may run here, so Limina must be in a repository of that owner.",
    "selected": "Only listed actions may run here, so Limina's must be on the list.",
}
_USES = re.compile(r"(uses:\s*)(\S+)(?=.*# limina:action\b)")


def installed_files(present: Callable[[str], str | None], action: str | None) -> dict[str, str]:
    """Each file as it should be. One that is `present` keeps every edit, and changes only its pin."""
    if (workflow := present(WORKFLOW_PATH)) and not (_USES.search(workflow) and BEGIN in workflow):
        raise BadInput(f"{WORKFLOW_PATH} lacks Limina's markers. Move it away, and run `limina init` again.")
    pin = action or (action_in(workflow) if workflow else own_source())
    if not re.fullmatch(r"[\w.-]+/[\w.-]+@[\w./-]+", pin, re.ASCII):
        raise BadInput("Write the action as OWNER/REPO@REF, where REF is best a full commit id.")
    texts = {
        path: present(path) or (files("limina.workflows") / name).read_text("utf-8")
        for path, name in FILES.items()
    }
    return {path: _USES.sub(rf"\g<1>{pin}", text) for path, text in texts.items()}


def action_in(workflow: str) -> str:
    return next(_USES.finditer(workflow))[2]


def own_source() -> str:
    """The repository and the commit that this copy was installed from."""
    with suppress(PackageNotFoundError, KeyError, BadInput, subprocess.CalledProcessError):
        source = json.loads(distribution("limina-github").read_text("direct_url.json") or "{}")
        url, commit = source["url"], source.get("vcs_info", {}).get("commit_id")
        if url.startswith("file:") and "archive_info" not in source:
            git = ["git", "-C", url2pathname(urlsplit(url).path)]
            asks = (["remote", "get-url", "origin"], ["rev-parse", "HEAD"])
            url, head = (
                subprocess.check_output(git + ask, text=True, stderr=subprocess.DEVNULL) for ask in asks
            )
            commit = commit or head.strip()
        # A path such as `clones/limina` would pass for OWNER/NAME.
        if commit and ":" in url:
            where = locate(url, {})
            # `uses` names no host, so on any other one the same name would be someone else's repository.
            public, configured = locate(where.name, {}), locate(where.name, os.environ)
            if where.server_url in (public.server_url, configured.server_url):
                return f"{where.name}@{commit}"
    raise BadInput(
        "This copy of Limina was not installed from a repository on GitHub, so the workflow has no address "
        "for it. Push it to one, and pass `--action OWNER/REPO@COMMIT`."
    )


def create_labels(repository: GitHubRepository) -> None:
    present = set(map(str.lower, repository.labels()))
    for label in LABELS:
        if label.name not in present:
            repository.ensure_label(*label)


def settings_warnings(repository: GitHubRepository, info: RepositoryInfo) -> Iterator[str]:
    if not info.has_issues:
        yield "Issues are off, and a mission is an issue. Turn them on under Settings > General > Features."
    setting = '"Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General'
    try:
        if not repository.actions_may_open_pulls():
            yield (
                f"Actions may not open pull requests, so findings will come as a link. Turn on {setting}, "
                "or run `limina init --allow-pull-requests`."
            )
    except Forbidden:
        yield f"Ask an admin whether {setting} is on. Without it, findings come as a link."
    yield from _obstacles(repository)
    if not info.private:
        yield "This repository is public, so every mission's notes, patches and logs will be too."


def _obstacles(repository: GitHubRepository) -> Iterator[str]:
    with suppress(Forbidden, NotFound):  # Only admins may ask.
        if policy := _POLICIES.get(repository.allowed_actions()):
            yield f"{policy} See Settings > Actions > General."
    with suppress(NotFound):
        repository.tip("limina")
        yield "The branch `limina` stands in the way of every `limina/...` branch. Rename it."
    with suppress(Forbidden, NotFound):  # Not every plan has rulesets.
        # Only the findings branch is ever rewritten.
        rules = (repository.rules(kb_branch(1)) - {"non_fast_forward"}) | repository.rules(findings_branch(1))
        if rules := rules - _HARMLESS_RULES:
            yield (
                f"A ruleset may refuse a mission's pushes ({', '.join(sorted(rules))}). "
                "Exclude `limina/**/*` from it under Settings > Rules."
            )
