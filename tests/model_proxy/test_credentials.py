import json

import pytest

from limina.action.credentials import PROVIDER_VARIABLES, find_credentials
from limina.kb.errors import Refused
from limina.kb.settings import EngineName
from tests.model_proxy.chatgpt import ChatGPT
from tests.model_proxy.harness import KEY

CODEX, CLAUDE = EngineName.CODEX, EngineName.CLAUDE_CODE
GATEWAY = "https://gateway.invalid/v1"


def write_login(state_dir, text):
    (state_dir / "codex").mkdir()
    (state_dir / "codex/auth.json").write_text(text)


@pytest.mark.parametrize(
    ("names", "engine", "description"),
    [
        ("OPENAI_API_KEY ANTHROPIC_API_KEY", CODEX, "OPENAI_API_KEY, sent to api.openai.com"),
        ("OPENAI_API_KEY CODEX_API_KEY", CODEX, "CODEX_API_KEY, sent to api.openai.com"),
        ("ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN", CLAUDE, "ANTHROPIC_API_KEY, sent to api.anthropic.com"),
        ("CLAUDE_CODE_OAUTH_TOKEN", CLAUDE, "CLAUDE_CODE_OAUTH_TOKEN, sent to api.anthropic.com"),
    ],
)
def test_the_first_engine_with_a_credential_is_the_default(tmp_path, names, engine, description):
    environ = dict.fromkeys(PROVIDER_VARIABLES, "") | dict.fromkeys(names.split(), f" {KEY}\r\n")
    credentials = find_credentials(environ, tmp_path)
    assert (credentials.default_engine(), credentials.describe(engine)) == (engine, description)
    assert set(credentials.secret_values) == {KEY} and KEY not in repr(credentials)


@pytest.mark.parametrize(
    ("environ", "engine", "reason"),
    [
        ({}, CODEX, "OPENAI_API_KEY.*limina runtime codex login"),
        ({"OPENAI_API_KEY": KEY}, CLAUDE, "ANTHROPIC_API_KEY.*CLAUDE_CODE_OAUTH_TOKEN"),
        ({"OPENAI_API_KEY": f"{KEY}\n{KEY}"}, CODEX, "OPENAI_API_KEY holds a space, a line break"),
        ({"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "gateway.invalid"}, CODEX, "must be a URL"),
        ({"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"https://a:{KEY}@b.invalid"}, CODEX, "no password"),
    ],
)
def test_a_missing_or_broken_credential_is_named(tmp_path, environ, engine, reason):
    credentials = find_credentials(environ, tmp_path)
    credentials.require(EngineName.TUNER)
    with pytest.raises(Refused, match=reason) as refusal:
        credentials.require(engine)
    assert credentials.describe(engine) == str(refusal.value) and KEY not in str(refusal.value)


def test_the_login_gives_way_to_a_key_and_never_goes_to_another_server(tmp_path):
    write_login(tmp_path, json.dumps({"tokens": ChatGPT().issue()}))
    assert find_credentials({}, tmp_path).default_engine() == CODEX
    assert find_credentials({}, tmp_path).describe(CODEX) == "the ChatGPT login"
    assert find_credentials({"OPENAI_API_KEY": KEY}, tmp_path).describe(CODEX).startswith("OPENAI_API_KEY")
    with pytest.raises(Refused, match="OPENAI_BASE_URL is set"):
        find_credentials({"OPENAI_BASE_URL": GATEWAY}, tmp_path).require(CODEX)


@pytest.mark.parametrize("text", ["", "[]", '{"tokens": null}', '{"tokens": {"id_token": "a.b.c"}}'])
def test_a_damaged_login_is_no_login(tmp_path, text):
    write_login(tmp_path, text)
    assert find_credentials({}, tmp_path).default_engine() is None


def test_a_local_servers_placeholder_key_is_no_secret(tmp_path):
    credentials = find_credentials({"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": GATEWAY}, tmp_path)
    assert credentials.describe(CODEX) == "OPENAI_API_KEY, sent to gateway.invalid"
    assert credentials.secret_values == ()
