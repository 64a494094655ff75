import base64
import json

import pytest

from limina.action.model_proxy.calls import LARGEST_REQUEST
from tests.model_proxy.harness import (
    BODIES,
    CHAT,
    KEY,
    MESSAGES,
    RESPONSES,
    Reply,
    events,
    keys_for,
    provider,
    proxied,
)
from tests.scripted_model import ScriptedModel


@pytest.fixture(scope="module")
def shared():
    with provider(Reply({"data": []})) as upstream, proxied(keys_for(upstream.url)) as run:
        run.upstream = upstream
        yield run


@pytest.fixture
def run(shared):
    for record in (shared.upstream.requests, shared.meter.admitted, shared.meter.used):
        record.clear()
    return shared


@pytest.mark.parametrize(
    ("path", "header", "value"), [(MESSAGES, "x-api-key", KEY), (RESPONSES, "authorization", f"Bearer {KEY}")]
)
def test_the_real_key_takes_the_place_of_the_token(run, path, header, value):
    token = run.proxy.endpoint.token
    headers = {"x-api-key": token, "authorization": "", "openai-project": "other", "anthropic-beta": "a"}
    run.client.post(f"{path}?beta=true&api-version=1", json=BODIES[path], headers=headers)
    [request] = run.upstream.requests
    assert request.path == f"/v1/{path.split('/')[-1]}?beta=true"
    assert (request.headers[header], request.headers["anthropic-beta"]) == (value, "a")
    assert token not in str(request.headers) and "openai-project" not in request.headers
    assert json.loads(request.content) == BODIES[path]


def test_claudes_oauth_token_goes_as_a_bearer_with_its_beta():
    with (
        ScriptedModel(key=KEY) as model,
        proxied({"CLAUDE_CODE_OAUTH_TOKEN": KEY, "ANTHROPIC_BASE_URL": f"{model.url}/"}) as run,
    ):
        assert run.client.post(MESSAGES, json=BODIES[MESSAGES], headers={"anthropic-beta": "a, b"}).is_success
        missing = run.ask(CHAT)
    [request] = model.requests
    assert "x-api-key" not in request.headers and request.headers["anthropic-beta"] == "a,b,oauth-2025-04-20"
    assert missing.status_code == 401 and "OPENAI_API_KEY" in missing.text


@pytest.mark.parametrize("shown", [b"", b"Bearer", b"Bearer wrong", b"Bearer \xe9", f"Bearer {KEY}".encode()])
def test_a_caller_without_the_token_is_turned_away(run, shown):
    assert run.client.post(CHAT, json=BODIES[CHAT], headers={"authorization": shown}).status_code == 401
    assert run.upstream.requests == []


@pytest.mark.parametrize(
    "line",
    [
        "GET /anthropic/v1/models",
        "GET /openai/v1/models/gpt-5.5",
        "POST /anthropic/v1/messages/count_tokens",
        "POST /openai/v1/responses/input_tokens",
    ],
)
def test_free_requests_pass_without_the_meter(run, line):
    assert run.client.request(*line.split(), json={"model": "any"}).json() == {"data": []}
    assert run.meter.admitted == []


@pytest.mark.parametrize(
    "line",
    [
        "POST /anthropic/v1/messages/batches",
        "POST /openai/v1/batches",
        "POST /openai/v1/files",
        "POST /openai/v1/images/generations",
        "POST /openai/v1/fine_tuning/jobs",
        "GET /openai/v1/responses/resp_1",
        "GET /openai/v1/chat/completions",
        "DELETE /openai/v1/models/ft:mine",
        "GET /openai/v1/models/%2e%2e",
        "GET /openai/v1/models/a%2f..%2f..%2ffiles",
        "POST /anthropic/v1/messages/count_tokens/%2e%2e",
        "POST /anthropic/v1/messages%3f/count_tokens",
        "POST /anthropic/v1/messages%0a",
        "POST /anthropic/v1//messages",
        "POST /anthropic/v1/chat/completions",
        "POST /v1/messages",
    ],
)
def test_no_other_endpoint_passes(run, line):
    reply = run.client.request(*line.split(), json=BODIES[CHAT])
    assert reply.status_code == 404 and "does not pass" in reply.text
    assert run.upstream.requests == []


def said(*parts):
    return [{"role": "user", "content": list(parts)}]


LINK = "http://files.invalid/a.png"


@pytest.mark.parametrize(
    ("path", "changes", "named"),
    [
        (RESPONSES, {"background": True}, "`background`"),
        (RESPONSES, {"tools": [{"type": "code_interpreter"}]}, "`code_interpreter`"),
        (RESPONSES, {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}, "`mcp`"),
        (RESPONSES, {"input": said({"type": "input_file", "file_id": "file-1"})}, "file id"),
        (RESPONSES, {"prompt_cache_options": {"ttl": "12h"}}, "`ttl`"),
        (MESSAGES, {"fallbacks": "default"}, "`fallbacks`"),
        (MESSAGES, {"mcp_servers": [{"url": LINK}]}, "`mcp_servers`"),
        (MESSAGES, {"tools": [{"type": "web_fetch_20250910"}]}, "`web_fetch_20250910`"),
        (MESSAGES, {"messages": said({"type": "image", "source": {"type": "url", "url": LINK}})}, "URL"),
        (CHAT, {"messages": said({"type": "image_url", "image_url": {"url": LINK}})}, "URL"),
        ("/openai/v1/alpha/search", {"model": "gpt-5", "commands": {"open": [{"ref_id": LINK}]}}, "curl"),
        (CHAT, {"model": None}, "`model`"),
        (CHAT, {"n": -1}, "`n`"),
        (CHAT, {"max_tokens": "9"}, "`max_tokens`"),
        (CHAT, {"stream": "yes"}, "`stream`"),
    ],
)
def test_what_cannot_be_metered_is_refused_by_name(run, path, changes, named):
    reply = run.ask(path, **changes)
    assert reply.status_code == 400 and named in reply.json()["error"]["message"]
    assert run.upstream.requests == run.meter.admitted == []


