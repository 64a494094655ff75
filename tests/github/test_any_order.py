"""Events only say when to sync: whichever are dropped, repeated or reordered, the end is the same."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from limina.core.findings import findings_branch
from limina.core.github.sync.record import ledger_of
from limina.kb.errors import LiminaError
from limina.kb.notes import Guidance
from tests import tiny
from tests.fake_github import FakeGitHub
from tests.github.installed import (
    TINY_SETTINGS,
    Worker,
    assert_valid,
    bot_says,
    install,
    kb_of,
    open_form,
    sync,
    watchdog,
    work_runs,
)

KNOBS = "engine: tuner\nknobs: {value.toml: {value: [10, 11]}}\n"
BEFORE = [
    ("bob", "/limina budget experiments=1"),
    ("bob", "Try A"),
    ("mallory", "/limina stop"),
    ("alice", "/limina puase"),
    ("helper[bot]", "Try X"),
    ("alice", "/limina note Only for us"),
    ("bob", "Try B"),
]


class Weather:
    """Delivers events to syncs. With a seed, it does so as badly as GitHub might."""

    def __init__(self, repo, seed):
        self.repo, self.seed, self.dice = repo, seed, random.Random(seed)
        self.pool, self.late, self.syncs = ThreadPoolExecutor(3), 0, []

    def storm(self, deeds):
        traffic = self.repo.github.traffic
        if self.seed is not None:
            traffic.fail_randomly(self.seed, 0.06)
        for deed in deeds:
            deed()
            # An event carries nothing but a number, so one that comes late is one that was reordered.
            self.late += 1 if self.seed is None else self.dice.choice([0, 1, 1, 2])
            if self.seed is None or self.dice.random() < 0.5:
                self._deliver()
            if self.seed is None or self.dice.random() < 0.3:
                self._settle()
        self.late += 3 * (self.seed is not None)
        self._deliver()
        self._settle()
        traffic.heal()
        self.repo.github.advance(1800)
        assert watchdog(self.repo) == []

    def _deliver(self):
        self.syncs += [self.pool.submit(sync, self.repo) for _ in range(self.late)]
        self.late = 0

    def _settle(self):
        while self.syncs:
            with suppress(LiminaError if self.seed is not None else ()):
                self.syncs.pop().result()


def outcome(folder, seed):
    with FakeGitHub(folder / "github") as github:
        repo = install(github, tiny.FILES)
        weather = Weather(repo, seed)
        issue = open_form(repo, settings=TINY_SETTINGS + KNOBS + "budget: {hours: 6}")
        weather.storm([lambda who=who, text=text: issue.comment(text, by=who) for who, text in BEFORE])
        [run] = work_runs(repo)
        with Worker(run, folder) as worker:
            assert worker.wait() == "success", worker.log

        [pull] = repo.pulls
        weather.storm(
            [
                lambda: issue.comment("/limina pause"),
                lambda: pull.comment("Why eleven?", by="bob"),
                lambda: pull.review("COMMENTED", "Looks odd.", by="mallory"),
                lambda: issue.comment("/limina help", by="bob"),
                lambda: pull.merge("squash"),
                lambda: issue.close(),
            ]
        )
        kb = kb_of(repo)
        assert_valid(repo)
        assert kb.state.lease is None and ledger_of(kb).attempt is None
        return {
            "status": kb.state.status,
            "guidance": [(note.author, note.kind, note.text("Message")) for note in kb.all(Guidance)],
            "wins": [win.fate for win in kb.state.wins],
            "comments": [text.partition("\n")[0] for text in bot_says(issue)],
            "status comments": sum("<!-- limina:status" in comment.body for comment in issue.comments),
            "reactions": [
                comment.reactions for comment in issue.comments + pull.comments if comment.reactions
            ],
            "labels": sorted(issue.labels),
            "pulls": [(each.head, each.state) for each in repo.pulls],
            "runs": [run.title for run in work_runs(repo)],
        }


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    found = outcome(tmp_path_factory.mktemp("calm"), None)
    assert [text for *_, text in found["guidance"]] == ["Try A", "Only for us", "Try B", "Why eleven?"]
    assert (found["pulls"], found["runs"]) == ([(findings_branch(1), "closed")], ["Mission 1, job 1"])
    return found


@pytest.mark.parametrize("seed", [1, 2])
def test_faults_and_any_order_of_events_end_in_the_same_state(tmp_path, calm, seed):
    assert outcome(tmp_path, seed) == calm
