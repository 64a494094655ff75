"""A deleted or rewound branch is reported, and stays so until an editor says to go on."""

import pytest

from limina.core.github.location import WATCHDOG
from limina.core.github.sync import notices
from limina.kb.notes import Guidance
from tests.github.installed import assert_valid, bot_says, kb_of, open_form, sync, watchdog, work_runs
from tests.github.test_scheduling import rest

BRANCH = "limina/1/kb"
LOST = notices.lost(BRANCH)


@pytest.mark.parametrize("how", ["deleted", "rewound"])
def test_a_complete_mission_whose_record_is_lost_waits_for_an_editor(repo, how):
    issue = open_form(repo)
    issue.comment("/limina resume")
    sync(repo)
    old = repo.tip(BRANCH) if how == "rewound" else None
    rest(repo, then="finish", text="Done.")
    repo.git("update-ref", *([f"refs/heads/{BRANCH}", old] if old else ["-d", f"refs/heads/{BRANCH}"]))

    assert watchdog(repo) == []
    issue.comment("/limina start", by="mallory")
    issue.comment("Try B", by="bob")
    sync(repo)
    assert (bot_says(issue)[1:], repo.tip(BRANCH), len(work_runs(repo))) == ([LOST], old, 1)
    assert repo.workflows.disabled == {WATCHDOG}

    issue.comment("/limina resume", by="bob")
    sync(repo)
    sync(repo)
    kb = kb_of(repo)
    assert (kb.state.status, bot_says(issue)[1:], len(work_runs(repo))) == ("RUNNING", [LOST], 2)
    assert [note.text("Message") for note in kb.all(Guidance)] == ["Try B"]
    assert_valid(repo)


def test_each_deletion_under_a_job_needs_its_own_answer(repo):
    issue = open_form(repo)
    for losses in (1, 2):
        sync(repo)
        repo.delete_branch(BRANCH)
        work_runs(repo)[-1].finish("failure")
        assert watchdog(repo) == []
        assert (bot_says(issue), repo.tip(BRANCH), len(work_runs(repo))) == ([LOST] * losses, None, losses)
        issue.comment("/limina start")
