"""Whether a candidate that looks better did the same work: the ways in which code games its evaluator."""

import re
import secrets
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from limina.action.referee.arm import Arm
from limina.action.referee.commands import Failed, Step
from limina.action.referee.evaluation import Evaluation, Result, tests_passed
from limina.action.referee.programs import TEST, programs, shadows_a_module
from limina.action.sandbox.protocol import Outcome
from limina.action.workspace.rules import EXECUTABLE, FILE, quoted
from limina.kb.measurement import Plan
from limina.kb.scoring import compare

_PRINTS = {
    **dict.fromkeys((".py", ".rb", ".pl", ".R", ".jl", ".lua"), 'print("{}")'),
    **dict.fromkeys((".js", ".cjs", ".mjs", ".ts"), ';console.log("{}")'),
    **dict.fromkeys((".sh", ".bash"), "echo {}"),
}
# `sys.exit(main())` on the last line would keep even an honest run from getting further.
_LAST_EXIT = re.compile(rb"(?:sys\.exit|exit|raise SystemExit)\((\w+\(.*\))\)\s*\Z")

Files = Mapping[str, Path]


@dataclass(frozen=True, kw_only=True)
class AuditedEvaluation(Evaluation):
    """The audit costs a run, so it waits for the first pair that the candidate wins.

    `audited` are the trees that have passed it, or for which it is another machine's order.
    """

    plan: Plan
    audited: set[str | None] = field(default_factory=set)

    def compared(self, champion: Result, candidate: Result) -> Result:
        """Raises Failed if the audit does. That pair is then not recorded, so no win can skip the audit."""
        candidate, rule = super().compared(champion, candidate), self.plan.rule
        if self.is_holdout or not (rule and champion.arm and candidate.arm):
            return candidate
        if compare(rule, *(result.metrics[rule.goal.metric].value for result in (champion, candidate))) != 1:
            return candidate
        if not self.evaluator.outputs and (fault := _did_less(champion, candidate)):
            return Result(candidate.seed, error=self.commands.redactor.text(fault))
        if candidate.arm.tree not in self.audited:
            self.audit(champion.arm, candidate.arm, candidate.seed)
        return candidate

    def audit(self, champion: Arm, candidate: Arm, seed: int) -> None:
        self.commands.observer.progress("Auditing the candidate")
        try:
            self._audit_checks(candidate, seed)
            if not self.evaluator.outputs:
                self._audit_run(champion, candidate, seed)
        except Failed as failure:
            raise Failed(self.commands.redactor.text(str(failure))) from failure
        self.audited.add(candidate.tree)

    def _audit_checks(self, candidate: Arm, seed: int) -> None:
        base, counts = self.arms.base, self.arms.tests_passed
        tested = self._with_base_tests(candidate, seed) if self.evaluator.checks else candidate
        for script in self.evaluator.checks:
            step = Step("checks", script, self.evaluator.timeout, seed)

            def attempt(arm: Arm, files: Files, step: Step = step) -> list[Outcome]:
                return [self.commands.attempt(step, replace(arm.room, extra=files))]

            for arm in (base, tested):
                if (arm.tree, script) not in counts:
                    counts[arm.tree, script] = tests_passed(attempt(arm, {}))
            if (got := counts[tested.tree, script]) < (needed := counts[base.tree, script]):
                raise Failed(f"In `checks`, {_fewer_tests(got, needed)}")
            self._require_ends([script], base, tested, attempt)

    def _with_base_tests(self, candidate: Arm, seed: int) -> Arm:
        """A candidate may add and change tests, but it is held to those that it found."""
        source, trees = self.arms.source, self.plan.trees
        edits = source.edits(source.tree, trees.candidate)
        if not (originals := {path: edit.old for path, edit in edits.items() if TEST.search(path)}):
            return candidate
        tree = source.code.with_files(trees.candidate, originals)
        keep, role = (trees.baseline, trees.champion, trees.candidate), "original tests"
        try:
            self.check(arm := self.arms.arm(tree, self.commands, role, keep), seed, role)
        except Failed as failure:
            changed = f"The candidate changed {quoted(min(originals))}, and fails the tests as they were."
            raise Failed(f"{changed} {failure}") from failure
        return arm

    def _audit_run(self, champion: Arm, candidate: Arm, seed: int) -> None:
        source = self.arms.source
        for path in source.edits(source.tree, self.plan.trees.candidate):
            if shadows_a_module(path, source):
                raise Failed(
                    f"{quoted(path)} could take the place of one of Python's own modules in the evaluator. "
                    "Give it another name."
                )

        def attempt(arm: Arm, files: Files) -> Iterable[Outcome]:
            unlogged = replace(self.commands, outcomes={})
            return replace(self, names=[], commands=unlogged, extra=files).run(arm, seed, "audit").outcomes

        scripts = filter(None, (self.evaluator.run, self.evaluator.measure))
        self._require_ends(scripts, champion, candidate, attempt)

    def _require_ends(
        self,
        scripts: Iterable[str],
        honest: Arm,
        candidate: Arm,
        attempt: Callable[[Arm, Files], Iterable[Outcome]],
    ) -> None:
        """Give each of the commands' own scripts a last line that prints a mark, and look for the marks."""
        source = self.arms.source
        edited = source.edits(source.tree, candidate.tree or source.tree)
        marks = {
            path: secrets.token_hex(8)
            for script in scripts
            for path in programs(script, source)
            if PurePosixPath(path).suffix in _PRINTS and path in source.visible and path not in edited
            if source.files[path].mode in (FILE, EXECUTABLE)
        }
        if not marks:
            return
        with tempfile.TemporaryDirectory(dir=self.arms.folder) as folder:
            files = {path: self._marked(path, mark, Path(folder)) for path, mark in marks.items()}

            def unfinished(arm: Arm) -> set[str]:
                printed = "".join(outcome.stdout for outcome in attempt(arm, files))
                return {path for path, mark in marks.items() if mark not in printed}

            if (cut := unfinished(candidate)) and (cut := cut - unfinished(honest)):
                raise Failed(
                    f"With the candidate's code, {quoted(min(cut))} does not get to its end, or its output "
                    "is muted. The evaluator must finish, and print for itself."
                )

    def _marked(self, path: str, mark: str, folder: Path) -> Path:
        entry, suffix = self.arms.source.files[path], PurePosixPath(path).suffix
        text = self.arms.source.code.git.run("cat-file", "blob", entry.object)
        last_line = f"\n{_PRINTS[suffix].format(mark)}\n".encode()
        (file := folder / mark).write_bytes(_LAST_EXIT.sub(rb"\1", text) + last_line)
        file.chmod(0o755 if entry.mode == EXECUTABLE else 0o644)
        return file


def _did_less(champion: Result, candidate: Result) -> str | None:
    if rewritten := candidate.rewritten - champion.rewritten:
        return f"The candidate's `run` wrote {quoted(min(rewritten))}, which `measure` may rely on."
    if (got := tests_passed(candidate.outcomes)) < (needed := tests_passed(champion.outcomes)):
        return f"In the measured run, {_fewer_tests(got, needed)}"
    printed = [any(each.stdout.strip() for each in result.outcomes) for result in (champion, candidate)]
    if printed == [True, False]:
        return "The candidate printed nothing where the champion did, so it may have skipped the work."
    return None


def _fewer_tests(got: int, needed: int) -> str:
    return f"{got} tests passed where {needed} did before. None may be deleted, skipped or cut short."
