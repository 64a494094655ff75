"""Big missions and big repositories on the fake GitHub, and what an action asks of it."""

import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from limina.core.git import Git
from limina.core.github.install import installed_files
from limina.core.github.sync.issue_text import IssueText, issue_body
from limina.core.github.sync.record import LEDGER, Ledger
from limina.core.github.sync.starting import Found
from limina.core.operations.control import Control
from limina.core.store.branch import Branch
from limina.core.store.command import Command
from limina.core.store.store import Store
from overheads import seconds_of
from overheads.big_missions import big_mission
from overheads.repositories import source_files
from tests.fake_github import FakeGitHub
from tests.fake_github.state import ACTIONS_BOT
from tests.fake_github.traffic import Limits
from tests.github.installed import ACTION

KB = "refs/heads/limina/1/kb"


@dataclass(frozen=True)
class Cost:
    """`requests` count against the hourly limit, and `unchanged` ones got 304. `tokens` are new ones."""

    seconds: float
    requests: int
    unchanged: int
    writes: int
    fetches: int
    pushes: int
    kilobytes: int
    tokens: int


def cost_of(github, action, login=None):
    """With `login`, others' requests are left out. The bytes are uncompressed, and everyone's."""
    traffic = github.traffic
    first, sent = len(traffic.requests), traffic.bytes_sent
    seconds = seconds_of(action)
    made = [each for each in traffic.requests[first:] if login in (None, each.login)]
    api = [each for each in made if not each.operation.startswith(("git/fetch", "git/push", "apps/"))]
    return Cost(
        seconds,
        requests=sum(each.status != 304 for each in api),
        unchanged=sum(each.status == 304 for each in api),
        writes=sum(each.method != "GET" for each in api),
        fetches=sum(each.operation == "git/fetch" for each in made),
        pushes=sum(each.operation == "git/push" for each in made),
        kilobytes=round((traffic.bytes_sent - sent) / 1000),
        tokens=sum(each.operation == "apps/create-installation-access-token" for each in made),
    )


@contextmanager
def unlimited_github():
    with tempfile.TemporaryDirectory() as folder, FakeGitHub(Path(folder)) as github:
        github.traffic.limits = Limits(*[10**9] * 5)
        yield github


def store_of(repo, mission=1):
    """It writes straight into the repository."""
    return Store(Branch(Git(repo.git.directory), mission), clock=repo.github.now)


@dataclass(frozen=True)
class _Adopt:
    def apply(self, kb):
        kb.write(LEDGER, Ledger(since=(kb.now, 0, 0)))
        return Control("pause").apply(kb)


def hosted_mission(github, name, notes, files):
    """A repository of about `files` files, whose paused mission 1 has `notes` notes and unpublished wins."""
    origin = big_mission(notes, github.directory / "origins" / name).directory
    repo = github.create_repository(f"acme/{name}", source=origin, private=True)
    pack = ["git", "pack-objects", "--quiet", "--revs", f"{repo.git.directory}/objects/pack/pack"]
    tip = Git(origin / ".git").resolve(KB)
    subprocess.run(pack, input=tip.encode(), cwd=origin, check=True, stdout=subprocess.DEVNULL)
    repo.git("update-ref", KB, tip)
    repo.commit(dict(source_files(files)) | installed_files(lambda path: None, ACTION))
    (store := store_of(repo)).execute(Command(_Adopt(), "alice"))
    repo.create_label("limina")
    repo.open_issue(store.read().mission.title, issue_body(store.read().mission), labels=["limina"])
    return repo


def many_missions(github, count):
    """A repository whose missions were all paused a month ago, but for the last five, an hour ago."""
    repo = github.create_repository("acme/many", installed_files(lambda path: None, ACTION))
    for number in range(1, count + 1):
        github.advance(30 * 86400 * (number == count - 4))
        issue = repo.open_issue(f"Mission {number}", "Make it faster.")
        _begin(store_of(repo, number), issue)
        for label in ("limina", "limina:paused"):
            issue.add_label(label, by=ACTIONS_BOT)
    github.advance(3600)
    return repo


def _begin(store, issue):
    text = IssueText(issue.title, issue.body, issue.updated_at)
    operations = (Found(issue.number, text, (issue.created_at, 0, 0)), Control("start"), Control("pause"))
    for outcome in store.execute_all([Command(operation, "alice") for operation in operations]):
        outcome.result()
