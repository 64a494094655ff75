"""Runs a fake repository's workflows under the real `act`, on this machine.

Unlike on GitHub, the jobs of one run share a token with all their permissions, every event but a dispatch
runs the default branch's workflow, concurrency groups hold nothing back, and steps write to a terminal.
"""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from tests.fake_github.workflows import FOLDER
from tests.repositories import git


class Act:
    """`actions` maps each `uses:` to a folder. Of our environment, steps see only PATH and `env`.

    `tools` is a folder that holds the tool cache of every job.

    Use it in a `with` block, which ends the runs that a failing test leaves behind.
    """

    def __init__(self, repo, directory, *, actions=None, env=None, tools=None):
        assert shutil.which("act"), "These tests need `act` on PATH."
        directory.mkdir(parents=True, exist_ok=True)
        self.repo, self.directory, self.env = repo, directory, env or {}
        self.actions = {uses: self._published(folder) for uses, folder in (actions or {}).items()}
        self.jobs, self.tools = [], tools

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for job in self.jobs:
            job.kill()

    def start(self, event):
        """Start a run of each workflow that listens for `event`, without waiting."""
        jobs = [Job(self, run, event) for run in self.repo.workflows.runs_for(event)]
        self.jobs += jobs
        return jobs

    def run(self, event, timeout=240):
        return [job.wait(timeout) for job in self.start(event)]

    def drain(self, timeout=240, most=20):
        """Run the queued events one by one, and those that they cause, until there are none."""
        jobs = []
        while self.repo.events:
            assert len(jobs) < most, f"The workflows keep starting each other:\n{jobs[-1].log}"
            with self.repo.github.lock:
                event = self.repo.events.pop(0)
            jobs += self.run(event, timeout)
        return jobs

    def _published(self, folder):
        """Of a working tree, only what git would publish: act would copy .venv too, for every run."""
        if not (folder / ".git").exists():
            return folder
        copy = Path(tempfile.mkdtemp(prefix="action-", dir=self.directory))
        for name in git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
            if (folder / name).is_file():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(folder / name, copy / name)
        return copy


class Job:
    """One attempt of a workflow run. `log` and `summary` can be read while it goes on."""

    def __init__(self, act, run, event):
        self.run, self.event = run, event
        self.directory = Path(tempfile.mkdtemp(prefix="run-", dir=act.directory))
        self._entries, self._killed = [], False
        checkout, home, scratch = (self.directory / name for name in ("checkout", "home", "tmp"))
        home.mkdir()
        scratch.mkdir()
        git(
            self.directory,
            "clone",
            "--quiet",
            "--branch",
            run.branch,
            str(run.repo.git.directory),
            "checkout",
        )
        git(checkout, "remote", "set-url", "origin", run.repo.web_url)
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
        self._process = psutil.Popen(
            self._command(act),
            cwd=checkout,
            env=env | {"ACT_DISABLE_VERSION_CHECK": "1"} | act.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    @property
    def conclusion(self):
        return self.run.conclusion

    @property
    def log(self):
        return "\n".join(entry["msg"].rstrip("\n") for entry in self._entries)

    @property
    def summary(self):
        parts = [entry for entry in self._entries if entry.get("command") == "summary"]
        # act reports the summary of a composite action's last step again, as the action's own.
        outer = [(part["jobID"], part["stepID"][:-1]) for part in parts]
        return "".join(part["content"] for part in parts if (part["jobID"], part["stepID"]) not in outer)

    def wait(self, timeout=240):
        self._watcher.join(timeout)
        if self._watcher.is_alive():
            self.kill()
            raise TimeoutError(f"The run took more than {timeout} s:\n{self.log}")
        return self

    def kill(self):
        """The runner is lost: every process of the run ends at once."""
        with suppress(psutil.NoSuchProcess):
            processes = [self._process, *self._process.children(recursive=True)]
            self._killed = True
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._watcher.join()

    def _watch(self):
        with self._process.stdout as lines:
            for line in lines:
                try:
                    self._entries.append(json.loads(line))
                except ValueError:
                    self._entries.append({"msg": line.decode(errors="replace")})
        failed = self._process.wait()
        ran = any(entry.get("jobResult") in ("success", "failure") for entry in self._entries)
        self.run.finish(
            "cancelled" if self._killed else "failure" if failed else "success" if ran else "skipped"
        )

    def _command(self, act):
        run, github = self.run, self.run.repo.github
        context = {
            "GITHUB_API_URL": github.api_url,
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_GRAPHQL_URL": f"{github.api_url}/graphql",
            "GITHUB_REPOSITORY": run.repo.name,
            "GITHUB_REPOSITORY_OWNER": run.repo.owner,
            "GITHUB_REF": f"refs/heads/{run.branch}",
            "GITHUB_WORKFLOW_REF": f"{run.repo.name}/{FOLDER}/{run.workflow.file}@refs/heads/{run.branch}",
            "GITHUB_RUN_ID": str(run.id),
            "GITHUB_RUN_NUMBER": str(run.number),
            "GITHUB_RUN_ATTEMPT": str(len(run.attempts)),
        }
        files = {
            "eventpath": self.event.payload,
            "env-file": context,
            "secret-file": run.secrets | {"GITHUB_TOKEN": run.start()},
            "var-file": run.variables,
        }
        command = ["act", self.event.name, "--json", f"--workflows={FOLDER}/{run.workflow.file}"]
        command += ["--action-offline-mode", "--no-cache-server", "--container-daemon-socket=-"]
        # Every address is loopback: an action that is not in `actions` is looked for on the fake.
        command += [f"--github-instance={github.url.removeprefix('http://')}"]
        command += ["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"]
        command += [f"--actor={run.actor}", f"--defaultbranch={run.repo.default_branch}"]
        command += [f"--action-cache-path={act.tools}"] if act.tools else []
        for option, values in files.items():
            path = self.directory / f"{option}.yml"  # JSON is YAML, and keeps values of several lines
            path.write_text(json.dumps(values, ensure_ascii=False), encoding="utf-8")
            command.append(f"--{option}={path}")
        command += [f"--platform={label}=-self-hosted" for label in _runner_labels(run.workflow)]
        return command + [f"--local-repository={uses}={folder}" for uses, folder in act.actions.items()]


def _runner_labels(workflow):
    labels = {
        "ubuntu-latest",
        "ubuntu-24.04",
        "ubuntu-slim",
        "self-hosted",
    }  # for a `runs-on` that is computed
    for job in workflow.definition["jobs"].values():
        wanted = job.get("runs-on", [])
        labels.update(
            label for label in ([wanted] if isinstance(wanted, str) else wanted) if "${{" not in label
        )
    return sorted(labels)
