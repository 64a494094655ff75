"""A mission from a few words, with a template's advice for its kind of question."""

from collections.abc import Mapping
from dataclasses import dataclass

from limina.kb.errors import BadInput
from limina.kb.explain import suggestion
from limina.kb.mission import Mission, parse_mission
from limina.kb.text import checked_text, checked_title, shorten


@dataclass(frozen=True)
class Template:
    summary: str
    sections: Mapping[str, str]


TEMPLATES = {
    "speed": Template(
        "Make something faster without changing what it does.",
        {
            "Success Criteria": (
                "The referee confirms a speed-up on a realistic workload, and the tests still pass."
            ),
            "Constraints": (
                "Profile first. Propose a workload drawn from `LIMINA_SEED`, with its output checked and "
                "the tests under `checks`. Keep the behaviour and the public API."
            ),
            "When to ask": "Before adding a dependency, or trading much memory for speed.",
        },
    ),
    "quality": Template(
        "Raise a score, such as accuracy or relevance, in a way that generalises.",
        {
            "Success Criteria": "The score rises, and the gain holds on data that was not used to find it.",
            "Constraints": (
                "Study the failures first. Propose an evaluator that scores `outputs` apart from the "
                "code, with a `holdout` and a guard on running time. Write no rule for a particular case."
            ),
            "When to ask": "When the labels or the metric look wrong.",
        },
    ),
    "regression": Template(
        "Find out why something got worse between two revisions.",
        {
            "Success Criteria": (
                "Recorded runs show the regression, the commit that brought it, and the mechanism."
            ),
            "Constraints": (
                "Reproduce it at both ends before explaining it, with enough repeats to beat the noise. "
                "Bisect with `experiment`, then show that undoing the suspect change removes it."
            ),
            "When to ask": "When it does not reproduce, or the revisions are unclear.",
        },
    ),
    "comparison": Template(
        "Compare approaches or libraries on equal terms, and recommend one.",
        {
            "Success Criteria": (
                "Each option is measured on the same inputs, and the report recommends one, saying when "
                "another would be better."
            ),
            "Constraints": (
                "State the criteria before measuring. Give each option the same effort, and record every "
                "comparison with `experiment`."
            ),
            "When to ask": "When the criteria conflict and the choice depends on their weights.",
        },
    ),
}


def compose_mission(
    base: Mission | None = None,
    *,
    name: str | None = None,
    objective: str | None = None,
    success: str | None = None,
    context: str | None = None,
    template: str | None = None,
) -> Mission:
    """What is given here replaces what `base` says, and both replace the template's text."""
    if template is not None and template not in TEMPLATES:
        raise BadInput(f"There is no template `{template}`. {suggestion(template, TEMPLATES)}")
    given = {"Objective": objective, "Success Criteria": success, "Context": context}
    sections = {**(TEMPLATES[template].sections if template else {}), **(base.sections if base else {})}
    sections |= {
        heading: checked_text(text, heading.lower()) for heading, text in given.items() if text is not None
    }
    if "Objective" not in sections:
        raise BadInput("A mission needs an objective, or a mission file.")
    title = checked_title(name or (base.title if base else shorten(sections["Objective"], 80)))
    ordered = {"Objective": sections.pop("Objective")} | sections
    text = "\n\n".join([f"# {title}", *(f"## {heading}\n\n{body}" for heading, body in ordered.items())])
    composed = parse_mission(text, "the mission")
    return composed.model_copy(update={"settings": base.settings}) if base else composed
