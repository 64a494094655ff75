"""Events only say when to sync: whichever are dropped, repeated or reordered, the end is the same."""

import math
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
    on_comment,
    open_form,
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
    """Delivers events to syncs, as badly as GitHub might."""

    def __init__(self, repo, seed):
        self.repo, self.seed, self.dice = repo, seed, random.Random(seed)
        self.pool, self.late, self.syncs = ThreadPoolExecutor(3), 0, []

    def storm(self, deeds):
        traffic = self.repo.github.traffic
        traffic.fail_randomly(self.seed, 0.06)
        for deed in deeds:
            deed()
            # An event carries nothing but a number, so one that comes late is one that was reordered.
            self.late += self.dice.choice([0, 1, 1, 2])
            if self.dice.random() < 0.5:
                self._deliver()
            if self.dice.random() < 0.3:
                self._settle()
        self.late += 3
        self._deliver()
        self._settle()
        traffic.heal()
        self.repo.github.advance(1800)
        assert watchdog(self.repo) == []

    def _deliver(self):
        self.syncs += [self.pool.submit(on_comment, self.repo) for _ in range(self.late)]
        self.late = 0

    def _settle(self):
        while self.syncs:
            with suppress(LiminaError):
                self.syncs.pop().result()


def outcome(folder, seed):
    with FakeGitHub(folder / "github") as github:
        repo = install(github, tiny.FILES)
        watchdog(repo)  # With no mission, it switches itself off.
        weather = Weather(repo, seed)
        issue = open_form(repo, settings=TINY_SETTINGS + KNOBS)
        weather.storm([lambda who=who, text=text: issue.comment(text, by=who) for who, text in BEFORE])
        [run] = work_runs(repo)
        # The job cannot open the pull request, so the syncs race to.
        github.traffic.fail("pulls/create", times=math.inf)
        with Worker(run, folder) as worker:
            assert worker.wait() == "failure" and repo.pulls == [], worker.log
        github.traffic.heal()
        weather.storm([lambda: issue.comment("/limina pause")])

        [pull] = repo.pulls
        weather.storm(
            [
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
            "comments": sorted(text.partition("\n")[0][:24] for text in bot_says(issue)),
            "status comments": sum("<!-- limina:status" in comment.body for comment in issue.comments),
            "reactions": [
                comment.reactions for comment in issue.comments + pull.comments if comment.reactions
            ],
            "labels": sorted(issue.labels),
            "pulls": [(each.head, each.state) for each in repo.pulls],
            "runs": [run.title for run in work_runs(repo)],
        }


@pytest.mark.parametrize("seed", [1, 2])
def test_faults_and_any_order_of_events_end_in_the_same_state(tmp_path, seed):
    recorded, delivered = ["eyes"], ["eyes", "rocket"]
    assert outcome(tmp_path, seed) == {
        "status": "STOPPED",
        "guidance": [
            ("bob", "STEER", "Try A"),
            ("alice", "COMMENT", "Only for us"),
            ("bob", "STEER", "Try B"),
            ("bob", "STEER", "Why eleven?"),
        ],
        "wins": ["merged"],
        "comments": [
            "### ✅ The preflight pass",
            "### 🟡 The budget is used",
            *["**The agent replies** to"] * 2,
            "@alice There is no comma",
            "@bob A plain comment ste",
        ],
        "status comments": 1,
        "reactions": [recorded, delivered, ["confused"], recorded, delivered, *[recorded] * 3],
        "labels": ["limina", "limina:stopped"],
        "pulls": [(findings_branch(1), "closed")],
        "runs": ["Mission 1, job 1"],
    }
