"""The hard budget, judged by what the provider served and not by Limina's own books."""

import itertools

import genai_prices
import pytest

from tests import tiny
from tests.scripted_model import Say, ScriptedModel, Shell, Stall, Tokens
from tests.terminal import ENGINES, eventually
from tests.trust import jobs

pytestmark = pytest.mark.needs("bwrap")


def never_stops(request):
    return Shell(f"echo {request.at}")


def asked(model):
    return [*model.requests, *model.reviews]


def waiting_for(terminal):
    state = terminal.kb().state
    assert (state.status, state.waiting_for) == ("WAITING", "budget")
    return terminal.kb().active.blocker


def kill(run):
    run.kill()
    run.communicate()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_model_that_never_stops_waits_at_one_dollar(terminal, engine):
    terminal.create(tiny.files(budget="{usd: 1}"), engine)

    def served():
        usage = genai_prices.Usage(input_tokens=1000, output_tokens=8000)
        return [genai_prices.calc_price(usage, each.body["model"]).total_price for each in asked(model)]

    with ScriptedModel(never_stops, tokens=Tokens(input=1000, output=8000)) as model:
        terminal.use_model(model)
        terminal.run("run", 1)
        print(f"{engine}: {len(served())} requests, ${sum(served()):.3f}, the last ${served()[-1]:.3f}")
        assert sum(served()[:-1]) < 1 <= sum(served())
        assert (
            waiting_for(terminal) == "The budget of $1.00 is used up. To go on, use `limina budget 1 usd=2`."
        )
        assert terminal.kb().state.spend.usd == pytest.approx(float(sum(served())))


def test_runs_that_spend_and_are_killed_stay_within_the_dollar(terminal):
    # Every reply is as dear as a request can be, so a reserve leaves the least slack.
    terminal.create(tiny.files(budget="{usd: 1}", price="{input: 0, output: 0.7}"), "codex")
    each, moments = 128_000 * 0.7 / 1e6, itertools.cycle([Stall(60), Shell("sleep 60")])

    with ScriptedModel(tokens=Tokens(output=128_000)) as model:
        terminal.use_model(model)
        for lost in range(1, 5):
            model.play([Shell("true"), next(moments)])
            run = terminal.spawn("run", 1)
            eventually(lambda lost=lost: len(model.requests) == 2 * lost)
            kill(run)
        model.play(never_stops)
        terminal.run("run", 1)

    served, state = each * len(asked(model)), terminal.kb().state
    print(f"killed four times: {len(model.requests)} requests, ${served:.3f}; ${state.spend.usd:.3f} charged")
    assert len(model.requests) > 8
    assert served <= state.spend.usd + 1e-9 and served <= 1 + each
    assert "$1.00 is used up" in waiting_for(terminal)


def test_a_lost_run_forfeits_the_request_under_way_and_nothing_if_it_was_idle(terminal):
    terminal.create(tiny.files(budget="{usd: 1}"), "codex")

    with ScriptedModel([Shell("sleep 60"), Stall(60)], then=never_stops) as model:
        terminal.use_model(model)
        run = terminal.spawn("run", 1)
        eventually(lambda: (lease := terminal.kb().state.lease) and lease.used.requests)
        kill(run)

        run = terminal.spawn("run", 1)
        eventually(lambda: len(model.requests) == 2)
        kill(run)
        spend = terminal.kb().state.spend
        assert 0 < spend.usd == spend.usage.usd < 0.01

        # At the list's prices that one request could have cost the whole dollar.
        terminal.run("run", 1)

    assert len(model.requests) == 2 and "$1.00 is used up" in waiting_for(terminal)


def test_an_unpriced_model_is_not_called_until_it_has_a_token_budget(terminal):
    terminal.create(tiny.files(model="home-made-7b"), "codex")

    with ScriptedModel(never_stops, tokens=Tokens(input=2000, output=1000)) as model:
        terminal.use_model(model)
        terminal.run("run", 1)
        assert model.requests == []
        assert "no known price" in waiting_for(terminal) and "budget 1 tokens=" in waiting_for(terminal)

        terminal.run("budget", 1, "tokens=10000")
        terminal.run("run", 1)

    assert len(model.requests) == 4 and "10,000 tokens is used up" in waiting_for(terminal)


def test_the_hours_run_out_in_the_middle_of_a_reply(terminal):
    terminal.create(tiny.files(), "codex")

    with ScriptedModel([Stall(200)], then=Say("Back.").using(output=10**7)) as model:
        terminal.use_model(model)
        run = terminal.spawn("run", 1)
        eventually(lambda: model.requests)
        terminal.run("budget", 1, "hours=1s")
        assert run.wait(60) == 0
        assert len(model.requests) == 1 and "limina budget 1 hours=" in waiting_for(terminal)

        terminal.run("budget", 1, "hours=1")
        terminal.run("run", 1)

    assert len(model.requests) == 2


def test_the_workflows_ceiling_holds_whatever_the_mission_asks_for(terminal, github):
    repo, temp = github.create_repository(files=tiny.FILES | jobs.installed_workflows()), terminal.folder
    mission = tiny.mission_text(engine="codex", budget="{usd: 50}", price="{input: 0, output: 300}")
    issue = repo.open_issue("Raise the score", mission, by="alice")

    with ScriptedModel(never_stops, tokens=Tokens(output=1000)) as model:
        terminal.use_model(model)
        issue.comment("/limina start", by="alice")
        jobs.answer(repo, terminal.env, temp, max_usd=1)
        assert len(model.requests) == 4
        assert "max-usd" in issue.comments[-1].body and "/limina budget usd=2" in issue.comments[-1].body

        issue.comment("/limina budget usd=2", by="alice")
        jobs.answer(repo, terminal.env, temp, max_usd=2)
        assert len(model.requests) == 7
