"""What the engines' tests do not reach: the forms that evaluators use, and the script's own rules."""

import httpx
import pytest

from tests.scripted_model import Say, ScriptedModel


def ask(model, path, key="right", **body):
    body = {"model": "small", "messages": [{"role": "user", "content": "Grade this."}]} | body
    return httpx.post(model.url + path, json=body, headers={"x-api-key": key}, trust_env=False)


def test_evaluators_get_whole_replies_with_the_usage_that_was_set():
    script = [Say("Good.").using(input=7, cached=3), lambda request: Say(request.prompt.upper())]
    with ScriptedModel(script, key="right") as model:
        assert ask(model, "/v1/messages", key="wrong").status_code == 401
        completion = ask(model, "/v1/chat/completions").json()
        message = ask(model, "/v1/messages").json()
        stream = ask(model, "/v1/chat/completions", stream=True).text

    assert completion["choices"][0]["message"]["content"] == "Good."
    assert completion["usage"]["prompt_tokens"] == 10
    assert message["content"] == [{"type": "text", "text": "GRADE THIS."}]
    assert "The script is used up." in stream
    assert stream.endswith("data: [DONE]\n\n")


def test_an_assertion_in_the_script_fails_the_test():
    def script(request):
        assert request.prompt == "Something else."

    with pytest.raises(AssertionError, match="Something else"), ScriptedModel(script) as model:
        ask(model, "/v1/messages")
