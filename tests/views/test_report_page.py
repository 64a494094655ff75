"""`limina report`, read in a real browser."""

import re
import shutil

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from limina.cli.report import report
from limina.core.local import LocalProject
from limina.core.views.page import report_page
from limina.kb.errors import BadInput
from tests import tiny
from tests.repositories import make_repository
from tests.views import scenes
from tests.views.rendering import HOSTILE
from tests.views.scenes import Scene

in_chromium = pytest.mark.needs("chromium")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a mission's page at a phone's width. It may ask for nothing but itself."""
    page, requests = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))

    def show(scene):
        (tmp_path / "report.html").write_text(report_page(scene.kb), encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert set(requests) == {(tmp_path / "report.html").as_uri()}


def height_of(page, selector):
    box = page.locator(selector).bounding_box()
    return -(box["y"] + box["height"] / 2)


@in_chromium
def test_the_page_has_the_chart_the_graph_each_patch_and_the_spend(visit):
    page = visit(scenes.complete())
    assert page.locator("figure circle").count() == 4 and page.locator("figure .interval").count() == 2
    heights = [height_of(page, f"figure a[href='#{name}'] circle") for name in ("E002", "E001", "E004")]
    assert heights == sorted(heights)
    assert page.locator(".branch").first.locator(".node b").all_inner_texts() == ["H001", "E001", "F001"]
    assert "$3.25 of $20.00" in page.inner_text("#spend") and "price list" in page.inner_text("#spend")
    assert not page.is_visible("#E002 .patch")
    page.click("#graph a[href='#F002']")
    page.wait_for_selector("#E002 .patch")
    assert page.inner_text("#E002 .added").strip() == "+value = 12"


@in_chromium
def test_an_interval_lies_around_its_win_when_lower_is_better(visit):
    scene = Scene(goal="minimize score", deterministic="false").begin()
    scene.experiment(8)
    scene.experiment(9)
    scene.experiment(8.5)
    scene.experiment(9000)
    page = visit(scene)
    assert abs(height_of(page, "figure .interval") - height_of(page, "figure .WIN circle")) < 10
    assert page.locator("figure a[href='#E004'] .hollow").count() == 1


@in_chromium
@pytest.mark.parametrize(
    ("scene", "phrase"),
    [
        (Scene, "The baseline is not measured yet."),
        (scenes.waiting, "May I add snowballstemmer?"),
        (scenes.failed, "No such package"),
        (scenes.investigation, "pytest -q test_cache.py"),
    ],
)
def test_every_state_fits_a_phone(visit, scene, phrase):
    page = visit(scene())
    assert phrase in page.inner_text("main") and page.evaluate(OVERFLOW) == 0


@in_chromium
def test_it_follows_the_readers_light_or_dark(visit):
    page, colors = visit(Scene()), {}
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colors[scheme] = page.evaluate(
            "['backgroundColor', 'color'].map(key => +getComputedStyle(document.body)[key].match(/\\d+/))"
        )
    assert colors["light"][0] > 200 > 50 > colors["light"][1]
    assert colors["dark"][1] > 200 > 50 > colors["dark"][0]


@in_chromium
def test_150_experiments_are_all_there_and_mostly_folded_and_a_live_page_has_the_latest(visit):
    page = visit(scene := scenes.crowded(150))
    assert page.locator("figure circle").count() == page.locator(".patch").count() == 150
    assert page.locator(".experiment:visible").count() < 30 and page.evaluate(OVERFLOW) == 0
    page.evaluate("location.hash = 'E100'")
    page.wait_for_selector("#E100 .patch")

    wins, live = {win.experiment for win in scene.kb.state.wins}, report_page(scene.kb, latest=2)
    shown = set(re.findall(r'<div id="(E\d+)"', live))
    assert wins and shown == wins | {"E149", "E150"} and f"leaves out {150 - len(shown)} earlier" in live


@in_chromium
def test_script_tags_stay_text(visit):
    script = "\"'></title></svg></style></pre><script>document.title = 'owned'</script><img src=x>"
    for scene in scenes.saying(f"{script}\n{HOSTILE}\n{'x' * 300}"):
        page = visit(scene)
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert page.locator("script, img, a:not([href^='#'])").count() == 0
        for place in ("h1", "#graph", "#E002 .patch", "#E002 blockquote"):
            assert script in page.inner_text(place)
        assert page.title().startswith(script) and page.evaluate(OVERFLOW) == 0


def test_the_command_writes_the_page_and_replaces_no_other_kind_of_file(tmp_path, monkeypatch):
    make_repository(folder := tmp_path / "repo", tiny.files())
    Scene(LocalProject(folder, {}).store(1)).begin().experiment(12)
    monkeypatch.chdir(folder)
    assert CliRunner().invoke(report, ["1", "out/résumé 1.html"]).exit_code == 0
    assert "10 → 12 (+20.0%)" in (folder / "out/résumé 1.html").read_text(encoding="utf-8")
    assert isinstance(CliRunner().invoke(report, ["1", "MISSION.md"]).exception, BadInput)
    assert (folder / "MISSION.md").read_text() == tiny.mission_text()
    assert "There is no mission 2" in str(CliRunner().invoke(report, ["2", "other.html"]).exception)
