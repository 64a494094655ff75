"""What the agent may read: its own mission's notes, and those of the repository's other missions."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass

from limina.core import queries
from limina.core.final_report import last_test
from limina.core.operations.sources import describe_source
from limina.core.project import Host
from limina.core.queries import Json
from limina.core.search import ask_index
from limina.kb.errors import LiminaError, Refused
from limina.kb.library import library_of
from limina.kb.notes import Finding, Hypothesis, Note
from limina.kb.reader import Kb
from limina.kb.search import Hit, SearchIndex, is_remark, terms
from limina.kb.text import shorten

OWN_HITS, OTHERS_HITS, OTHER_MISSIONS = 10, 3, 30
UPLOAD_SHOWN = 60_000


@dataclass(frozen=True)
class Library:
    host: Host
    mission: int

    def search(self, query: str) -> list[Json]:
        found = self._everywhere(query, lambda index: index.search(query, OWN_HITS, remarks=False))
        return [{"mission": number} | asdict(hit) for number, hit in found]

    def similar(self, claim: str, but: str) -> list[Json]:
        """Earlier hypotheses like this one, each with how it ended."""
        found = self._everywhere(claim, lambda index: index.similar(claim, OWN_HITS + 1))
        return [
            {"mission": number} | asdict(hit) | {"ended": _ended(self._kb(number), hit.id)}
            for number, hit in found
            if (number, hit.id) != (self.mission, but)
        ]

    def read(self, name: str, mission: int | None) -> Json:
        if mission not in (None, self.mission):
            if self._has_hidden_files():
                raise Refused("This mission has hidden files, which another's notes could show.")
            if mission not in self.host.missions():
                raise Refused(f"There is no mission {mission}.")
        kb = self._kb(mission or self.mission)
        sources = library_of(kb).sources
        if name == "sources":
            return {"sources": {called: describe_source(called, each) for called, each in sources.items()}}
        if name in sources and sources[name].kind == "upload":
            text = kb.data(sources[name].address).decode(errors="replace")
            return {"name": name, "text": text[:UPLOAD_SHOWN], "cut": len(text) > UPLOAD_SHOWN}
        if is_remark(note := kb.note(name, Note)):
            raise Refused(f"{note.id} is a remark among the team, and not for the agent.")
        return queries.artifact(kb, name)

    def _everywhere(self, query: str, question: Callable[[SearchIndex], list[Hit]]) -> list[tuple[int, Hit]]:
        """Scores from different indexes do not compare, so the others' hits go by the words they share."""
        own = [(self.mission, hit) for hit in ask_index(self.host.store(self.mission), question)]
        others: list[tuple[int, Hit]] = []
        for number in self._others():
            with suppress(LiminaError):
                others += [(number, hit) for hit in ask_index(self.host.store(number), question)]
        wanted = set(terms(query))
        others.sort(
            key=lambda found: -len(wanted.intersection(terms(f"{found[1].title} {found[1].excerpt}")))
        )
        return own + others[:OTHERS_HITS]

    def _others(self) -> list[int]:
        # They are a bonus: not reaching them must not fail a call that has already written.
        with suppress(LiminaError):
            if not self._has_hidden_files():
                return sorted(set(self.host.missions()) - {self.mission}, reverse=True)[:OTHER_MISSIONS]
        return []

    def _has_hidden_files(self) -> bool:
        return bool(self._kb(self.mission).mission.settings.hidden)

    def _kb(self, mission: int) -> Kb:
        return self.host.store(mission).read()


def _ended(kb: Kb, name: str) -> str:
    if (test := last_test(kb, kb.note(name, Hypothesis))) is None:
        return "Never tested."
    findings = (kb.note(link, Finding) for link in test.links if link.startswith(Finding.prefix))
    parts = [
        f"{test.label} {test.verdict or test.status}: {shorten(test.reason or test.text('Results'), 160)}"
    ]
    return " ".join(parts + [f"{note.id}: {shorten(note.title, 120)}" for note in findings])
