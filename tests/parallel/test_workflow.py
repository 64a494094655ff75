"""Which keys the real workflow hands to a measuring job, as `act` evaluates it."""

import re

import pytest

from limina.action.job.listed import listed_secrets
from limina.action.job.recruiter import withheld
from limina.core.github.location import WORKFLOW, WORKFLOW_PATH
from limina.core.resources import add_to_workflow
from tests.fake_github.act import Act
from tests.github.installed import ACTION
from tests.referee.records import settings

KEYS = {"OPENAI_API_KEY", "CODEX_API_KEY", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"}
SHOWS_ITS_ENVIRONMENT = """\
name: Show
description: Names the variables that have a value.
runs: {using: composite, steps: [{shell: bash, run: "env | sed -n 's/=..*/ is set/p'"}]}
"""


@pytest.mark.needs("act")
@pytest.mark.parametrize(
    ("withhold", "expected"),
    [
        ([], {*KEYS, "LIMINA_STATE_KEY"}),
        (withheld(settings()), set()),
        (withheld(settings(secrets=["OPENAI_API_KEY"])), {"OPENAI_API_KEY", "CODEX_API_KEY"}),
    ],
)
def test_a_measuring_job_gets_a_providers_key_only_for_its_evaluator(repo, tmp_path, withhold, expected):
    workflow = repo.read(WORKFLOW_PATH)
    for name in ("CODEX_API_KEY", "HF_TOKEN"):
        workflow = add_to_workflow(workflow, name, "secret")
    repo.commit({WORKFLOW_PATH: workflow})
    repo.secrets |= dict.fromkeys([*KEYS, "LIMINA_STATE_KEY", "HF_TOKEN"], "hush-hush")
    (action := tmp_path / "action").mkdir()
    (action / "action.yml").write_text(SHOWS_ITS_ENVIRONMENT)
    repo.take_events()

    repo.workflows.dispatch(WORKFLOW, {"issue": "1", "job": "A job", "withhold": " ".join(withhold)})
    with Act(repo, tmp_path / "runs", actions={ACTION: action}) as act:
        [job] = act.drain()

    assert set(re.findall(r"(\w+) is set", job.log)) & repo.secrets.keys() == {*expected, "HF_TOKEN"}, job.log
    assert set(listed_secrets(workflow)) == {*KEYS, "HF_TOKEN"}
