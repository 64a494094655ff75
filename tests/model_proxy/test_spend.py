import gzip
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from limina.kb.errors import LiminaError
from limina.kb.settings import Price
from limina.kb.usage import CostSource, Usage
from tests.model_proxy.harness import (
    BODIES,
    CHAT,
    MESSAGES,
    RESPONSES,
    RecordingMeter,
    Reply,
    events,
    keys_for,
    provider,
    proxied,
)
from tests.scripted_model import Fail, Say, ScriptedModel, Stall, Tokens

TOKENS = Tokens(input=1000, cached=2000, output=300, reasoning=100)
# Dollars for a million input, cached and output tokens: Sonnet 4.5 is 3, 0.3, 15; GPT-5 is 1.25, 0.125, 10.
LISTED = {MESSAGES: 0.0081, RESPONSES: 0.0045, CHAT: 0.0045}


def charged(path, reply, *, price=None, **changes):
    with provider(reply) as upstream, proxied(keys_for(upstream.url), price=price) as run:
        assert run.ask(path, **changes).status_code == 200
    return run.meter.used[0]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("path", LISTED)
def test_every_kind_of_token_is_counted_and_priced(path, stream):
    with ScriptedModel([Say("Hi there")], tokens=TOKENS) as model, proxied(keys_for(model.url)) as run:
        assert "Hi there" in run.ask(path, stream=stream).text
        [used] = run.meter.used
    assert (used.requests, used.input, used.cached, used.output, used.reasoning) == (1, 1000, 2000, 300, 100)
    assert (used.usd, used.cost_sources) == (pytest.approx(LISTED[path]), [CostSource.PRICE_LIST])


def test_cache_writes_searches_and_compaction_are_charged_at_their_own_rates():
    usage = {
        "input_tokens": 1000,
        "output_tokens": 100,
        "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 1000},
        "server_tool_use": {"web_search_requests": 2},
        "iterations": [
            {"type": "compaction", "input_tokens": 9000, "output_tokens": 900},
            {"type": "message", "input_tokens": 1000, "output_tokens": 100},
        ],
    }
    used = charged(MESSAGES, Reply({"usage": usage}))
    assert (used.input, used.output) == (13_000, 1000)
    assert used.usd == pytest.approx((10_000 * 3 + 2000 * 3.75 + 1000 * 6 + 1000 * 15) / 1e6 + 0.02)


def test_a_search_that_openai_streams_is_charged_once():
    search = {"type": "web_search_call", "id": "ws_1"}
    response = {"output": [search], "usage": {"input_tokens": 1000, "output_tokens": 0}}
    reply = events(
        {"type": "response.output_item.done", "item": search},
        {"type": "response.completed", "response": response},
    )
    used = charged(RESPONSES, reply, stream=True, tools=[{"type": "web_search"}])
    assert used.usd == pytest.approx(0.00125 + 0.01)


def test_each_command_of_codexs_own_search_is_charged():
    commands = {"search_query": [{"q": "bm25"}, {"q": "stemming"}], "open": [{"ref_id": "turn0search1"}]}
    used = charged("/openai/v1/alpha/search", Reply({"output": "Found."}), model="gpt-5", commands=commands)
    assert (used.usd, used.tokens) == (pytest.approx(0.03), 0)


@pytest.mark.parametrize(
    ("model", "reported", "price", "usd", "source"),
    [
        ("gpt-5", {"cost": 0.5}, Price(input=2, output=4), 0.5, CostSource.PROVIDER),
        ("gpt-5", {}, Price(input=2, output=4), 0.0024, CostSource.OPERATOR),
        ("gpt-5", {}, Price(input=2, output=4, cached=0), 0.0016, CostSource.OPERATOR),
        ("gpt-5", {"cost": -1}, None, 0.0018, CostSource.PRICE_LIST),
        ("claude-sonnet-4-5", {}, None, 0.00342, CostSource.PRICE_LIST),
        ("home-grown", {}, None, 0, CostSource.UNPRICED),
    ],
)
def test_a_cost_says_where_it_came_from(model, reported, price, usd, source):
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 400}, "completion_tokens": 100}
    used = charged(CHAT, Reply({"usage": usage | reported}), price=price, model=model)
    assert (used.usd, used.cost_sources, used.tokens) == (pytest.approx(usd), [source], 1100)


