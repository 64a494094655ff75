"""The notes that the agent writes. None of them can hold a measurement or a verdict of its own."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from limina.core.lifecycle import require_running
from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.errors import Refused
from limina.kb.figures import render_figures, stated
from limina.kb.links import relative
from limina.kb.measurement import Verdict
from limina.kb.notes import Experiment, Finding, Hypothesis, Lesson, Literature, Note, SourceType
from limina.kb.text import checked_text, checked_title, escape, quote, shorten

_ADDRESS = re.compile(r"https?://[^\s<>\"]*[^\s<>\".,;:!?)\]]")


@dataclass(frozen=True)
class Hypothesize:
    title: str
    statement: str
    refuted_if: str

    def apply(self, kb: Transaction) -> Result:
        require_running(kb.state)
        sections = {
            "Statement": quote(checked_text(self.statement, "`statement`")),
            "Test Plan": quote(f"Reject if: {checked_text(self.refuted_if, '`refuted_if`')}"),
        }
        title = checked_title(self.title)
        note = kb.add(Hypothesis(title=title, status="PROPOSED", created=kb.now.date(), sections=sections))
        kb.emit("hypothesis", f"{note.id} {title}", note.id)
        return {"id": note.id}


@dataclass(frozen=True)
class RecordTuning:
    """Every run of a search, so that a reviewer sees how many values were tried before the duel."""

    hypothesis: str
    best: Mapping[str, Any]
    runs: Sequence[Mapping[str, Any]]

    def apply(self, kb: Transaction) -> Result:
        note = kb.note(self.hypothesis, Hypothesis)
        folder = layout.data_folder(note.id)
        path = f"{folder}/tuning-{len(kb.files.names(folder)) + 1}.jsonl"
        kb.write(path, "".join(json.dumps(run) + "\n" for run in self.runs))
        best = json.dumps(self.best)
        note.append(
            "Tuning", f"- [{len(self.runs)} runs]({relative(note.path, path)}) suggest {escape(best)}", "\n"
        )
        kb.save(note)
        kb.emit("tuned", f"For {note.id}, {len(self.runs)} runs suggest {shorten(best, 300)}", note.id)
        return {}


@dataclass(frozen=True)
class Observe:
    experiment: str
    text: str

    def apply(self, kb: Transaction) -> Result:
        require_running(kb.state)
        note, text = kb.note(self.experiment, Experiment), checked_text(self.text, "`text`")
        note.append("Observations", f"{kb.now:%Y-%m-%d %H:%M} UTC:\n\n{quote(text)}")
        kb.save(note)
        kb.emit("observation", f"On {note.id}: {shorten(text, 200)}", note.id)
        return {"id": note.id}


@dataclass(frozen=True)
class Conclude:
    """`supported` settles the hypothesis of an investigation. In a duel the referee has done that."""

    experiment: str
    title: str
    text: str
    supported: bool | None = None

    def apply(self, kb: Transaction) -> Result:
        require_running(kb.state)
        experiment = kb.note(self.experiment, Experiment)
        if not experiment.finished:
            raise Refused(f"A finding needs a finished experiment. Call `wait` for {experiment.id} first.")
        if earlier := [name for name in experiment.links if name.startswith(Finding.prefix)]:
            raise Refused(
                f"{experiment.id} is concluded already, in {earlier[0]}. Use `observe` to add to it."
            )
        if self.supported is not None and experiment.kind == "probe":
            self._settle(kb, experiment)
        finding = Finding(
            title=checked_title(self.title),
            created=kb.now.date(),
            hypothesis=experiment.hypothesis,
            experiment=experiment.id,
            impact="HIGH" if experiment.verdict == Verdict.WIN else "MEDIUM" if self.supported else "LOW",
            sections={"Finding": quote(checked_text(self.text, "`text`"))},
            **stated(experiment),
        )
        if experiment.verdict:
            finding.sections["Evidence"] = render_figures(experiment)
        kb.add(finding)
        for win in (win for win in kb.state.wins if win.experiment == experiment.id):
            win.finding = finding.id
        kb.emit("finding", f"{finding.id} {finding.title}", finding.id)
        return {"id": finding.id} | stated(finding)

    def _settle(self, kb: Transaction, experiment: Experiment) -> None:
        hypothesis = kb.note(experiment.hypothesis, Hypothesis)
        latest = [name for name in hypothesis.links if name.startswith(Experiment.prefix)][-1]
        if latest != experiment.id:
            raise Refused(
                f"That decision is stale: {latest} has tested {hypothesis.id} since. Decide from {latest}."
            )
        if experiment.verdict != Verdict.RECORDED:
            raise Refused(f"{experiment.id} is {experiment.verdict}, so it cannot settle {hypothesis.id}.")
        hypothesis.status = "CONFIRMED" if self.supported else "REJECTED"
        kb.save(hypothesis)


@dataclass(frozen=True)
class WriteNote:
    """The addresses in a literature note's text count among its `sources`."""

    kind: Literal["literature", "lesson", "strategy"]
    title: str
    text: str
    sources: tuple[str, ...] = ()
    source_type: SourceType = "OTHER"

    def apply(self, kb: Transaction) -> Result:
        require_running(kb.state)
        title, today = checked_title(self.title), kb.now.date()
        sections = {"Summary": quote(checked_text(self.text, "`text`"))}
        note: Note
        if self.kind == "literature":
            sources = dict.fromkeys(
                [*filter(None, map(str.strip, self.sources)), *_ADDRESS.findall(self.text)]
            )
            listed = "\n".join(f"- {' '.join(source.split())}" for source in sources) or "None was given."
            note = Literature(
                title=title,
                source_type=self.source_type,
                relevance="MEDIUM",
                date_reviewed=today,
                sections={"Source": quote(checked_text(listed, "list of `sources`"))} | sections,
            )
        else:
            note = Lesson(title=title, kind=self.kind, created=today, sections=sections)
        kb.add(note)
        kb.emit(self.kind, f"{note.id} {title}", note.id)
        return {"id": note.id}
