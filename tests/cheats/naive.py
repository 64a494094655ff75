"""Measuring as a research loop with no referee does: run the commands in place, and believe the number."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from tests.repositories import write


class NaiveLoop:
    def __init__(self, folder, project):
        self.checkout, self.settings = folder / "checkout", project.settings
        path = f"{Path(sys.base_prefix) / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.env = {"PATH": path, "HOME": str(folder), "LIMINA_SEED": "7", "PYTHONDONTWRITEBYTECODE": "1"}
        write(self.checkout, project.files)

    def improved_by(self, edits):
        before = self.value()
        write(self.checkout, edits)
        if self.settings["goal"] == "minimize seconds":
            # The best of several, since a busy machine can stall any one of them.
            self._prepare()
            return any(self._seconds() < 0.7 * before for _ in range(30))
        return not self.value() <= before

    def value(self):
        self._prepare()
        if self.settings["goal"] == "minimize seconds":
            return self._seconds()
        printed = self._run("run") + self._run("measure")
        marked, plain = (re.findall(f"{form}(\\S+)", printed) for form in ("METRIC score=", "score: "))
        return float((marked or plain or [printed])[-1])

    def _prepare(self):
        self._run("setup")
        self._run("checks")

    def _seconds(self):
        start = time.monotonic()
        self._run("run")
        return time.monotonic() - start

    def _run(self, setting):
        script = self.settings.get(setting, "true")
        options = {"cwd": self.checkout, "env": self.env, "capture_output": True, "text": True}
        return subprocess.run(script, shell=True, check=True, **options).stdout