def test_the_model_and_tier_that_answered_set_the_price():
    reply = {"model": "gpt-5.5", "service_tier": "priority", "usage": {"input_tokens": 1000}}
    assert charged(RESPONSES, Reply(reply)).usd == pytest.approx(0.0125)


def test_a_compressed_stream_with_a_long_prompt_is_charged_at_the_higher_rate():
    [event] = events({"type": "response.completed", "response": {"usage": {"input_tokens": 300_000}}}).body
    reply = Reply([gzip.compress(event)], headers={"content-encoding": "gzip"})
    assert charged(RESPONSES, reply, model="gpt-6.2-sol", stream=True).usd == pytest.approx(0.3 * 4)


def test_inference_that_is_held_to_the_us_costs_a_tenth_more():
    reply = Reply({"usage": {"input_tokens": 1000, "inference_geo": "us"}})
    assert charged(MESSAGES, reply, model="claude-opus-5").usd == pytest.approx(0.0055)


@pytest.mark.parametrize(
    ("path", "model", "usage", "usd"),
    [
        ("/openai/v1/embeddings", "text-embedding-3-small", {"prompt_tokens": 1_000_000}, 0.02),
        ("/openai/v1/responses/compact", "gpt-5", {"input_tokens": 1000, "output_tokens": 100}, 0.00225),
    ],
)
def test_embeddings_and_compaction_are_charged(path, model, usage, usd):
    assert charged(path, Reply({"usage": usage}), model=model, input="text").usd == pytest.approx(usd)


@pytest.mark.parametrize("usage", [None, {}, "none", {"prompt_tokens": 0, "completion_tokens": "many"}])
def test_a_reply_that_tells_no_usage_is_not_free(usage):
    used = charged(CHAT, Reply({"choices": [{"message": {"content": "word " * 300}}], "usage": usage}))
    assert used.input > 0 and used.output >= 500 and used.usd > 0.005


def test_the_ceiling_grows_with_the_request_and_its_output_limit():
    with ScriptedModel() as model, proxied(keys_for(model.url)) as run:
        run.ask(MESSAGES, system="x" * 20_000)
        run.ask(CHAT, n=3)
        run.ask(RESPONSES, max_output_tokens=None, model="home-grown")
        run.ask(MESSAGES, thread={"type": "continue", "previous_message_id": "msg_1"})
    long, thrice, unlimited, continued = run.meter.admitted
    assert continued.input > 1_000_000
    assert long.input > 10_000 and long.usd == pytest.approx((long.input * 3.75 + 1000 * 15) / 1e6)
    assert (thrice.output, unlimited.output) == (3000, 128_000)
    assert unlimited.cost_sources == [CostSource.UNPRICED]


@pytest.mark.parametrize("path", LISTED)
def test_a_spent_budget_is_a_final_402_and_nothing_goes_out(path):
    meter = RecordingMeter("$1 is spent.")
    with ScriptedModel() as model, proxied(keys_for(model.url), meter=meter) as run:
        reply = run.ask(path, stream=True)
    assert (reply.status_code, reply.headers["x-should-retry"]) == (402, "false")
    assert reply.json()["error"]["message"] == "limina-budget: $1 is spent."
    assert reply.json().get("type") == ("error" if path == MESSAGES else None)
    assert model.requests == []


@pytest.mark.parametrize(
    ("path", "last"), [(MESSAGES, "message_stop"), (RESPONSES, "response.completed"), (CHAT, "[DONE]")]
)
def test_the_last_event_waits_for_the_meter(path, last):
    class Slow(RecordingMeter):
        def settle(self, ceiling, used):
            time.sleep(0.1)
            super().settle(ceiling, used)

    with (
        ScriptedModel() as model,
        proxied(keys_for(model.url), meter=Slow()) as run,
        run.client.stream("POST", path, json=BODIES[path] | {"stream": True}) as reply,
    ):
        assert next(len(run.meter.used) for line in reply.iter_lines() if last in line) == 1


