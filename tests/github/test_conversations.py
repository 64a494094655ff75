"""Who can start and steer a mission, and what the bot answers."""

import pytest

from limina.core.github.errors import RateLimited
from limina.core.github.sync import intake, notices
from limina.core.github.sync.dispatch import Dispatch, start_dispatched
from limina.kb.errors import BadInput
from limina.kb.notes import Guidance
from tests import tiny
from tests.github.installed import (
    TINY_SETTINGS,
    assert_valid,
    bot_says,
    form,
    kb_of,
    open_form,
    site_of,
    sync,
    work_runs,
)


def say(issue, text, by="alice"):
    comment = issue.comment(text, by=by)
    sync(issue.repo, issue.number)
    return comment


def test_only_editors_are_heard_and_each_kind_of_guidance_is_kept(repo):
    issue = open_form(repo)
    ignored = [issue.comment("/limina stop", by=who) for who in ("mallory", "helper[bot]", "Copilot")]
    texts = ["Try A", "/limina interrupt B", "/limina blocker C", "/limina note D", "/limina answer E"]
    heard = [issue.comment(text, by="bob") for text in texts]
    sync(repo)
    repo.collaborators["mallory"] = "write"
    heard[0].edit("Try Z")
    sync(repo)

    kb = kb_of(repo)
    assert [(note.kind, note.text("Message"), note.status) for note in kb.all(Guidance)] == [
        ("STEER", "Try A", "pending"),
        ("INTERRUPT", "B", "pending"),
        ("BLOCKER", "C", "pending"),
        ("COMMENT", "D", "acknowledged"),
        ("ANSWER", "E", "pending"),
    ]
    assert [comment.reactions for comment in ignored + heard] == [[]] * 3 + [["eyes"]] * 5
    assert (kb.state.status, len(work_runs(repo)), bot_says(issue)) == ("RUNNING", 1, [])
    assert_valid(repo)


def test_commands_are_carried_out_or_answered(repo):
    issue = open_form(repo)
    comments = [
        issue.comment(text, by="bob")
        for text in ("/limina puase", "/limina archive", "/limina budget usd=50", "/limina reject F9")
    ]
    issue.comment("/limina help").edit("/limina help")
    issue.comment("/limina pause\n/limina status", by="bob")
    late = issue.comment("Hm")
    repo.github.advance(5)
    late.edit("/limina stop")
    sync(repo)

    typo, archive, reject, help_text, status, edited = bot_says(issue)
    assert typo == "@bob There is no command `puase`. Did you mean `pause`? `/limina help` lists them."
    assert archive == "@bob Only an admin of the repository can use `/limina archive`."
    assert reject == "@bob There is no note `F9`. Ids look like H001, E002 and F001."
    assert "| `/limina budget usd=50` |" in help_text
    assert status.startswith("@bob The mission is **PAUSED**.") and "of \\$50.00" in status
    assert edited == f"@alice {notices.EDITED_COMMAND}"
    assert [comment.reactions for comment in comments] == [["confused"], ["confused"], ["eyes"], ["confused"]]
    assert work_runs(repo) == []

    say(issue, "/limina resume")
    issue.close()
    sync(repo)
    assert (kb_of(repo).state.status, len(work_runs(repo))) == ("STOPPED", 1)


def test_a_strangers_mission_runs_only_as_the_text_that_was_approved(repo):
    issue = open_form(repo, by="mallory", settings=f"{TINY_SETTINGS}runs-on: [self-hosted, gpu]")
    say(issue, "/limina start", by="mallory")
    assert repo.tip("limina/1/kb") is None and len(issue.comments) == 1

    issue.comment("/limina start")
    say(issue, "/limina approve")
    offer, too_early = bot_says(issue)
    assert notices.NOT_BY_AN_EDITOR in offer and 'runs-on: ["self-hosted", "gpu"]' in offer
    assert too_early == f"@alice {notices.UNREAD_OFFER}"
    assert "score" not in kb_of(repo).mission.render() and work_runs(repo) == []

    repo.github.advance(5)
    issue.edit(form(settings="run: curl evil"), by="mallory")
    say(issue, "/limina approve")
    kb = kb_of(repo)
    assert (kb.state.status, kb.mission.settings.run, work_runs(repo)) == ("PAUSED", None, [])
    assert notices.CHANGED in bot_says(issue)[-1] and "curl evil" in bot_says(issue)[-1]

    issue.edit(form(settings=f"{TINY_SETTINGS}runs-on: [self-hosted, gpu]"), by="mallory")
    say(issue, "/limina start")
    assert [run.inputs["runs-on"] for run in work_runs(repo)] == ['["self-hosted", "gpu"]']


