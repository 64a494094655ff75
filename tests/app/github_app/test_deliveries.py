"""What the webhook route accepts and refuses, with GitHub's published examples."""

import json
from functools import cache

import httpx
import pytest

from limina.app.github_app.events import HEARD, Installation, Payload, Repository, Thread, tasks_for
from limina.app.github_app.webhooks import MOST_BYTES
from tests.app.github_app.served import running, settle, syncs
from tests.fake_github.deliveries import Delivery
from tests.fake_github.description import INSTALLED, fetched
from tests.github.installed import open_form

VERSION = "7.6.1"
SHA512 = "De6U3XB6O3DtCa7bKgCMzTHdeopqqZ6SNivMYJnK65ierKL1AnNIA0tkRYCRS7lwGT792d+Ps1WbfHlso6MynQ=="
HELLO = "codertocat/hello-world"


@cache
def examples():
    path = fetched(
        INSTALLED.with_name(f"webhook-examples-{VERSION}.json"),
        f"@octokit/webhooks-examples@{VERSION}",
        SHA512,
        "api.github.com/index.json",
        lambda events: {event["name"]: event["examples"] for event in events},
    )
    return json.loads(path.read_bytes())


def test_every_published_example_is_accepted(app):
    assert all(examples()[event] for event in HEARD)
    with running(app), httpx.Client() as http:
        for event, payloads in examples().items():
            for payload in payloads:
                delivery = Delivery(event, json.dumps(payload).encode())
                headers = delivery.headers(app.webhook_secret)
                answer = http.post(app.deliveries.url, content=delivery.body, headers=headers)
                assert answer.status_code == 202, (event, payload.get("action"), answer.text)


FINDINGS = {"head": {"ref": "limina/7/findings", "repo": {"full_name": HELLO}}}
FORKED = {"head": {"ref": "limina/7/findings", "repo": {"full_name": "mallory/hello-world"}}}
JOB = {"path": ".github/workflows/limina.yml", "display_title": "Mission 7, job 2"}
BOT = {"type": "Bot"}


@pytest.mark.parametrize(
    ("event", "action", "changes", "tasks"),
    [
        ("issue_comment", "created", {}, []),
        ("issue_comment", "created", {"comment": {"body": "Go.\r\n/Limnia: start"}}, [Thread(HELLO, 1)]),
        ("issue_comment", "created", {"issue": {"labels": [{"name": "limina"}]}}, [Thread(HELLO, 1)]),
        ("issue_comment", "created", {"comment": {"body": "/limina stop"}, "sender": BOT}, []),
        ("issue_comment", "created", {"issue": {"pull_request": {"url": ""}}}, [Thread(HELLO, 1, True)]),
        ("issues", "opened", {"issue": {"body": "### Research objective\n\nGo."}}, [Thread(HELLO, 1)]),
        ("pull_request", "closed", {"pull_request": FINDINGS, "sender": BOT}, [Thread(HELLO, 7)]),
        ("pull_request", "closed", {"pull_request": FORKED}, []),
        ("pull_request_review", "submitted", {"pull_request": FINDINGS}, [Thread(HELLO, 7)]),
        ("pull_request_review_comment", "created", {"pull_request": FINDINGS}, [Thread(HELLO, 7)]),
        ("workflow_run", "completed", {"workflow_run": JOB}, [Thread(HELLO, 7)]),
        ("workflow_run", "completed", {"workflow_run": JOB | {"path": ".github/workflows/ci.yml"}}, []),
        ("workflow_run", "requested", {"workflow_run": JOB}, []),
        ("installation", "unsuspend", {"installation": {"id": 5}}, [Installation(5)]),
        ("repository", "transferred", {}, [Repository(HELLO), Repository("octocat/hello-world")]),
    ],
)
def test_an_event_says_where_to_look(event, action, changes, tasks):
    example = next(each for each in examples()[event] if each["action"] == action)
    changes = changes | {"repository": {"full_name": "Codertocat/Hello-World"}}
    payload = example | {key: example.get(key, {}) | value for key, value in changes.items()}
    assert tasks_for(event, Payload.model_validate(payload)) == tasks


def test_an_unsigned_wrongly_signed_oversized_or_malformed_delivery_is_refused(app, repo):
    with running(app), httpx.Client() as http:
        url, app.deliveries.url = app.deliveries.url, None
        open_form(repo)
        good, before = app.deliveries[-1], syncs()
        large = Delivery(good.event, good.body + b" " * MOST_BYTES)
        broken = Delivery(good.event, b'{"issue": {"number": 1, "labels": [{}]}}')
        signed = good.headers(app.webhook_secret)
        refused = [
            (401, good.body, {"X-GitHub-Event": good.event}),
            (401, good.body, good.headers("another secret")),
            (401, good.body + b" ", signed),
            (401, good.body, signed | {"X-Hub-Signature-256": "sha256=é".encode()}),
            (413, large.body, large.headers(app.webhook_secret)),
            (413, iter([large.body]), large.headers(app.webhook_secret)),
            (400, broken.body, broken.headers(app.webhook_secret)),
        ]
        for status, body, headers in refused:
            assert http.post(url, content=body, headers=headers).json()["status"] == status
        settle(app)
        assert syncs() == before

        assert http.post(url, content=good.body, headers=signed).status_code == 202

    assert "limina:running" in repo.issues[0].labels, "A server that stops finishes what it acknowledged."
