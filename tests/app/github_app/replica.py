"""The real `limina serve`, as a process of its own."""

import json
import os
import subprocess
import sys
import time

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.terminal import eventually

TOKEN = "an-operators-own-token"


class Replica:
    """Those in one `folder` share their state and their cache."""

    def __init__(self, folder, environ, port=0):
        folder.mkdir(exist_ok=True)
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LIMINA_API_TOKEN": TOKEN}
        env |= {"LIMINA_STATE_DIR": str(folder / "state"), "LIMINA_CACHE_DIR": str(folder / "cache")}
        self.log = folder / "log"
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "limina.cli", "--json", "serve", "--port", str(port)],
                env=env | environ,
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.http = httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)

    def __enter__(self):
        text = self.process.stdout.readline()
        assert '"url"' in text, text + self.log.read_text()
        self.started = json.loads(text)
        self.url = self.http.base_url = self.started["url"]
        self.port = self.http.base_url.port
        eventually(lambda: self.http.get("/readyz").is_success)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.http.close()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_until_idle(self, looks=4):
        """Until that many looks in a row, a tenth of a second apart, find no work."""
        quiet = 0
        while True:
            busy = self.metric("limina_app_backlog", state="due") + self.metric(
                "limina_app_backlog", state="running"
            )
            if (quiet := 0 if busy else quiet + 1) >= looks:
                return
            time.sleep(0.1)