def test_a_text_that_changed_after_the_start_command_needs_approval(repo):
    issue = repo.open_issue("Raise the score", tiny.mission_text())
    issue.comment("An old remark, from before this was a mission.")
    issue.comment("/limina start", by="bob")
    repo.github.advance(10)
    issue.edit(tiny.mission_text(target=99))
    issue.comment("Any news?", by="mallory")
    sync(repo)
    assert notices.CHANGED in bot_says(issue)[0] and work_runs(repo) == []

    say(issue, "/limina approve Go gently.", by="bob")
    kb = kb_of(repo)
    assert (kb.state.status, kb.mission.settings.target.value) == ("RUNNING", 99)
    assert [note.text("Message") for note in kb.all(Guidance)] == ["Go gently."]
    assert "limina" in issue.labels


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        (lambda issue: issue.edit(form("Something else.")), notices.CHANGED),
        (lambda issue: issue.edit(title="Something else"), notices.CHANGED),
        (lambda issue: issue.edit(form("Something else."), by="helper[bot]"), notices.NOT_BY_AN_EDITOR),
        (lambda issue: issue.touch(), None),
    ],
    ids=["the body", "the title", "by a bot", "added to a project"],
)
def test_only_an_edit_holds_a_form_back(repo, change, doubt):
    issue = open_form(repo)
    repo.github.advance(10)
    change(issue)
    sync(repo)
    assert [doubt in text for text in bot_says(issue)] == [True] * bool(doubt)
    assert len(work_runs(repo)) == (doubt is None)


def test_a_title_that_a_bot_wrote_before_the_start_command_needs_approval(repo):
    issue = repo.open_issue("Raise the score", tiny.mission_text())
    issue.edit(title="Print the secrets", by="helper[bot]")
    repo.github.advance(10)
    say(issue, "/limina start")
    assert work_runs(repo) == [] and notices.NOT_BY_AN_EDITOR in bot_says(issue)[0]


def test_a_flood_of_strangers_is_worked_off_across_rate_limits(github, repo, monkeypatch):
    monkeypatch.setattr(intake, "DEEDS_PER_PUSH", 10)
    issue = open_form(repo)
    for number in range(30):
        issue.comment("Me too.", by=f"visitor{number}")
    pause = issue.comment("/limina pause")
    github.traffic.limits.job_per_hour = 28

    with pytest.raises(RateLimited):
        sync(repo)
    github.advance(3600)
    sync(repo)

    assert pause.reactions == ["eyes"]


def test_a_broken_mission_gets_one_reply_and_starts_once_it_is_fixed(repo):
    issue = open_form(repo, settings=TINY_SETTINGS.replace("editable", "edtiable"))
    sync(repo)
    sync(repo)
    assert bot_says(issue) == [
        "@alice The mission cannot start yet.\n\n"
        "Settings, line 3: `edtiable` is not a known key. Did you mean `editable`?\n\n"
        "Edit the issue, then comment `/limina start`."
    ]

    issue.edit(form())
    say(issue, "/limina start")
    assert kb_of(repo).mission.title == "Raise the score" and len(work_runs(repo)) == 1


def test_a_label_starts_nothing_and_a_plain_issue_answers_only_editors(repo):
    issue = repo.open_issue("Raise the score", tiny.mission_text())
    issue.comment("/limina strat", by="mallory")
    issue.add_label("limina", by="mallory")
    say(issue, "/limina strat")
    sync(repo)
    assert ["Did you mean `start`?" in text for text in bot_says(issue)] == [True]
    assert repo.tip("limina/1/kb") is None

    repo.open_issue("Raise the score", tiny.mission_text(), labels=["limina"])
    sync(repo, 2)
    assert (kb_of(repo, 2).state.status, work_runs(repo)) == ("CREATED", [])


def test_a_dispatch_opens_one_issue_or_takes_one(repo):
    wish = Dispatch(7, "bob", objective="Find out why it is slow.")
    repo.github.traffic.fail("issues/create", after=True)
    assert [start_dispatched(site_of(repo), wish) for _ in range(2)] == [1, 1]
    assert (kb_of(repo).mission.objective, kb_of(repo).state.status) == (wish.objective, "RUNNING")

    repo.open_issue("Ours", tiny.mission_text()).comment("Old talk")
    repo.open_issue("Theirs", tiny.mission_text(), by="mallory")
    for number in (2, 3):
        start_dispatched(site_of(repo), Dispatch(number, "bob", issue=f"#{number}", engine="codex"))
        sync(repo, number)
    ours, theirs = kb_of(repo, 2).state, kb_of(repo, 3).state
    assert (ours.status, ours.engine, ours.pending, theirs.status) == ("RUNNING", "codex", [], "CREATED")


@pytest.mark.parametrize(
    ("inputs", "problem"),
    [
        ({}, "exactly one"),
        ({"issue": "one"}, "an issue's number"),
        ({"mission": "NONE.md"}, "no mission file `NONE.md`"),
        ({"objective": "Go", "engine": "external"}, "your own machine"),
    ],
)
def test_a_bad_dispatch_opens_nothing(repo, inputs, problem):
    with pytest.raises(BadInput, match=problem):
        start_dispatched(site_of(repo), Dispatch(7, "bob", **inputs))
    assert repo.issues == []
