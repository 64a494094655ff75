"""The real `limina` command, run as a person would, with a scratch HOME and no credential."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.repositories import make_repository

LIMINA = str(Path(sys.executable).parent / "limina")
KEY = "dummy-provider-key-0123456789"
ENGINES = ["codex", "claude-code"]
_PASSED_ON = ("PATH", "LANG", "PYENV_ROOT", "SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")


def eventually(condition, timeout=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


class Terminal:
    def __init__(self, folder):
        self.folder, self.directory = folder, folder / "repo"
        (folder / "home").mkdir(exist_ok=True)
        self.env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self.env |= {"HOME": str(folder / "home"), "LIMINA_ACTOR": "tester", "LIMINA_DEBUG": "1"}
        # The interpreter itself starts several times faster than a version manager's shim.
        self.env["PATH"] = f"{Path(sys.base_prefix) / 'bin'}{os.pathsep}{self.env['PATH']}"
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            process.communicate()

    def use_model(self, model):
        self.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{model.url}/v1"}
        self.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": model.url}

    def create(self, files, engine="external"):
        """Make the repository, and mission 1 from its MISSION.md."""
        make_repository(self.directory, files)
        self.run("mission", "create", "MISSION.md", "--engine", engine)

    def spawn(self, *arguments):
        process = subprocess.Popen(
            [LIMINA, *map(str, arguments)],
            cwd=self.directory if self.directory.exists() else self.folder,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._started.append(process)
        return process

    def run(self, *arguments, code=0, stdin=""):
        process = self.spawn(*arguments)
        stdout, stderr = process.communicate(stdin)
        self._started.remove(process)
        assert "Traceback" not in stderr, stderr
        assert code is None or process.returncode == code, stdout + stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, code=0):
        return json.loads(self.run("--json", *arguments, code=code).stdout)

    def tool(self, name, /, **arguments):
        return json.loads(self.run("tool", 1, name, json.dumps(arguments)).stdout)

    def refusal(self, name, /, **arguments):
        return self.run("tool", 1, name, json.dumps(arguments), code=1).stderr

    def kb(self, mission=1):
        """The kb as it is now, read in this process."""
        from limina.core.local import LocalProject

        return LocalProject(self.directory, self.env).store(mission).read()

    def worker(self, mission=1):
        """The process that holds the lease, which this terminal started."""
        return psutil.Process(eventually(lambda: self.kb(mission).state.lease).holder.id)

    def assert_valid(self, mission=1):
        self.run("export", mission, folder := self.folder / f"export-{time.monotonic_ns()}")
        self.run("kb", "validate", folder / "kb")
