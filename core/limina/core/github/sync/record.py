"""GitHub's bookkeeping on a mission's branch, under `kb/github/`."""

from dataclasses import dataclass
from datetime import datetime

from limina.core.store.transaction import Result, Transaction
from limina.kb.reader import Kb
from limina.kb.record import Record

LEDGER, APPS = "github/sync.json", "github/apps.json"

# Orders what people did: the second, then comments before closes, then GitHub's id.
Position = tuple[datetime, int, int]


class Offer(Record):
    """A mission text that was posted back. `challenge` is exactly what approval would run."""

    digest: str
    challenge: str


class Attempt(Record):
    """A run that was asked for and has not signed off. Its `title` finds it among GitHub's runs."""

    title: str
    at: datetime
    interrupted: bool = False  # by a signal, before its time was up


class Ledger(Record):
    """What came before `since` is the issue's earlier life. `accepted` is the digest of the text in use."""

    since: Position
    accepted: str | None = None
    accepted_as_of: datetime | None = None
    offer: Offer | None = None
    attempts: int = 0
    attempt: Attempt | None = None
    said_once: list[str] = []
    lost_events: list[tuple[int, int]] = []  # on the issue, but gone with a deleted or rewound branch
    answered_loss: int = 0  # the id of the last notice of that which an editor answered
    asked_to_publish: list[
        str
    ] = []  # the findings' digest, for each of the last jobs that had only that to do


class Disposition(Record):
    """What became of a comment, a close or a dispatch. `guidance` are the notes that the agent must get."""

    author: str
    ignored: bool = False
    refusals: list[str] = []
    guidance: list[str] = []
    result: Result = {}


class Apps(Record):
    """The bots of the Apps that have posted for this mission, so that a job knows their comments for ours."""

    logins: list[str]


@dataclass(frozen=True)
class Introduce:
    login: str

    def apply(self, kb: Transaction) -> Result:
        kb.write(APPS, Apps(logins=sorted({*apps_of(kb), self.login})))
        return {}


def apps_of(kb: Kb) -> set[str]:
    return set() if kb.files.read(APPS) is None else set(kb.record(APPS, Apps).logins)


def ledger_of(kb: Kb) -> Ledger:
    return kb.record(LEDGER, Ledger)


def disposition_path(name: str) -> str:
    """`name` is a kind and an id, such as `comment-12`."""
    return f"github/heard/{name}.json"


def disposition_of(kb: Kb, name: str) -> Disposition | None:
    data = kb.files.read(disposition_path(name))
    return None if data is None else Disposition.model_validate_json(data)
