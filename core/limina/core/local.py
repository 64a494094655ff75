"""Missions in the git repository on this machine, with no GitHub."""

import os
import re
import socket
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from limina.core.code import Code
from limina.core.git import AUTHOR_EMAIL, Git, GitError
from limina.core.redaction import Redactor
from limina.core.store.branch import Branch, kb_branch
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.core.store.transaction import Operation, Result
from limina.kb.errors import Refused
from limina.kb.mission import Mission
from limina.kb.state import Holder

if TYPE_CHECKING:
    from limina.core.resources import LocalResources


class LocalProject:
    """Both the Project and the Host of its missions."""

    def __init__(self, start: Path, environ: Mapping[str, str]) -> None:
        self.git, self.root = Git.discover(start)
        self.code, self.redactor, self.environ = Code(self.git), Redactor(), environ
        self._stores: dict[int, Store] = {}
        self._published: dict[int, object] = {}

    @property
    def actor(self) -> str:
        if name := self.environ.get("LIMINA_ACTOR"):
            return name
        with suppress(GitError):
            return self.git.text("config", "user.name")
        return self.environ.get("USER") or "someone"

    def missions(self) -> list[int]:
        return sorted({int(match[1]) for ref in self._refs("*") if (match := re.search(r"/(\d+)/kb$", ref))})

    def store(self, mission: int) -> Store:
        if mission not in self._stores:
            branch = Branch(self.git, mission)
            # A clone follows its remote's branch, for as long as it has written nothing of its own.
            for ref in (ref for ref in self._refs(str(mission)) if ref != branch.ref):
                with branch.locked():
                    tip, theirs = branch.tip(), self.code.commit_of(ref)
                    if tip is None or (tip != theirs and branch.descends(theirs, tip)):
                        branch.swap(tip, theirs)
            self._stores[mission] = Store(branch, self.redactor)
        return self._stores[mission]

    def create(self, mission: Mission) -> Result:
        from limina.core.operations.missions import CreateMission, MissionExists

        while True:
            number = max(self.missions(), default=0) + 1
            with suppress(MissionExists):
                return self.store(number).execute(Command(CreateMission(number, mission), self.actor))

    def submit(self, mission: int, operation: Operation) -> Result:
        self.store(mission).read()
        return self.store(mission).execute(Command(operation, self.actor))

    @property
    def vault(self) -> "LocalResources":
        from limina.core.resources import LocalResources, state_directory

        return LocalResources(state_directory(self.environ), str(self.git.directory))

    @property
    def private_paths(self) -> list[Path]:
        from limina.core.resources import state_directory

        return [self.root, self.git.directory, state_directory(self.environ)]

    def head(self) -> str:
        if (commit := Git(self.root / ".git").resolve("HEAD^{commit}")) is None:
            raise Refused("This repository has no commit yet. Commit your code: a mission starts from HEAD.")
        return commit

    def uncommitted_warning(self) -> str | None:
        command = ["git", "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"]
        listed = subprocess.run(command, cwd=self.root, capture_output=True, check=False).stdout
        paths = [entry[3:] for entry in listed.decode(errors="replace").split("\0") if entry]
        changed = next((path for path in paths if not path.endswith(".md")), None)
        return changed and f"A mission starts from HEAD, without uncommitted changes such as {changed}."

    def resources(self) -> tuple[Mapping[str, str], Mapping[str, str]]:
        variables, secrets = self.vault.values()
        return variables, {**self.environ, **secrets}

    def holder(self) -> Holder:
        import psutil

        return Holder(
            kind="process", place=socket.gethostname(), id=os.getpid(), start=psutil.Process().create_time()
        )

    def is_alive(self, holder: Holder) -> bool:
        import psutil

        if (holder.kind, holder.place) != ("process", socket.gethostname()):
            return True
        try:
            process = psutil.Process(holder.id)
            return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - holder.start) < 5
        except psutil.NoSuchProcess:
            return False

    def intake(self, mission: int) -> None:
        """Locally, people write to the branch themselves."""

    def publish(self, mission: int, epoch: int, *, final: bool) -> None:
        from limina.core.findings import build_findings, findings_branch, has_findings

        kb = self.store(mission).read()
        shown = (len(kb.state.wins), kb.state.counts.get("F"), kb.state.outcome, kb.state.standing)
        if not has_findings(kb) or not kb.state.lineage or self._published.get(mission) == shown:
            return
        self._published[mission] = shown
        ref = f"refs/heads/{findings_branch(mission)}"
        fields = self.git.text(
            "for-each-ref", "--format=%(objectname) %(committeremail) %(worktreepath)", ref
        ).split()
        # A branch that a person has checked out, or committed to, is theirs.
        if not fields or fields[1:] == [f"<{AUTHOR_EMAIL}>"]:
            tip = build_findings(self.code, kb, kb.state.lineage.base).tip
            with self.store(mission).branch.locked():
                (self.git.directory / f"{ref}.lock").unlink(missing_ok=True)
                self.git.run("update-ref", ref, tip, fields[0] if fields else "")

    def _refs(self, mission: str) -> list[str]:
        name = kb_branch(0).replace("0", mission)
        return self.git.text(
            "for-each-ref", "--format=%(refname)", f"refs/heads/{name}", f"refs/remotes/*/{name}"
        ).split()