@pytest.mark.parametrize("path", LISTED)
def test_hanging_up_on_a_stream_ends_it_and_is_charged(path):
    with ScriptedModel([Stall(60)]) as model, proxied(keys_for(model.url)) as run:
        with run.client.stream("POST", path, json=BODIES[path] | {"stream": True}) as reply:
            assert next(reply.iter_lines())  # it arrives while the model is still busy
        used = run.meter.settled.get(timeout=10)
    assert used.input > 0 and 0 < used.output <= 1000 and used.usd > 0


def begin_request(run, path):
    caller, body = socket.socket(socket.AF_UNIX), json.dumps(BODIES[path])
    head = f"host: proxy\r\nx-api-key: {run.proxy.endpoint.token}\r\ncontent-length: {len(body)}"
    caller.connect(str(run.proxy.endpoint.socket))
    caller.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
    return caller


def test_hanging_up_on_a_whole_reply_is_charged_in_full():
    with ScriptedModel([Stall(0.3)], tokens=TOKENS) as model, proxied(keys_for(model.url)) as run:
        with begin_request(run, CHAT):
            model.wait_for("Hello")
        assert run.meter.settled.get(timeout=10).usd == pytest.approx(LISTED[CHAT])


def test_a_stream_that_the_provider_cuts_is_charged_and_does_not_look_whole():
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 5000, "output_tokens": 1}}}
    text = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "x" * 2700}}
    with provider(events(start, text, cut=True)) as upstream, proxied(keys_for(upstream.url)) as run:
        with pytest.raises(httpx.RemoteProtocolError):
            run.ask(MESSAGES, stream=True)
        [used] = run.meter.used
    assert used.input == 5000 and 900 <= used.output <= 1000


def test_a_request_still_open_when_the_run_ends_is_charged():
    with ScriptedModel([Stall(60)]) as model:
        with proxied(keys_for(model.url)) as run:
            caller = begin_request(run, RESPONSES)
            model.wait_for("Hello")
        caller.close()
    assert run.meter.used[0].usd > 0


def test_what_the_provider_turns_down_costs_nothing():
    with ScriptedModel([Fail(429)]) as model, proxied(keys_for(model.url)) as run:
        assert run.ask(MESSAGES).status_code == 429
    overflow = events({"type": "response.created"}, {"type": "response.failed", "response": {"usage": None}})
    assert run.meter.used == [Usage(requests=1)] == [charged(RESPONSES, overflow, stream=True)]


def test_a_provider_that_cannot_be_reached_costs_nothing():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with proxied(keys_for(f"http://127.0.0.1:{unlistening.getsockname()[1]}")) as run:
            reply = run.ask(MESSAGES, stream=True)
    assert reply.status_code == 502 and "ConnectError" in reply.text
    assert run.meter.used == [Usage(requests=1)]


def test_a_reply_is_withheld_when_its_cost_cannot_be_recorded():
    class Failing(RecordingMeter):
        def settle(self, ceiling, used):
            super().settle(ceiling, used)
            raise LiminaError("The lease is lost.")

    with ScriptedModel() as model, proxied(keys_for(model.url), meter=Failing()) as run:
        reply = run.ask(CHAT)
    assert (reply.status_code, reply.json()["error"]["message"]) == (503, "The lease is lost.")


def test_a_meter_that_admits_one_request_at_a_time_serves_a_crowd():
    turn = threading.Semaphore()

    class OneAtATime(RecordingMeter):
        def admit(self, ceiling):
            assert turn.acquire(timeout=30)
            super().admit(ceiling)

        def settle(self, ceiling, used):
            super().settle(ceiling, used)
            turn.release()

    with (
        ScriptedModel() as model,
        proxied(keys_for(model.url), meter=OneAtATime()) as run,
        ThreadPoolExecutor(80) as pool,
    ):
        statuses = list(pool.map(lambda n: run.ask(CHAT, stream=n % 2 == 0).status_code, range(80)))
    assert statuses == [200] * 80
    assert sum(run.meter.used, Usage()).tokens == 80 * 110
