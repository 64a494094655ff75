import json

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from limina.app.identity.sealing import Seal
from tests.app.servers import TOKEN


def follow(ticket, query="", **options):
    return connect(ticket["url"] + query, subprotocols=ticket["protocols"], **options)


def refusal(ticket, query="", **options):
    with pytest.raises(InvalidStatus) as refused, follow(ticket, query, **options):
        pass
    return refused.value.response.status_code


def test_it_replays_from_a_number_and_then_follows(story):
    with follow(story.api.post("tickets").json(), "?since=1") as feed:
        replayed = [json.loads(feed.recv(30)) for _ in range(story.kb.state.seq - 1)]
        story.api.post("guidance", json={"text": "Try 12"})
        events = [*replayed, json.loads(feed.recv(30))]

    assert feed.subprotocol == "limina.v1" and "Try 12" in events[-1]["text"]
    assert events == story.api.get("events", params={"since": 1}).json()["items"]


def test_a_ticket_opens_one_feed_once_and_only_as_a_subprotocol(story, local):
    ticket = story.api.post("tickets").json()
    sealed = ticket["protocols"][1].removeprefix("limina.ticket.")
    expired = Seal(TOKEN, "ticket").close(-1, **Seal(TOKEN, "ticket").open(sealed))

    assert refusal(ticket | {"protocols": ["limina.v1"]}, f"?ticket={sealed}") == 401
    assert refusal(ticket | {"protocols": ["limina.v1", f"limina.ticket.{expired}"]}) == 401
    assert refusal(ticket | {"url": ticket["url"].replace("/feed", "0/feed")}) == 401
    assert refusal(ticket, origin="https://other.example") == 403
    with follow(ticket):
        assert refusal(ticket) == 401
    assert sealed not in local.log
