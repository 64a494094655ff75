"""Checking notes: each by itself, against those that it names, and against its evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from limina.kb import layout, proofreading
from limina.kb.document import parse_document
from limina.kb.errors import LiminaError
from limina.kb.links import FIXED, STATE, wikilinks
from limina.kb.measurement import Measurement
from limina.kb.note_files import identify_path, note_from
from limina.kb.notes import KINDS, LIMINA_KINDS, Experiment, Note
from limina.kb.planning import follows
from limina.kb.problems import Problem, located
from limina.kb.reader import Kb, parse_record, walk
from limina.kb.rules import NOT_RECOMPUTED, chain_problems, departures
from limina.kb.sealing import record_digest
from limina.kb.settings import Settings


@dataclass
class Checked:
    """`strays` are the experiments that were measured with other settings than the mission's."""

    notes: int = 0
    problems: list[Problem] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)


class NoteChecker:
    """`folders` has the files that should be notes, oldest first, and `paths` the first file of each id."""

    def __init__(self, kb: Kb) -> None:
        self.kb, self.ours = kb, kb.files.read(STATE) is not None
        self.folders: list[list[str]] = []
        self.paths: dict[str, str] = {}
        self._read: dict[str, tuple[Note | None, list[Problem]]] = {}
        for folder in sorted({kind.folder for kind in KINDS.values()}):
            self.folders.append(files := [])
            for name in sorted(kb.files.names(folder), key=lambda name: (name.find("-"), name)):
                if identity := identify_path(path := f"{folder}/{name}"):
                    self.paths.setdefault(identity[1], path)
                # `reports/` and `lessons/` may hold other files too.
                if identity or (name.endswith(".md") and folder.startswith("research/")):
                    files.append(path)

    def check(self, share: int = 0, shares: int = 1) -> Checked:
        """One share of each folder. Notes that name each other are of an age, so most fall into the same."""
        checked = Checked()
        for files in self.folders:
            for path in files[len(files) * share // shares : len(files) * (share + 1) // shares]:
                self._check(path, checked)
        return checked

    def find(self, name: str) -> Note | None:
        return self._note(self.paths[name])[0] if name in self.paths else None

    def __contains__(self, name: object) -> bool:
        """Whether a wikilink names something. Most name an id, so the folders are walked only if not."""
        return name in self.paths or name in FIXED or name in self._stems

    def link_problems(self, sections: dict[str, str], required: Iterable[str]) -> Iterator[str]:
        links = wikilinks(sections.get("Links", ""))
        yield from [f"add `[[{name}]]` under `## Links`." for name in required if name not in links]
        for heading, text in sections.items():
            for name in proofreading.dangling(text, self) if "[[" in text else ():
                yield f"`[[{name}]]` under `## {heading}` names no note. Correct it, or remove it."

    @cached_property
    def _stems(self) -> set[str]:
        return {path.rpartition("/")[2].removesuffix(".md") for path in walk(self.kb.files)}

    @cached_property
    def _settings(self) -> Settings | None:
        """None if they cannot be read, which is reported once, for the whole kb."""
        try:
            return self.kb.mission.settings
        except LiminaError:
            return None

    def _note(self, path: str) -> tuple[Note | None, list[Problem]]:
        if path not in self._read:
            try:
                document = parse_document(self.kb.text(path), path)
                note, messages = note_from(document, path), list(proofreading.contradictions(document))
                if self.ours and "seal" not in document.meta.data:
                    messages.append(
                        "it has no `seal`, so it was written by hand. Restore it from the branch."
                    )
                self._read[path] = note, [located(self.kb, path, message) for message in messages]
            except LiminaError as error:
                self._read[path] = None, [Problem.of(path, error)]
        return self._read[path]

    def _check(self, path: str, checked: Checked) -> None:
        note, problems = self._note(path)
        checked.problems += problems
        if note is None:
            return
        if (first := self.paths[note.id]) != path:
            checked.problems.append(Problem(path, 1, f"{first} has the id {note.id} too. Renumber one."))
            return
        checked.notes += 1
        messages = [
            *self.link_problems(note.sections, ("ACTIVE", "CHALLENGE") if type(note) in LIMINA_KINDS else ()),
            *chain_problems(note, self.find),
            *proofreading.omissions(note, self.find, self.kb),
        ]
        if type(note) is Experiment and note.has_evidence:
            try:
                messages += self._check_evidence(note, checked)
            except LiminaError as error:
                messages.append(f"{NOT_RECOMPUTED}: {error}")
        checked.problems += [located(self.kb, path, message) for message in messages]

    def _check_evidence(self, note: Experiment, checked: Checked) -> Iterator[str]:
        data = self.kb.data(path := layout.measurement_path(note.id))
        if self.ours and note.samples_sha256 not in (None, record_digest(data)):
            fix = f"these are not the samples that decided {note.id}. Restore them from git."
            checked.problems.append(Problem(path, 1, fix))
        measurement = parse_record(data, path, Measurement)
        if self.ours and self._settings and not follows(measurement.plan, self._settings):
            checked.strays.append(note.id)
        return departures(note, measurement, self.kb.patch(note.id))
