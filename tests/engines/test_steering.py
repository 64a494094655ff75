"""Each obstacle here lasts longer than the test may, so guidance that arrives has overtaken it."""

import threading
import time

import pytest

from tests.engines.bench import Ticker, eventually
from tests.scripted_model import Call, Say, Shell, Stall

GUIDANCE = "Leave the tokenizer alone."


def until_guided(step):
    return lambda request: Say("Understood.") if GUIDANCE in request.text else step


def test_guidance_overtakes_a_reply_that_is_streaming(bench, engine):
    assert not engine.steer("Nobody is listening yet.")
    turn = bench.start_turn(engine, until_guided(Stall(600)), "Tune the ranking.")
    bench.model.wait_for("Tune the ranking.")

    assert engine.steer(GUIDANCE)

    assert turn.result(20) == "Understood."
    text = bench.model.requests[-1].text
    assert (text.count("Tune the ranking."), text.count(GUIDANCE), text.count("Nobody")) == (1, 1, 0)


@pytest.mark.parametrize("model", [None, "a-model-with-plain-tools"])
def test_guidance_overtakes_a_shell_command(bench, model):
    ticker = Ticker(bench.room, "ticks")
    with bench.open(model=model) as engine:
        turn = bench.start_turn(engine, until_guided(Shell(ticker.command)))
        ticker.wait_for_start()

        assert engine.steer(GUIDANCE)

        assert turn.result(20) == "Understood."
    assert bench.model.requests[-1].text.count(GUIDANCE) == 1


def test_a_measurement_that_returns_early_for_guidance_keeps_its_result(bench, engine):
    measuring, guidance_arrived = threading.Event(), threading.Event()

    def measure():
        with engine.suspended():
            measuring.set()
            guidance_arrived.wait(30)
        return "E001 is still measuring"

    bench.measure = measure
    turn = bench.start_turn(engine, [Call("experiment")], then=until_guided(Stall(600)))
    assert measuring.wait(30)

    guidance_arrived.set()
    assert engine.steer(GUIDANCE)

    assert turn.result(20) == "Understood."
    assert bench.model.requests[-1].result_json == {"reason": "E001 is still measuring"}


def test_guidance_overtakes_a_tool_that_does_not_return(bench, engine):
    measuring, over = threading.Event(), threading.Event()
    bench.measure = lambda: measuring.set() or str(over.wait(60))
    turn = bench.start_turn(engine, until_guided(Call("experiment")))
    assert measuring.wait(30)

    assert engine.steer(GUIDANCE)

    assert turn.result(20) == "Understood."
    over.set()


def test_guidance_that_races_with_a_turn_is_delivered_or_refused(bench, engine):
    for index in range(6):
        turn = bench.start_turn(engine, lambda _: Say("Done."), f"Prompt {index}.")
        time.sleep(index * 0.02)
        taken = {text: engine.steer(text) for text in (f"First of {index}.", f"Second of {index}.")}
        turn.result(30)

        seen = bench.model.requests[-1].text
        assert f"Prompt {index}." in seen
        assert {text: text in seen for text in taken} == taken


def test_interrupt_ends_the_turn_and_its_command_and_the_conversation_goes_on(bench, engine):
    ticker = Ticker(bench.room, "ticks")
    turn = bench.start_turn(engine, [Shell(ticker.command)], "Tune the ranking.")
    ticker.wait_for_start()

    engine.interrupt()

    assert turn.result(10) == ""
    eventually(lambda: not ticker.is_ticking())
    assert bench.turn(engine, [Say("Back.")]) == "Back."
    assert "Tune the ranking." in bench.model.requests[0].text


def test_interrupt_does_not_wait_for_a_suspended_engine(bench, engine):
    turn = bench.start_turn(engine, [Stall(600)])
    bench.model.wait_for("Go on.")

    with engine.suspended():
        engine.interrupt()
        assert turn.result(10) == ""

    assert bench.turn(engine, [Say("Back.")]) == "Back."


def test_the_agents_processes_stand_still_while_a_tool_measures(bench, engine):
    ticker = Ticker(bench.room, "ticks")
    in_background = Shell(f"setsid sh -c '{ticker.command}' > /dev/null 2>&1 & sleep 0.1")

    def measure():
        ticker.wait_for_start()
        with engine.suspended():
            return f"ticking: {ticker.is_ticking()}"

    bench.measure = measure
    script = [in_background, Call("experiment"), lambda request: Say(request.result_json["reason"])]
    answer = bench.turn(engine, script)

    assert answer == "ticking: False"
    eventually(ticker.is_ticking)
