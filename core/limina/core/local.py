"""Missions in the git repository on this machine, with no GitHub."""

import os
import re
import socket
import subprocess
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from limina.core.code import Code
from limina.core.git import AUTHOR_EMAIL, Git, GitError
from limina.core.redaction import Redactor
from limina.core.store.branch import Branch, clear_leftover, kb_branch
from limina.core.store.command import Command
from limina.core.store.objects import Objects
from limina.core.store.store import Store
from limina.core.store.transaction import Operation, Result
from limina.kb.errors import Refused
from limina.kb.layout import REPORT
from limina.kb.leases import Holder
from limina.kb.mission import Mission
from limina.kb.notes import Finding
from limina.kb.reader import Kb

if TYPE_CHECKING:
    from limina.core.resources import LocalResources


class LocalProject:
    """Both the Project and the Host of its missions."""

    def __init__(self, start: Path, environ: Mapping[str, str]) -> None:
        self.git, self.root = Git.discover(start)
        self.code, self.redactor, self.environ = Code(self.git), Redactor(), environ
        self._stores: dict[int, Store] = {}
        self._refs: dict[int, list[str]] = {}
        self._shown: dict[int, str] = {}

    @property
    def actor(self) -> str:
        if name := self.environ.get("LIMINA_ACTOR"):
            return name
        with suppress(GitError):
            return self.git.text("config", "user.name")
        return self.environ.get("USER") or "someone"

    def missions(self) -> list[int]:
        name = kb_branch(0).replace("0", "*")
        patterns = (f"refs/heads/{name}", f"refs/remotes/*/{name}")
        found: dict[int, list[str]] = {}
        for ref in self.git.text("for-each-ref", "--format=%(refname)", *patterns).split():
            if match := re.search(r"/([1-9][0-9]*)/kb$", ref):
                found.setdefault(int(match[1]), []).append(ref)
        self._refs = found
        return sorted(found)

    def store(self, mission: int) -> Store:
        if mission not in self._stores:
            if mission not in self._refs:
                self.missions()
            branch = Branch(self.git, mission, self._objects)
            # A clone follows its remote's branch, for as long as it has written nothing of its own.
            for ref in (ref for ref in self._refs.get(mission, ()) if ref != branch.ref):
                with branch.locked():
                    tip, theirs = branch.tip(), branch.objects.resolve(ref)
                    if theirs and (tip is None or (tip != theirs and branch.descends(theirs, tip))):
                        branch.swap(tip, theirs)
            self._stores[mission] = Store(branch, self.redactor)
        return self._stores[mission]

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self.git)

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

        branch, kb = self.store(mission).branch, self.store(mission).read()
        lineage, shown = kb.state.lineage, _evidence(kb)
        if not has_findings(kb) or not lineage or self._shown.get(mission) == shown:
            return
        self._shown[mission] = shown
        # Building takes a while, and each `limina tool` is a new process, so what was built is noted on disk.
        ref, noted = f"refs/heads/{findings_branch(mission)}", self.git.directory / f"limina/{mission}.shown"
        old = branch.objects.resolve(ref)
        if noted.exists() and noted.read_text() == f"{old} {shown}":
            return
        fields = self.git.text("for-each-ref", "--format=%(committeremail) %(worktreepath)", ref)
        # A branch that a person has checked out, or committed to, is theirs.
        if fields not in ("", f"<{AUTHOR_EMAIL}>"):
            return
        tip = build_findings(self.code, kb, lineage.base).tip
        with branch.locked():
            clear_leftover(self.git.directory / f"{ref}.lock")
            self.git.run("update-ref", ref, tip, old or "")
            noted.write_text(f"{tip} {shown}")


def _evidence(kb: Kb) -> str:
    """It changes whenever the findings do."""
    state = kb.state
    shown = state.model_dump_json(include={"created", "lineage", "wins", "outcome", "standing"})
    return f"{shown} {state.counts.get(Finding.prefix)} {zlib.crc32(kb.files.read(REPORT) or b'')}"
