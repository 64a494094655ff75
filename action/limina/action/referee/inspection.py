"""What is wrong or risky in a mission's settings, judged from the files alone."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from limina.action.referee.checkouts import Source
from limina.action.referee.evaluation import OWN_METRICS
from limina.action.referee.programs import BENCHMARK, BUILD, COMPILED, SCRIPT, TEST, programs
from limina.action.workspace.rules import SUBMODULE, quoted
from limina.core.git import GitError, separated
from limina.kb.globs import matcher
from limina.kb.settings import Settings

MOST_PATHSPECS = 500


@dataclass
class Remarks:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def inspect(settings: Settings, source: Source) -> Remarks:
    remarks = Remarks()
    editable = list(filter(matcher(settings.editable_paths), source.files))
    _paths(settings, source, editable, remarks)
    if settings.goal:
        remarks.problems += _commands(settings)
        _scorer(settings, source, editable, remarks)
        remarks.warnings += _loopholes(settings, source, editable)
    if module := next((path for path, entry in source.files.items() if entry.mode == SUBMODULE), None):
        remarks.warnings.append(
            f"{quoted(module)} is a submodule, which stays empty unless `setup` clones it."
        )
    if source.attributes and mentions(source, "filter=lfs", ":(glob)**/.gitattributes"):
        remarks.warnings.append(
            "Files in Git LFS are only pointers here. Have `setup` download any that you need."
        )
    return remarks


def mentions(source: Source, pattern: str, *pathspecs: str) -> list[str]:
    """The text files that have a line matching an extended regular expression."""
    # Both of the `--no-` options undo settings that people have.
    options = ("-I", "-l", "-z", "-E", "--no-color", "--no-recurse-submodules")
    try:
        found = source.code.git.run("grep", *options, "-e", pattern, source.tree, "--", *pathspecs)
    except GitError:  # It also fails when it finds nothing.
        return []
    return [name.partition(":")[2] for name in separated(found)]


def among(paths: Collection[str]) -> list[str]:
    """Pathspecs that spare `mentions` reading the other files, unless there are too many for that."""
    return [f":(literal){path}" for path in paths] if len(paths) <= MOST_PATHSPECS else []


def _paths(settings: Settings, source: Source, editable: list[str], remarks: Remarks) -> None:
    def unmatched(patterns: list[str]) -> list[str]:
        return [pattern for pattern in patterns if not any(map(matcher([pattern]), source.files))]

    fix = "Paths start at the repository's root, and only committed files count."
    for pattern in unmatched(settings.hidden):
        remarks.problems.append(f"`hidden` has {quoted(pattern)}, which matches no file. {fix}")
    for path in sorted(settings.knobs.keys() - source.files.keys()):
        remarks.problems.append(f"`knobs` names {quoted(path)}, which is not a file. {fix}")
    for pattern in unmatched(settings.editable):
        # One pattern may be for files that do not exist yet.
        level = remarks.problems if settings.goal and not editable else remarks.warnings
        level.append(f"`editable` has {quoted(pattern)}, which matches no file. {fix}")
    if both := next((path for path in editable if path in source.hidden), None):
        remarks.problems.append(f"{quoted(both)} is both `hidden` and `editable`. Narrow one of them.")
    if output := next(filter(source.is_hidden, settings.outputs), None):
        remarks.problems.append(
            f"{quoted(output)} is both in `outputs` and `hidden`. Write it somewhere else."
        )


def _commands(settings: Settings) -> Iterator[str]:
    assert settings.goal
    if not (settings.run or settings.measure):
        yield "A `goal` needs a `run` or a `measure` command."
    if settings.outputs and not (settings.run and settings.measure):
        yield "`outputs` are what `run` hands to `measure`, so the mission needs both commands."
    if not (holdout := settings.holdout):
        return
    if settings.goal.metric in OWN_METRICS and settings.run and not holdout.run:
        yield (
            f"`{settings.goal.metric}` comes from `run`, so the holdout needs its own: `holdout: "
            f"{{run: ...}}`."
        )
    if (holdout.run or settings.run, holdout.measure or settings.measure) == (settings.run, settings.measure):
        yield "`holdout` repeats the mission's own commands, so it confirms nothing. Point it at other data."


def _scorer(settings: Settings, source: Source, editable: list[str], remarks: Remarks) -> None:
    """Whether a candidate could write its own score."""
    assert settings.goal
    name, holdout = settings.goal.metric, settings.holdout
    printed = name not in OWN_METRICS
    scripts = [settings.measure or (settings.run if printed else None), holdout.measure if holdout else None]
    scorers = [program for script in scripts if script for program in programs(script, source)]
    if settings.outputs:
        is_output = matcher(settings.outputs)
        folders = {PurePosixPath(), *(PurePosixPath(program).parent for program in scorers)}
        if any(map(is_output, (*scorers, *(str(folder / "json.py") for folder in folders)))):
            remarks.problems.append(
                "`outputs` covers the scorer's own folder, so a candidate could replace what the scorer "
                "imports. Name the files, or give them a folder of their own."
            )
        return
    split = "Let `run` write its results to `outputs`, and score them with `measure`."
    own = [program for program in scorers if program in editable]
    if accident := next((program for program in own if program not in settings.editable_paths), None):
        remarks.problems.append(
            f"{quoted(accident)} is the evaluator and `editable` covers it, so a candidate could rewrite its "
            "own score. Narrow `editable`, or list that file in it by name if you mean it."
        )
    elif printed and (printer := next(iter(own or _printers(source, name, editable)), None)):
        remarks.warnings.append(f"{quoted(printer)} is editable and prints its own score, `{name}`. {split}")
    elif settings.hidden and settings.measure:
        remarks.warnings.append(
            f"Without `outputs`, a candidate's code that `measure` loads can read the hidden files. {split}"
        )
    elif settings.run and settings.measure:
        remarks.warnings.append(f"Without `outputs`, `run` can change the files that `measure` uses. {split}")
    elif printed and any(SCRIPT.search(path) or COMPILED.search(path) for path in editable):
        remarks.warnings.append(
            f"The command that prints `{name}` can load editable code, which could forge it from inside. "
            "Read each winning patch, or keep that code in `run` and let `measure` score its `outputs`."
        )


def _loopholes(settings: Settings, source: Source, editable: list[str]) -> Iterator[str]:
    """Ways to do less work that no audit can tell from an honest gain."""
    assert settings.goal
    own = settings.goal.metric in OWN_METRICS
    answered = (settings.run and settings.measure) or any(g.metric not in OWN_METRICS for g in settings.keep)
    if own and not answered:
        yield (
            "Nothing checks the answer of the timed run, so a candidate that skips the work would win"
            + (" if it still passes `checks`. " if settings.checks else ". Add your tests as `checks`. ")
            + "Let `run` write its answer to `outputs`, and verify it with `measure`."
        )
    builders = [*programs(settings.setup, source), *filter(BUILD.search, editable)] if settings.setup else []
    if builder := next((path for path in builders if path in editable), None):
        yield (
            f"{quoted(builder)} is editable and `setup` may run it, so a candidate could move measured work "
            "there. Leave it out of `editable`, or draw every input from LIMINA_SEED, which `setup` lacks."
        )
    if benchmark := next(filter(BENCHMARK.search, editable), None):
        yield (
            f"{quoted(benchmark)} looks like a benchmark and is editable, so a candidate could give itself "
            "less to do. Leave it out of `editable`."
        )
    if re.search(r"test\b", f"{settings.run} {settings.measure}") and (
        test := next(filter(TEST.search, editable), None)
    ):
        yield (
            f"{quoted(test)} looks like a test that is measured, and is editable. A candidate cannot pass "
            "fewer tests, but it could make them do less. Read each winning patch."
        )


def _printers(source: Source, name: str, editable: list[str]) -> list[str]:
    literal = re.sub(r"[^\w@-]", ".", name)
    pattern = rf"(print|echo|log|write|puts).*[^[:alnum:]_]{literal}[\"']? *[:=]"
    return sorted(set(editable).intersection(mentions(source, pattern, *among(editable))))
