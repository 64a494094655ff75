"""An App's webhooks, signed and sent over HTTP. As on GitHub, one that fails is not sent again by itself."""

import hmac
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import httpx


@dataclass
class Delivery:
    event: str
    body: bytes
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    status: int = 0  # until someone answers

    def headers(self, secret):
        return {
            "Content-Type": "application/json",
            "X-GitHub-Event": self.event,
            "X-GitHub-Delivery": self.guid,
            "X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), self.body, 'sha256').hex()}",
        }


class Deliveries(list):
    """All of them, oldest first. While `url` is None they are only recorded."""

    def __init__(self, secret, url):
        self._secret, self.url = secret, url
        self._sender = ThreadPoolExecutor(1)

    def send(self, event, payload):
        self.append(Delivery(event, json.dumps(payload).encode()))
        self.redeliver(self[-1])

    def redeliver(self, delivery):
        if self.url:
            assert httpx.URL(self.url).host == "127.0.0.1", "The fake delivers only to a test's own server."
            self._sender.submit(self._post, self.url, delivery)

    def wait(self):
        """Until all so far have been sent."""
        self._sender.submit(int).result()

    def close(self):
        self.url = None
        self._sender.shutdown(cancel_futures=True)

    def _post(self, url, delivery):
        options = {"headers": delivery.headers(self._secret), "verify": False, "trust_env": False}
        with suppress(httpx.HTTPError):
            delivery.status = httpx.post(url, content=delivery.body, timeout=10, **options).status_code
