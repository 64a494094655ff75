"""The real Codex binary signs in, refreshes and signs out; only ChatGPT is a stand-in."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from limina.action.codex_login import CodexLogin
from limina.action.credentials import find_credentials
from limina.kb.errors import LiminaError
from limina.kb.usage import CostSource
from tests.model_proxy.chatgpt import ACCOUNT, chatgpt
from tests.model_proxy.harness import RESPONSES, proxied


@pytest.fixture
def service(tmp_path, monkeypatch):
    with chatgpt(tmp_path, monkeypatch) as service:
        yield service


def store_login(state_dir, tokens):
    login = {"auth_mode": "chatgpt", "tokens": tokens | {"account_id": ACCOUNT}}
    (state_dir / "codex/auth.json").write_text(json.dumps(login | {"last_refresh": "2099-01-01T00:00:00Z"}))


def test_a_login_is_stored_privately_used_by_the_proxy_and_revoked(service, tmp_path):
    login, shown = CodexLogin(tmp_path), []
    session = login.sign_in(lambda url, code: shown.append(code), device_code=True)
    assert (shown, session.email, session.plan) == (["ABCD-1234"], "ada@example.org", "pro")
    assert (tmp_path / "codex/auth.json").stat().st_mode & 0o077 == 0
    assert set(find_credentials({}, tmp_path).secret_values) == set(service.tokens.values())

    service.region = "us"
    with proxied({}, state_dir=tmp_path) as run:
        assert run.ask(RESPONSES).is_success
    assert service.model_requests[0].headers["x-openai-account-routing-override"] == "us"
    assert (run.meter.used[0].tokens, run.meter.used[0].cost_sources) == (110, [CostSource.PRICE_LIST])

    assert login.sign_out() and service.revoked
    assert login.session() is None and not login.sign_out()


def test_a_sign_in_that_fails_says_why(service, tmp_path):
    service.refuses = True
    with pytest.raises(LiminaError, match=r"Signing in to ChatGPT failed: .*400"):
        CodexLogin(tmp_path).sign_in(lambda url, code: None, device_code=True)


def test_two_runs_refresh_an_expired_login_once(service, tmp_path):
    store_login(tmp_path, service.issue(lifetime=-1))
    with (
        proxied({}, state_dir=tmp_path) as first,
        proxied({}, state_dir=tmp_path) as second,
        ThreadPoolExecutor() as pool,
    ):
        statuses = list(pool.map(lambda run: run.ask(RESPONSES).status_code, [first, second] * 2))
    assert (statuses, service.issued) == ([200] * 4, 2)
    assert first.redactor.finds(service.tokens["access_token"])


def test_a_token_that_is_turned_down_is_refreshed_until_the_login_has_ended(service, tmp_path):
    store_login(tmp_path, service.issue())
    with proxied({}, state_dir=tmp_path) as run:
        service.tokens["access_token"] = "withdrawn"
        assert run.ask(RESPONSES).is_success
        service.tokens["access_token"], service.refuses = "withdrawn", True
        ended = run.ask(RESPONSES)
    assert ended.status_code == 401 and "limina runtime codex login" in ended.text
    assert [used.tokens for used in run.meter.used] == [110, 0]


def test_the_commands_tell_who_is_signed_in(service, tmp_path):
    def limina(*arguments):
        command = [sys.executable, "-m", "limina.cli", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)

    signing_in = limina("--json", "runtime", "codex", "login", "--device-code")
    assert "enter the code ABCD-1234" in signing_in.stderr
    assert json.loads(signing_in.stdout) == {
        "signed_in": True,
        "email": "ada@example.org",
        "plan": "pro",
        "credential": "the ChatGPT login",
    }
    assert limina("runtime", "codex", "logout").stdout == "Signed out of ChatGPT.\n"
    assert limina("runtime", "codex", "status").stdout.startswith("Not signed in to ChatGPT.\n")
