"""Runners for a fake repository: each takes a queued job as soon as it is dispatched."""

import threading
from contextlib import ExitStack

from tests.github.installed import Worker, work_runs


class Runners:
    """`limit` is how many jobs they will ever take. Every job is given `env`, whatever it should get."""

    def __init__(self, repo, folder, env=None, limit=100, **inputs):
        self.repo, self.workers, self.limit = repo, [], limit
        self._start = lambda run: Worker(run, folder, env, **inputs)
        self._held, self._done = ExitStack(), threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self._held.close()

    @property
    def measuring(self):
        return [worker for worker in self.workers if "measuring" in worker.run.title]

    @property
    def logs(self):
        return "\n".join(f"== {worker.run.title}\n{worker.log}" for worker in self.workers)

    def _serve(self):
        while not self._done.wait(0.05):
            for run in work_runs(self.repo):
                if run.status == "queued" and len(self.workers) < self.limit:
                    self.workers.append(self._held.enter_context(self._start(run)))
            for worker in self.workers:
                if worker.run.status == "in_progress" and worker.process.poll() is not None:
                    worker.run.finish("failure" if worker.process.returncode else "success")
