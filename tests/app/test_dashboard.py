"""The dashboard in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from limina.core.operations.control import WaitFor
from tests.app.servers import TOKEN, Begun
from tests.views.test_report_page import FLAGS, OVERFLOW

pytestmark = pytest.mark.needs("chromium")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def page(browser):
    """At a phone's width. It may ask for nothing beyond this machine, and no script of its may fail."""
    page, wrong = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("pageerror", lambda error: wrong.append(error))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or wrong.append(asked.url))
    yield page
    page.close()
    assert wrong == []


def test_the_link_leads_to_a_live_report_that_takes_an_answer(page, local, story):
    story.experiment(9)
    page.goto(local.printed["link"])
    assert page.evaluate(OVERFLOW) <= 0
    page.click(f"a[href='/missions/local/repo/{story.number}']")
    expect(page.locator("#connection")).to_have_text("Live")
    page.click(".experiment summary")
    page.fill("textarea", answer := "Yes <img src=x onerror=fail()>")

    story.experiment(12)
    story.do(WaitFor("answer", "May I go past 12?"))
    expect(page.get_by_label("Answer the agent")).to_have_value(answer)
    assert "10 → 12" in page.inner_text(".figure") and page.is_visible("#E001 .patch")

    page.get_by_role("button", name="Send").click()
    expect(page.locator("#events li").nth(1)).to_contain_text(f"G001 ANSWER from tester: {answer}")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert page.evaluate(OVERFLOW) <= 0 and story.kb.state.status == "PAUSED"


def test_the_token_signs_in_and_out(page, local):
    page.goto(f"{local.url}/missions/local/repo/99999")
    for token, shown in [("wrong", "not this server's token"), (TOKEN, "There is no mission 99999")]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(shown)
    page.get_by_text("Back to the missions").click()
    page.get_by_role("button", name="Sign out").click()
    page.goto(local.url)
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_viewer_signs_in_with_github_and_follows_but_cannot_steer(page, hosted, monkeypatch):
    story = Begun(hosted.project())
    monkeypatch.setattr(hosted.app, "visitor", "vera")
    page.goto(f"{hosted.server.url}/missions/acme/search/{story.number}")
    page.get_by_text("Sign in with GitHub").click()
    expect(page.locator("aside")).to_contain_text("Steering needs write access")

    story.experiment(12)
    expect(page.locator(".figure")).to_contain_text("10 → 12")
    assert page.locator("textarea").count() == 0


def test_the_api_docs_need_no_cdn(page, local):
    page.goto(f"{local.url}/docs")
    expect(page.get_by_text("Create Mission")).to_be_visible()
