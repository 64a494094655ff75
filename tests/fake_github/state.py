"""What the modules that hold state share."""

from dataclasses import dataclass
from functools import wraps

ACTIONS_BOT = "github-actions[bot]"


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
