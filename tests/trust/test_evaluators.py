"""Evaluators that call a model: they get no key, share the budget, and are no way to the web."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from limina.action.lab.purse import Allowance
from limina.kb.settings import Budget, Price
from tests import tiny
from tests.model_proxy.harness import CHAT, keys_for, proxied
from tests.repositories import make_repository
from tests.scripted_model import Call, Say, ScriptedModel, Shell, Stall
from tests.terminal import KEY

pytestmark = pytest.mark.needs("bwrap")

ASK = """\
curl -sS "$OPENAI_BASE_URL/${2:-chat/completions}" -H "authorization: Bearer $OPENAI_API_KEY" -d "$1"
"""
QUESTION = {"model": "judge", "max_tokens": 1000, "messages": [{"role": "user", "content": "Is it good?"}]}
# As judges often do, it takes a call that failed for a bad mark.
JUDGE = f"""\
for _ in $(seq $1); do sh ask.sh '{json.dumps(QUESTION)}' & done > /tmp/marks
wait
echo METRIC score=$(( $(grep -o Good /tmp/marks | wc -l) * $(tr -dc 0-9 < value.toml) ))
"""
EACH = 0.01


def judged(**settings):
    usual = {"measure": "sh judge.sh 2", "secrets": "[OPENAI_API_KEY]", "price": "{input: 0, output: 10}"}
    return tiny.files(**usual | settings) | {"ask.sh": ASK, "judge.sh": JUDGE}


class Provider(ScriptedModel):
    """It gives the judge a good mark, slowly enough for calls to overlap, and the agent its script."""

    marks = 0

    def step_for(self, request):
        if not request.path.endswith("/chat/completions"):
            return super().step_for(request).using(output=0)
        assert request.key == KEY
        with self._arrived:
            self.marks += 1
        return Stall(0.03, Say("Good")).using(output=1000)


def test_a_score_that_the_budget_cut_short_is_no_evidence_and_is_measured_again(terminal):
    terminal.create(judged(), "codex")

    def researcher(request):
        yield Call("hypothesize", **tiny.IDEA)
        yield Shell(tiny.set_value(11))
        # Enough for one arm and half of the other.
        terminal.run("budget", 1, f"usd={EACH * (model.marks + 2.5)}")
        seen["before"] = model.marks
        yield Call("experiment", hypothesis="H001", title="Eleven")

    seen = {}
    with Provider(researcher) as model:
        terminal.use_model(model)
        terminal.run("run", 1)
        kb = terminal.kb()
        assert model.marks - seen["before"] == 3
        assert (kb.state.waiting_for, kb.state.measuring) == ("budget", ["E001"])
        assert "limina budget 1 usd=" in kb.active.blocker

        model.play([Call("checkpoint", then="ask", text="More?")])
        terminal.run("budget", 1, "usd=5")
        terminal.run("run", 1)
        status = terminal.json("status", 1)
        assert (status["baseline"], status["best"]) == (20, 22)
        assert status["spend"]["usd"] == pytest.approx(EACH * model.marks)
        terminal.run("verify", 1, "E001", "--yes")

    del terminal.env["OPENAI_API_KEY"]
    assert "needs the secret OPENAI_API_KEY" in terminal.run("verify", 1, "E001", "--yes", code=1).stderr


def test_of_twenty_parallel_calls_only_one_crosses_the_budget(terminal):
    terminal.create(judged(measure="sh judge.sh 20", budget="{usd: 0.035}"), "codex")

    with Provider() as model:
        terminal.use_model(model)
        terminal.run("run", 1)

    state = terminal.kb().state
    assert (model.marks, model.requests) == (4, [])
    assert (state.waiting_for, state.standing) == ("budget", None)


@pytest.mark.parametrize(
    ("limits", "price", "served"),
    [
        (Budget(usd=0.035), Price(input=0, output=10), 4),
        (Budget(), None, 0),
        (Budget(tokens=3000), None, 3),
    ],
)
def test_outside_a_run_parallel_and_unpriced_calls_are_held_too(limits, price, served):
    with (
        Provider() as model,
        proxied(keys_for(model.url) | {"OPENAI_API_KEY": KEY}, meter=Allowance(limits), price=price) as proxy,
        ThreadPoolExecutor(20) as callers,
    ):
        statuses = list(callers.map(lambda _: proxy.client.post(CHAT, json=QUESTION).status_code, range(20)))

    assert model.marks == served and sorted(statuses) == [200] * served + [402] * (20 - served)


def test_a_missing_key_is_named_before_the_start(terminal):
    terminal.create(judged())

    for command in (("run", 1), ("preflight", "MISSION.md")):
        assert "limina resource secret OPENAI_API_KEY" in terminal.run(*command, code=1).stderr
    assert terminal.kb().state.status == "CREATED"


def test_a_command_that_sees_hidden_files_can_call_a_model_but_not_search_the_web(terminal):
    searches = [
        (QUESTION | {"web_search_options": {}}, "chat/completions"),
        (QUESTION | {"model": "gpt-4o-search-preview"}, "chat/completions"),
        ({"model": "judge", "input": "Hello", "tools": [{"type": "web_search"}]}, "responses"),
        ({"model": "judge", "commands": {"search_query": [{"q": "the answers"}]}}, "alpha/search"),
    ]
    asking = "".join(f"sh ask.sh '{json.dumps(body)}' {path}\n" for body, path in [*searches, (QUESTION, "")])
    files = judged(measure="sh count.sh", hidden="[answers.txt]", checks="['sh search.sh | grep -c Found']")
    files |= {"answers.txt": "42\n", "search.sh": asking}
    files["count.sh"] = "echo METRIC score=$(sh search.sh | grep -o 'cannot search the web' | wc -l)"
    make_repository(terminal.directory, files)

    with ScriptedModel(then=Say("Found")) as model:
        terminal.use_model(model)
        preflight = terminal.json("preflight", "MISSION.md")

    assert preflight["metrics"]["score"] == len(searches)
    # `checks` sees no hidden file, and it alone has searched.
    assert sum("web_search_options" in request.body for request in model.requests) == 1
    assert sum(request.body == QUESTION for request in model.requests) > 1
