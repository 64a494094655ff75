"""What the modules that hold state share."""

from dataclasses import dataclass
from functools import wraps

ACTIONS_BOT = "github-actions[bot]"


@dataclass(frozen=True)
class Token:
    login: str
    permissions: dict | None  # None for a person, who may do what their role allows
    repository: object  # the only one that a job's or an App's token can write to, or None
    workflows: bool
    expires: float = float("inf")
    installation: object = None
    app: object = None  # for its JWT


@dataclass
class Event:
    """Something that can start workflows. A dispatch comes with its queued `run`."""

    name: str
    payload: dict
    run: object = None

    @property
    def action(self):
        return self.payload.get("action")


def action(method):
    """Something a person does: no request sees it half done, and `by` defaults to the admin."""

    @wraps(method)
    def locked(self, *arguments, by=None, **options):
        with self.repo.github.lock:
            return method(self, *arguments, by=by or self.repo.admin, **options)

    return locked
