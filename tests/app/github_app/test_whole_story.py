"""From an empty server to a findings pull request: `limina serve`, a browser and the Action's entry point."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from limina.app.github_app.cover import VARIABLE
from limina.kb.notes import Guidance
from tests import tiny
from tests.app.github_app.replica import Replica
from tests.fake_github.apps import ACTION
from tests.fake_github.state import ACTIONS_BOT
from tests.github.installed import TINY_SETTINGS, Worker, assert_valid, kb_of, open_form, work_runs
from tests.terminal import eventually

TUNED = "engine: tuner\nknobs: {value.toml: {value: [10, 11]}}\nbudget: {experiments: 1}\n" + TINY_SETTINGS


def create_the_app(server, pictures):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(server.started["link"])
        page.goto(f"{server.url}/setup")
        page.get_by_label("Organisation").fill("acme")
        for step, button in enumerate(("Continue", "Create the App on GitHub")):
            page.screenshot(path=pictures / f"{step}.png")
            page.get_by_role("button", name=button).click()
        link = page.get_by_role("link", name="Install the App").get_attribute("href")
        page.screenshot(path=pictures / "2.png")
        return link


@pytest.mark.needs("chromium")
@pytest.mark.timeout(600)
def test_manifest_install_set_up_issue_run_steering_findings(github, tmp_path):
    environ = {"GITHUB_API_URL": github.api_url, "GITHUB_SERVER_URL": github.url, "LIMINA_ACTION": ACTION}
    repo = github.create_repository(files=tiny.FILES, private=True)
    with Replica(tmp_path / "server", environ) as local:
        link = create_the_app(local, tmp_path)
    [app] = github.apps
    assert link == f"{github.url}/apps/{app.slug}/installations/new"

    with Replica(tmp_path / "server", environ, local.port) as server:
        app.install(repo)
        [set_up] = eventually(lambda: repo.pulls)
        set_up.merge("squash")

        issue = open_form(repo, settings=TUNED)
        eventually(lambda: VARIABLE in repo.variables)
        [run] = eventually(lambda: work_runs(repo))
        steering = issue.comment("Prefer small changes.")
        eventually(lambda: steering.reactions == ["eyes"])
        with Worker(run, tmp_path) as worker:
            assert worker.wait(400) == "success", worker.log

        _, findings = repo.pulls
        assert repo.read("value.toml", findings.head) == "value = 11\n"
        findings.merge()
        eventually(lambda: not kb_of(repo, issue.number).state.publication.open)
        assert server.stop() == 0

    kb = kb_of(repo, issue.number)
    assert (set_up.author, run.actor, findings.author) == (app.login, app.login, ACTIONS_BOT)
    assert kb.note("G001", Guidance).source.endswith(str(steering.id)) and "rocket" in steering.reactions
    assert [each.author for each in issue.comments if "limina:status" in each.body] == [app.login]
    assert (
        '"level": "warning"' not in server.log.read_text()
        and app.webhook_secret not in server.log.read_text()
    )
    assert_valid(repo, issue.number)
