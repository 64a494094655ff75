"""What a reviewer reads: the pull request, its check runs and its report."""

import re

import pytest

from limina.core.views.page import report_page
from limina.core.views.pull_request import check_run, pull_request
from limina.core.views.report import report_file
from limina.core.views.status import status_comment
from limina.kb.notes import Finding
from tests.views import scenes
from tests.views.rendering import text_of
from tests.views.scenes import GUARDED, WEB, Change, Scene


def won(*values, **settings):
    scene = Scene(**settings).begin()
    for value in values:
        scene.experiment(value)
    return scene


def test_it_opens_with_the_claim_the_evidence_the_protections_the_failures_and_the_command():
    scene = won(12, 11, 15, **GUARDED)
    title, body = pull_request(scene.kb, WEB, ["E001", "E003"])
    assert title == "Raise the score · score 10 → 15 (+50.0%)"
    in_order = [
        "^score 10 → 15",
        "Evidence.*E001 Try 12.*10 → 12.*E003 Try 15.*12 → 15",
        "What was protected.*Scoring ran no candidate code.*answers/.*pytest -q.*score >= 1.*holdout",
        "What failed.*E002 Try 11",
        "limina verify 1 F001\nlimina verify 1 F003",
    ]
    assert re.search(".*".join(in_order), text_of(body), re.DOTALL)
    [gap] = body.partition("**Not protected**")[2].partition("##")[0].strip().split("\n")
    assert "deterministic" in gap


@pytest.mark.parametrize(
    ("settings", "gap"),
    [
        ({}, "Code that it imports can tamper"),
        ({"measure": None, "run": "sh score.sh"}, "can tamper with any other metric"),
        (GUARDED | {"checks": None}, "nothing tested that the code still works"),
        (GUARDED | {"holdout": None}, "There is no holdout"),
    ],
)
def test_it_says_what_was_not_protected(settings, gap):
    kb = won(12, **settings).kb
    for body in (pull_request(kb, WEB, ["E001"])[1], check_run(kb, WEB, "E001")[1]):
        assert gap in text_of(body).partition("Not protected")[2]


def protections(scene, *wins):
    return text_of(pull_request(scene.kb, WEB, list(wins))[1]).partition("Not protected")[::2]


@pytest.mark.parametrize("parallel", [1, 4])
def test_it_says_how_each_win_was_decided(parallel):
    scene = Scene(deterministic="false", parallel=parallel).begin()
    scene.experiment(12)
    scene.experiment(15)
    held, gaps = protections(scene, "E001", "E002")
    assert (scene.kb.measurement("E001").knockout, len(scene.kb.measurement("E002").knockout)) == ([], 15)
    assert "E001 won a duel" in held and "E002 won a knockout" in held
    assert ("different runners" in gaps, "deterministic" in gaps) == (parallel > 1, False)


@pytest.mark.parametrize("confirm", [True, False])
def test_a_headline_that_is_not_the_wins_own_figure_says_so(confirm):
    (scene := Scene(deterministic="false", target="+40%").begin()).experiment(12, confirm=confirm)
    own = scene.kb.state.standing.best == scene.kb.find("E001").candidate
    assert ("in runs of its own" in protections(scene, "E001")[0], own) == (confirm, not confirm)


def test_a_win_that_rests_on_the_missions_word_says_so():
    held, gaps = protections(won(12, 15), "E001", "E002")
    assert "E001, E002 won with the same two values" in held and "deterministic: true" in gaps


@pytest.mark.parametrize(
    ("wins", "claim"),
    [
        (["E003"], "score 15 → 18 (+20.0%)"),
        (["E001"], "score 10 → 12 (+20.0%)"),
        (["E002", "E003"], "2 wins on score"),
    ],
)
def test_it_claims_only_the_wins_that_are_in_it(wins, claim):
    title, body = pull_request(won(12, 15, 18).kb, WEB, wins)
    assert title.endswith(claim) and text_of(body).startswith(claim)


def test_wins_keep_their_own_claim_while_a_changed_champion_has_no_figure():
    scene = won(12, 15)
    scene.do(Change(lambda kb: setattr(kb.state, "standing", None)))
    assert pull_request(scene.kb, WEB, ["E002"])[0].endswith("score 12 → 15 (+25.0%)")
    for view in (status_comment(scene.kb, WEB), report_page(scene.kb)):
        assert "has yet to meet the baseline again" in view


def test_without_a_win_it_offers_the_report():
    title, body = pull_request(scenes.investigation().kb, WEB, [])
    assert title == "Why is the cache test flaky? · report of 1 finding"
    assert "1 of 2 at v2" in body and "limina verify 1 F001" in body and "Merge to accept" not in body


@pytest.mark.parametrize("target", ["E002", "F002"])
def test_a_win_comes_with_its_own_challenge_review(target):
    scene = won(12, 15)
    scene.review(target, "It holds.", "The cache is unbounded.")
    first, second = pull_request(scene.kb, WEB, ["E001", "E002"])[1].split("### E002")
    assert "Challenge" not in first and "It holds." in second and "The cache is unbounded." in second
    assert "The cache is unbounded." in report_page(scene.kb)


def test_a_check_run_names_the_tree_that_was_measured():
    title, summary = check_run(won(12, 15).kb, WEB, "E002")
    assert title == "Win: score 12 → 15 (+25.0%)"
    assert "Candidate tree: `tree-15`" in summary and "Champion tree: `tree-12`" in summary


def test_the_report_has_every_finding_and_the_final_account():
    scene = scenes.complete()
    scene.do(Change(lambda kb: vars(kb.state.wins[0]).update(fate="rejected", rejected_by="bob")))
    text = text_of(report_file(scene.kb))
    assert re.search(r"F001 .*\n.*Win \(rejected in review\)", text)
    assert "rejected in review" in status_comment(scene.kb, WEB)
    assert re.search(r"F002 Drop the stop words\n.*No gain", text)
    assert re.search(r"E003 Read the answers: .*Invalid. score.sh is outside editable", text)
    assert "Uncertain: larger corpora." in text
    assert re.search(r"v2\s+1 of 2\s+seconds 1.5", text_of(report_file(scenes.investigation().kb)))


def test_the_holdouts_samples_are_never_shown():
    kb = scenes.complete(**GUARDED).kb
    assert kb.measurement("E001").holdout_pairs[0].candidate.metrics["score"] == 7779
    views = [status_comment(kb, WEB), report_file(kb), report_page(kb), *check_run(kb, WEB, "E001")]
    assert not re.search("7,?77[19]", "".join([*views, *pull_request(kb, WEB, ["E001", "E004"])]))


def test_a_long_report_has_every_finding_and_only_the_wins_and_the_latest_in_full(monkeypatch):
    monkeypatch.setattr("limina.core.views.report.IN_FULL", 1)
    kb = scenes.researched().kb
    findings, wins = kb.all(Finding), {win.finding for win in kb.state.wins}
    report = report_file(kb)
    assert set(re.findall(r"(?m)^### (F\d+)", report)) == wins | {findings[-1].id}
    assert sorted(re.findall(r"(?m)^(?:###|-) (F\d+)", report)) == [note.id for note in findings]
    assert "## Earlier findings" in report
