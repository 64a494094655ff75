"""`limina preflight` and `limina verify`: the referee, with no mission running."""

import sys
from pathlib import Path

import click

from limina.cli.context import current_project, local_project, mission_number, unsandboxed_option
from limina.cli.output import complain, emit, table
from limina.kb.document import render_frontmatter
from limina.kb.errors import Refused
from limina.kb.measurement import Decision, Plan, Preflight
from limina.kb.mission import Mission, read_mission
from limina.kb.text import number as shown


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@unsandboxed_option
def preflight(file: Path, unsandboxed: bool) -> None:
    """Try a mission's commands on HEAD, and measure their noise. No model is used."""
    from limina.action import standalone
    from limina.cli.progress import working

    mission, project = read_mission(file), local_project()
    with working(unsandboxed, stderr=True) as options:
        found = standalone.preflight(project, mission, options)
    if warning := project.uncommitted_warning():
        found = found.model_copy(update={"warnings": [warning, *found.warnings]})
    emit(found.model_dump(mode="json"), _describe(found))
    if not found.ok:
        complain("\n".join(f"Problem: {problem}" for problem in found.problems))
        sys.exit(1)


def _describe(found: Preflight) -> str:
    figures = {
        "Noise between runs": found.noise,
        "Smallest gain that can be shown": found.smallest_gain,
        "Seconds for one run": found.seconds_per_run,
        "Experiments that fit the budget": found.experiments_in_budget,
    }
    blocks = [
        table((name, shown(value), found.lines.get(name)) for name, value in found.metrics.items()),
        table((name, shown(value)) for name, value in figures.items() if value is not None),
        *(f"Warning: {warning}" for warning in found.warnings),
        "The mission can start." * found.ok,
    ]
    return "\n\n".join(filter(None, blocks))


@click.command()
@mission_number
@click.argument("name", metavar="ID")
@click.option("--yes", is_flag=True, help="Run the commands without asking.")
@unsandboxed_option
def verify(number: int, name: str, yes: bool, unsandboxed: bool) -> None:
    """Measure a finding or an experiment again, here. Exits 1 if it does not hold."""
    from limina.action import standalone
    from limina.cli.progress import working

    project = local_project()
    kb = current_project().store(number).read()
    experiment = standalone.experiment_to_verify(kb, name)
    where = "with NO sandbox" if unsandboxed else "in the sandbox"
    complain(f"{experiment.id} {experiment.title}\nThis will run, {where}:\n")
    complain(f"{_commands(kb.measurement(experiment.id).plan, kb.mission)}\n")
    settings = kb.mission.settings
    if not yes and sys.stdin.isatty():
        click.confirm("Go on?", default=True, abort=True, err=True)
    elif not yes and (settings.secrets or settings.network):
        raise Refused(
            "These commands would get your secrets or more of your network. Pass `--yes` to allow that."
        )
    with working(unsandboxed, stderr=True) as options:
        found = standalone.verify(project, kb, experiment, options)
    decisions = {"recorded": found.recorded, "measured": found.measured}
    value = {"id": experiment.id, "holds": found.holds} | {
        k: d.model_dump(mode="json") for k, d in decisions.items()
    }
    rows = [
        ("", "Champion", "Candidate", "Gain", "Interval"),
        *((k.title(), *_figures(d)) for k, d in decisions.items()),
    ]
    reasons = [f"{key.title()}: {decision.reason}" for key, decision in decisions.items()]
    verdict = f"{name.upper()} {'holds' if found.holds else 'does NOT hold'}."
    emit(
        value,
        "\n\n".join([table(rows)] * (found.measured.candidate is not None) + ["\n".join(reasons), verdict]),
    )
    sys.exit(0 if found.holds else 1)


def _commands(plan: Plan, mission: Mission) -> str:
    commands = plan.evaluator.model_dump(mode="json", exclude_defaults=True)
    if plan.probe:
        commands = {"setup": plan.evaluator.setup, "command": plan.probe.command, "at": list(plan.probe.at)}
    grants = {
        "secrets": mission.settings.secrets,
        "network": mission.settings.network,
        "sources": mission.hosts,
    }
    return render_frontmatter({f"  {key}": value for key, value in (commands | grants).items() if value})


def _figures(decision: Decision) -> list[str]:
    values = [
        "" if value is None else shown(value)
        for value in (decision.champion, decision.candidate, decision.gain)
    ]
    return [*values, " to ".join(map(shown, decision.interval or ()))]
