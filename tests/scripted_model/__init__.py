"""A model on loopback that follows a script, for the real engines and for evaluators to talk to.

    with ScriptedModel([Shell("echo hi > note.txt"), Call("brief"), Say("Done.")]) as model:
        ...  # Anthropic's base URL is model.url, OpenAI's is model.url + "/v1"

Each request takes one step. A script is a list of steps, a function from the request to a step, or a
generator function, which gets the first request as its argument and each later one from `yield`:

    def researcher(request):
        request = yield Call("hypothesize", title="Stem words", statement="...", refuted_if="...")
        yield Call("experiment", hypothesis=request.result_json["id"], title="Porter")

An item of a list may be such a plain function too. Once the script is used up, every request gets `then`.

A reviewer's requests take no step of that script, and are kept in `model.reviews`, not `model.requests`. They
follow the script `reviewer`, and after it get a review that finds nothing wrong.
"""

from tests.scripted_model.request import Request
from tests.scripted_model.server import ScriptedModel
from tests.scripted_model.steps import Call, Fail, Say, Shell, Stall, Tokens

__all__ = ["Call", "Fail", "Request", "Say", "ScriptedModel", "Shell", "Stall", "Tokens"]