def test_a_conversation_may_speak_of_such_things(run):
    call = {"type": "tool_use", "input": {"type": "image", "url": LINK, "tools": [{"type": "mcp"}]}}
    inline = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    assert run.ask(MESSAGES, messages=said(call, inline), tools=[{"name": "Bash"}]).is_success


@pytest.mark.parametrize(
    ("content", "status"),
    [(b"", 400), (b"[]", 400), (b"\x28\xb5\x2f\xfd", 400), (b"[" * 100_000, 400), (None, 413)],
    ids=["empty", "list", "compressed", "deep", "large"],
)
def test_a_body_that_cannot_be_read_is_refused(run, content, status):
    content = b" " * (LARGEST_REQUEST + 1) if content is None else content
    assert run.client.post(CHAT, content=content).status_code == status
    assert run.upstream.requests == []


def test_the_provider_gets_only_the_reading_that_was_checked(run):
    run.client.post(RESPONSES, content='{"model": "a", "background": true, "background": false}')
    assert run.upstream.requests[0].content == b'{"model":"a","background":false}'


ECHO = f"Bad key {KEY}, that is {base64.b64encode(KEY.encode()).decode()}, or {KEY[:20]}..."


@pytest.mark.parametrize(
    "reply",
    [
        Reply({"error": {"message": ECHO}}, 401, {"request-id": KEY, "x-echo": KEY}),
        Reply({"echo": KEY}),
        events({"type": "error", "error": {"message": ECHO}}),
        Reply([f'data: "{KEY[:9]}'.encode(), f'{KEY[9:]}"\n\n'.encode()]),
    ],
)
def test_the_key_never_comes_back(reply):
    with provider(reply) as upstream, proxied(keys_for(upstream.url)) as run:
        answer = run.ask(MESSAGES, stream=True)
    assert answer.status_code == reply.status and "[redacted]" in answer.text
    assert not run.redactor.finds(f"{answer.headers.raw}{answer.text}") and run.redactor.finds(KEY)


def test_a_stream_arrives_unchanged_however_it_is_cut_up():
    done = {"type": "response.completed", "response": {"usage": {"input_tokens": 7, "output_tokens": 3}}}
    stream = (
        f': ping\r\n\r\ndata: "é ghp_{"a1" * 18}"\n\nevent: x\r\ndata:{json.dumps(done)}\r\n\r\n'.encode()
    )
    reply = Reply([bytes([byte]) for byte in stream])
    with provider(reply) as upstream, proxied(keys_for(upstream.url)) as run:
        assert run.ask(RESPONSES, stream=True).content == stream
    assert run.meter.used[0].tokens == 10


@pytest.mark.parametrize(("pause", "passed"), [("20", "20"), ("9000", None), ("Fri, 1 Jan 2100", None)])
def test_only_a_short_pause_is_left_to_the_caller(pause, passed):
    with provider(Reply({}, 429, {"retry-after": pause})) as upstream, proxied(keys_for(upstream.url)) as run:
        assert run.ask(RESPONSES).headers.get("retry-after") == passed


def test_a_chat_stream_shows_its_usage_only_to_those_who_ask():
    with ScriptedModel() as model, proxied(keys_for(model.url)) as run:
        assert "prompt_tokens" not in run.ask(CHAT, stream=True).text
        assert "prompt_tokens" in run.ask(CHAT, stream=True, stream_options={"include_usage": True}).text
    assert [used.tokens for used in run.meter.used] == [110, 110]


def test_a_redirect_is_neither_followed_nor_passed_on():
    with provider(Reply({})) as elsewhere:
        redirect = Reply({}, 307, {"location": elsewhere.url})
        with provider(redirect) as upstream, proxied(keys_for(upstream.url)) as run:
            reply = run.ask(CHAT)
    assert reply.status_code == 400 and "redirect" in reply.text and elsewhere.requests == []


def test_the_machines_own_proxy_is_used(monkeypatch):
    with provider(Reply({})) as upstream, provider(Reply({"via": "proxy"})) as gateway:
        monkeypatch.setenv("http_proxy", gateway.url)
        monkeypatch.setenv("no_proxy", "")
        with proxied(keys_for(upstream.url)) as run:
            assert run.ask(CHAT).json() == {"via": "proxy"}
    assert gateway.requests[0].path == f"{upstream.url}/v1/chat/completions"


def test_an_evaluator_gets_the_token_for_the_providers_that_its_mission_names(run):
    token, url = run.proxy.endpoint.token, "http://127.0.0.1:9000"
    assert run.proxy.evaluator_env(["HF_TOKEN"], url) == {}
    assert run.proxy.evaluator_env(["ANTHROPIC_API_KEY"], url) == {
        "ANTHROPIC_API_KEY": token,
        "ANTHROPIC_BASE_URL": f"{url}/anthropic",
    }
    assert run.proxy.evaluator_env(["CODEX_API_KEY"], url) == {
        "CODEX_API_KEY": token,
        "OPENAI_API_KEY": token,
        "OPENAI_BASE_URL": f"{url}/openai/v1",
        "OPENAI_API_BASE": f"{url}/openai/v1",
    }
