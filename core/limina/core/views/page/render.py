"""Filling the page's templates. Everything in them is escaped."""

from collections.abc import Iterable
from functools import cache
from itertools import islice

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from limina.core.views import facts, headline, inert, results
from limina.core.views.markdown import counted
from limina.core.views.page.plot import plot
from limina.kb.measurement import Verdict
from limina.kb.notes import ChallengeReview, Experiment, Finding, Hypothesis, Run
from limina.kb.reader import Kb, N
from limina.kb.text import clean, number

# Of a long list, the wins and this many of the newest are unfolded.
UNFOLDED = 12
MAX_PATCH_SHOWN = 200_000
_LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


def report_page(kb: Kb, latest: int | None = None) -> str:
    """With `latest`, it has only the wins and that many of the newest notes of each kind."""

    def some(kind: type[N], also: Iterable[str] = ()) -> list[N]:
        notes = {note.id: note for note in islice(kb.newest(kind), latest)}
        notes |= {name: note for name in set(also) - notes.keys() if isinstance(note := kb.find(name), kind)}
        return sorted(notes.values(), key=lambda note: (len(note.id), note.id))

    experiments = some(Experiment, (name for win in kb.state.wins for name in win.experiments))
    linked = [name for note in experiments for name in (*note.parents, *note.links)]
    hypotheses = some(Hypothesis, (name for name in linked if name.startswith(Hypothesis.prefix)))
    findings = some(Finding, (name for name in linked if name.startswith(Finding.prefix)))
    tests: dict[str, list[Experiment]] = {note.id: [] for note in hypotheses}
    for note in experiments:
        for hypothesis in note.parents:
            tests.setdefault(hypothesis, []).append(note)
    wins = [note for note in experiments if note.verdict == Verdict.WIN]
    unfolded = {note.id for note in (*wins, *experiments[-UNFOLDED:], *hypotheses[-UNFOLDED:])}
    return (
        _environment()
        .get_template("report.html")
        .render(
            kb=kb,
            state=kb.state,
            goal=kb.mission.settings.goal,
            experiments=experiments,
            hypotheses=hypotheses,
            tests=tests,
            findings={note.experiment: note for note in findings},
            reviews={note.target_id: note for note in kb.all(ChallengeReview)},
            unfolded=unfolded | {parent for note in wins for parent in note.parents},
            runs=some(Run),
            left_out=kb.state.counts.get(Experiment.prefix, 0) - len(experiments) if latest else 0,
            plot=plot(kb, experiments),
        )
    )


def _patch_lines(patch: bytes) -> list[tuple[str, str]]:
    lines = clean(patch[:MAX_PATCH_SHOWN].decode(errors="replace")).removesuffix("\n").split("\n")
    kinds, in_hunk = [], False
    for line in lines:
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        kinds.append(_LINE_KINDS.get(line[:1], "") if in_hunk else "header")
    cut = [("header", "The rest is cut. `limina export` writes the whole patch.")]
    return [*zip(kinds, lines, strict=True), *cut * (len(patch) > MAX_PATCH_SHOWN)]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # The same inert Markdown as on GitHub, through a parser that knows no HTML, links or images.
    rules = ["backticks", "blockquote", "emphasis", "escape", "fence", "list", "newline"]
    markdown = MarkdownIt("zero").enable(rules)
    environment.filters |= {
        "inline": lambda text: Markup(markdown.renderInline(inert.inline(text))),
        "block": lambda text: Markup(markdown.render(inert.block(text))),
        "number": number,
        "counted": counted,
        "patch_lines": _patch_lines,
    }
    environment.globals |= {"facts": facts, "headline": headline, "results": results}
    return environment
