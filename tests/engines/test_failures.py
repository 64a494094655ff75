import socket
from contextlib import ExitStack

import psutil
import pytest

from limina.action.engines import turns
from limina.action.engines.failures import kind_of
from limina.action.engines.protocol import EngineFailure, FailureKind
from tests.scripted_model import Fail, Say, Stall

# An engine that retries in vain is stopped at its first pause, or on a busy machine at its second.
CUT_SHORT = 2
FAILURES = [
    # What the provider answers, the kind, words of the fix, and the most requests that it may take.
    (Fail(401), FailureKind.CREDENTIAL, "_API_KEY", CUT_SHORT),
    (Fail(kind="no credit"), FailureKind.NO_CREDIT, "Add credit", 1),
    (Fail(429, retry_after=9000), FailureKind.TRANSIENT, "again later", 3),
    (Fail(529), FailureKind.TRANSIENT, "again later", 3),
    (Fail(404), FailureKind.OTHER, "`model`", 3),
    (
        Fail(400, message="You have reached your specified API usage limits."),
        FailureKind.NO_CREDIT,
        "limit",
        4,
    ),
    (Fail(400, message="invalid_encrypted_content"), FailureKind.SPOILED, "fresh one", 4),
    (Fail(400, message="Flagged as violating our usage policy."), FailureKind.DECLINED, "that policy", 4),
    (Fail(kind="overflow"), FailureKind.OVERFLOW, "fresh one", 3),
]


@pytest.mark.parametrize(
    ("status", "detail", "kind"),
    [
        (None, "rate limit exceeded: Request too large for gpt-6 on tokens per min (TPM)", "overflow"),
        (None, "API Error: The model has reached its context window limit.", "overflow"),
        (400, "messages.1.content.0: Invalid `signature` in `thinking` block", "spoiled"),
        (400, "an image in the conversation could not be processed and was removed", "spoiled"),
        (None, "Invalid image in your last message. Please remove it and try again.", "spoiled"),
        (None, "stream disconnected: Incomplete response returned, reason: content_filter", "declined"),
        (400, "Your ANTHROPIC_API_KEY belongs to a disabled organization", "credential"),
        (500, "Something broke", "transient"),
    ],
)
def test_the_words_of_a_failure_outrank_its_status(status, detail, kind):
    assert kind_of(status, detail, FailureKind.TRANSIENT) == kind


def test_each_provider_failure_is_named_with_its_fix_and_a_blip_is_ridden_out(bench, engine):
    assert bench.turn(engine, [Fail(500), Say("Done.")]) == "Done."

    for answer, kind, fix, most_requests in FAILURES:
        with pytest.raises(EngineFailure, match=fix) as caught:
            bench.turn(engine, [], then=answer)
        assert caught.value.kind == kind and "127.0.0.1" not in str(caught.value)
        assert 1 <= len(bench.model.requests) <= most_requests, answer


def test_a_spent_budget_ends_the_turn_until_it_is_raised(bench, engine):
    bench.meter.spent = True
    with pytest.raises(EngineFailure, match=r"Raise it.*All \$20 are spent") as caught:
        bench.turn(engine, [])
    assert caught.value.kind == FailureKind.BUDGET
    assert bench.meter.refusals <= CUT_SHORT

    bench.meter.spent = False
    assert bench.turn(engine, [Say("Back.")]) == "Back."


def test_a_provider_or_proxy_that_is_gone_is_transient(bench, monkeypatch):
    monkeypatch.setattr(f"limina.action.engines.{bench.name}_settings.RETRIES", 0)
    with ExitStack() as proxy_running, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = proxy_running.enter_context(bench.open_proxy(f"http://127.0.0.1:{deaf.getsockname()[1]}"))
        with bench.open(model_proxy=proxy.endpoint) as engine:
            for _ in ("provider", "proxy"):
                with pytest.raises(EngineFailure, match="cannot be reached") as caught:
                    bench.turn(engine, [])
                assert caught.value.kind == FailureKind.TRANSIENT
                proxy_running.close()


def engine_process(bench):
    name = {"codex": "codex", "claude_code": "claude"}[bench.name]
    [process] = [child for child in psutil.Process().children(recursive=True) if child.name() == name]
    return process


def test_an_engine_that_dies_fails_this_turn_and_the_next(bench, engine):
    turn = bench.start_turn(engine, [Stall(600)])
    bench.model.wait_for("Go on.")

    engine_process(bench).kill()

    with pytest.raises(EngineFailure, match="stopped unexpectedly") as caught:
        turn.result(20)
    assert caught.value.kind == FailureKind.TRANSIENT
    with pytest.raises(EngineFailure, match="stopped unexpectedly"):
        bench.turn(engine, [])


def test_an_engine_that_falls_silent_is_noticed(bench, engine, monkeypatch):
    monkeypatch.setattr(turns, "SILENCE_SECONDS", 0.5)

    with pytest.raises(EngineFailure, match="stopped answering"):
        bench.turn(engine, [Stall(600)])
