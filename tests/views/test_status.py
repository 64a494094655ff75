"""The status view, as people read it."""

import re

import pytest

from limina.core.operations.control import Checkpoint, Control, Fail, WaitFor
from limina.core.operations.runs import Configure
from limina.core.views.branch import branch_files
from limina.core.views.headline import change, headline
from limina.core.views.page import report_page
from limina.core.views.pull_request import check_run, pull_request
from limina.core.views.report import report_file
from limina.core.views.status import job_summary, status_comment
from limina.kb.leases import Holder, Lease
from limina.kb.notes import Experiment
from limina.kb.settings import EngineName
from tests.views import scenes
from tests.views.rendering import Rendered, text_of
from tests.views.scenes import WEB, Change, Scene


def status(scene):
    return text_of(status_comment(scene.kb, WEB))


def after(operation):
    def scene():
        (made := Scene().begin()).do(operation)
        return made

    return scene


@pytest.mark.parametrize(
    ("scene", "shown", "absent"),
    [
        (Scene, ["Not started", "not measured yet", "/limina start"], "/limina pause"),
        (lambda: Scene().begin(), ["Running", "score 10 at the baseline", "/limina pause"], "→"),
        (scenes.waiting, ["Waiting for an answer", "May I add", "Next: Add a stemmer."], "/limina resume"),
        (scenes.failed, ["Failed", "`setup` exited", "No such package", "/limina resume"], "package-3\n"),
        (scenes.complete, ["Complete: target met", "/limina verify F003", "Pull request"], "/limina stop"),
        (scenes.investigation, ["An investigation", "1 of 2 at v2", "F001 Run the flaky test"], "baseline"),
        (after(Control("pause")), ["Paused", "/limina resume"], "steers"),
        (after(WaitFor("budget", "It is used up.")), ["It is used up.", "/limina budget"], "steers"),
        (after(Fail("Overloaded.", True)), ["until 2027-01-02 12:00 UTC", "Overloaded."], "Failed"),
        (after(Checkpoint(then="sleep", text="Until the build.")), ["12:30 UTC", "Until the build."], "→"),
    ],
)
def test_each_state_says_what_is_happening_and_what_to_type(scene, shown, absent):
    text = status(scene())
    assert [phrase for phrase in shown if phrase not in text] == []
    assert absent not in text


def test_the_status_says_what_is_being_measured_and_on_how_many_runners():
    (scene := Scene(parallel=4).begin()).take_lease()
    kb = scene.kb
    kb.state.measuring = ["E001", "E002"]
    assert "Measuring: E001, E002\n" in text_of(status_comment(kb, WEB))
    holder = Holder(kind="actions", place="acme/search", id=1, start=1)
    times = dict.fromkeys(("taken", "deadline", "last_write"), kb.state.updated)
    kb.state.crew = [Lease(epoch=job, holder=holder, **times) for job in (1, 2)]
    assert "Measuring: E001, E002, on 3 runners" in text_of(status_comment(kb, WEB))
    kb.state.lease = None  # The mission's own job has handed over.
    assert "on 2 runners" in (text := text_of(status_comment(kb, WEB)))
    assert "all runners together" in text and "runners" not in status(Scene().begin())


def test_the_best_comes_with_its_baseline_its_interval_and_a_chart():
    scene = scenes.researched()
    standing, text = scene.kb.state.standing, status(scene)
    assert f"score {standing.baseline:.4g} → {standing.best:.4g}" in text
    assert "95% interval {:.4g} to {:.4g}".format(*standing.interval) in text
    assert "x-axis [baseline, E001, E004]" in text
    assert re.findall(r"(E00\d) .*\n\W*(Win|No gain|Invalid|Recorded)", text) == [
        ("E005", "Recorded"),
        ("E004", "Win"),
        ("E003", "Invalid"),
        ("E002", "No gain"),
        ("E001", "Win"),
    ]


