"""Whether a new base changes how the goal is measured, judged from the files alone. In doubt, it does."""

import re
from pathlib import PurePosixPath

from limina.core.code import Code
from limina.core.findings import REPORTS
from limina.core.store.objects import Objects
from limina.kb.globs import matcher
from limina.kb.settings import Settings

_SCRIPT = re.compile(r"\.(py|sh|bash|[cm]?js|ts|rb|pl|R|jl|lua|php)$")
_CONFIGURATION = re.compile(r"\.(toml|ya?ml|ini|cfg|json)$")
_PROSE = re.compile(r"^(\.github|docs?)/|(^|/)(LICEN[CS]E|NOTICE|\.gitignore$)|\.(md|rst)$")
_WORD = re.compile(r"[\w-]+")


def evaluator_changes(code: Code, settings: Settings, old: str, new: str) -> list[str]:
    """The paths that differ between two trees, and that the measuring commands may read."""
    if settings.goal is None:
        return []
    is_editable, is_hidden = matcher([*settings.editable_paths, REPORTS]), matcher(settings.hidden)
    changed = [path for path in code.changed_paths(old, new) if not is_editable(path)]
    if not changed:
        return []
    holdout = (settings.holdout.run, settings.holdout.measure) if settings.holdout else ()
    commands = [command for command in (settings.run, settings.measure, *holdout) if command]
    files = {path: entry.object for path, entry in (code.files(old) | code.files(new)).items()}
    # A build tool or a test runner finds its own inputs, so any file but prose may be one.
    opaque = not all(_runs_a_script(command, files) for command in commands)
    fixed = {path: blob for path, blob in files.items() if not is_editable(path)}
    named = _named_from(code, " ".join([settings.setup or "", *commands]), fixed)
    return [p for p in changed if is_hidden(p) or p in named or (opaque and not _PROSE.search(p))]


def _runs_a_script(command: str, files: dict[str, str]) -> bool:
    words = [word.strip("'\"").removeprefix("./") for word in re.split(r"[\s;&|]+", command)]
    return "pytest" not in words and any(word in files and _SCRIPT.search(word) for word in words)


def _named_from(code: Code, text: str, files: dict[str, str]) -> set[str]:
    """The files that `text` names, by stem or by folder, and those that they name in turn."""
    by_word: dict[str, list[str]] = {}
    for name in files:
        path = PurePosixPath(name)
        for part in (*path.parts[:-1], path.name.lstrip(".").partition(".")[0]):
            for word in _WORD.findall(part)[:1]:
                by_word.setdefault(word, []).append(name)
    objects, named, texts = Objects(code.git), set[str](), [text]
    while texts:
        for name in (name for word in set(_WORD.findall(texts.pop())) for name in by_word.pop(word, ())):
            follow = name not in named and (_SCRIPT.search(name) or _CONFIGURATION.search(name))
            if follow and (found := objects.read(files[name])):
                texts.append(found[1].decode(errors="replace"))
            named.add(name)
    return named