def test_a_win_that_has_not_met_the_baseline_is_not_claimed():
    scene = Scene().begin()
    scene.experiment(12)
    scene.experiment(15, confirm=False)
    assert "score 10 → 12 (+20.0%)" in status(scene)
    assert "The win E002 is not in this figure yet." in status(scene)


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (2, 1.5, "2 → 1.5 (-25.0%)"),
        (0, 3, "0 → 3"),
        (-4, -2, "-4 → -2 (+50.0%)"),
        (0.99991, 0.99994, "0.99991 → 0.99994 (+0.003%)"),
    ],
)
def test_a_change_shows_enough_digits(before, now, expected):
    assert change(before, now) == expected


def test_the_headline_is_one_plain_line():
    scene = Scene().begin()
    assert headline(scene.kb) == "score 10 at the baseline; no win yet"
    scene.experiment(12)
    assert headline(scene.kb) == "score 10 → 12 (+20.0%; gain 2 to 2)"


def test_the_cost_says_where_it_comes_from():
    scene = scenes.researched()
    assert "$3.25 of $20.00" in status(scene)
    assert "1,234,000 tokens, estimated from a price list" in status(scene)
    scene.do(Change(lambda kb: setattr(kb.state.lease, "reserved_usd", 4)))
    scene.take_lease()
    assert "$4.00 of $20.00" in status(scene) and "$0.75 that lost runs had reserved" in status(scene)


def test_caveats_stay_wherever_the_result_is_shown():
    scene = Scene().begin()
    scene.do(Configure(EngineName.EXTERNAL, unsandboxed=True))
    scene.experiment(12)
    scene.do(Configure(EngineName.CODEX))
    for _ in range(6):
        scene.experiment(9)
    kb = scene.kb
    views = [status_comment(kb, WEB), job_summary(kb, WEB), branch_files(kb)["README.md"].decode()]
    for view in [*views, report_file(kb), pull_request(kb, WEB, ["E001"])[1], *check_run(kb, WEB, "E001")]:
        assert "agent not isolated" in view and "not sandboxed" in view
    assert "not sandboxed" not in status(scenes.researched())


def test_every_link_leads_to_a_file_on_the_branch():
    scene = scenes.complete()
    in_readme = Rendered(branch_files(scene.kb)["README.md"].decode()).links
    bodies = status_comment(scene.kb, WEB) + "\n\n" + pull_request(scene.kb, WEB, ["E001", "E004"])[1]
    root = f"{WEB}/blob/limina/1/kb/"
    on_issue = [link.removeprefix(root) for link in Rendered(bodies).links if link.startswith(root)]
    assert len(in_readme) == 8 and set(in_readme) < set(on_issue)
    assert all(link.removeprefix("kb/") in scene.files for link in on_issue)


def test_the_readme_reads_no_more_of_a_large_kb_and_its_chart_stays_small():
    def readme(count):
        scene = Scene().begin()
        for value in range(count):
            scene.experiment(11 + value)
        scene.files.reads = 0
        return branch_files(scene.kb)["README.md"].decode(), scene.files.reads

    (_, few), (text, many) = readme(6), readme(30)
    assert many == few
    assert re.search(r"x-axis \[baseline, E001,( E\d+,){7} E030\]", text)
    assert "`limina pause 1`" in text


def test_a_note_that_someone_damaged_does_not_stop_the_readme():
    scene = scenes.researched()
    scene.files[scene.kb.find("E005").path] = b"---\nstatus: SPOILT\n---\n"
    assert "E005-try-a-smaller-k1.md, line" in text_of(branch_files(scene.kb)["README.md"].decode())


def test_an_experiment_that_no_referee_measured_says_so():
    scene = Scene().begin()
    scene.experiment(12)
    imported = Experiment(title="Old", created=scenes.START.date(), status="COMPLETED", hypothesis="H001")
    scene.do(Change(lambda kb: kb.add(imported)))
    for text in (status(scene), text_of(report_file(scene.kb)), report_page(scene.kb)):
        assert "Not refereed" in text and "easuring" not in text
    assert "E002" not in pull_request(scene.kb, WEB, ["E001"])[1]
