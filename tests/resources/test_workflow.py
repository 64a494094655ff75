import pytest
import yaml

from limina.core.resources import add_to_workflow, remove_from_workflow, variables_from
from limina.kb.errors import BadInput

WORKFLOW = """\
jobs:
  run:
    steps:
      - env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

          # limina:resources
          # limina:end
          "LATER": ${{ secrets.LATER }}
        uses: ./
  measure:
    steps:
    - uses: ./
      env:
        # limina:resources
        HF_TOKEN_2: ${{ secrets.HF_TOKEN_2 }}
        # limina:end"""


def environments(text):
    return [job["steps"][0]["env"] for job in yaml.safe_load(text)["jobs"].values()]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_line_is_added_to_every_block_once_and_removed_again(newline):
    original = WORKFLOW.replace("\n", newline)
    added = add_to_workflow(add_to_workflow(original, "hf_token", "secret"), "SIZE", "variable")
    for env in environments(added):
        assert (env["HF_TOKEN"], env["LIMINA_VAR_SIZE"]) == ("${{ secrets.HF_TOKEN }}", "${{ vars.SIZE }}")
    assert added.count(newline) == added.count("\n") == WORKFLOW.count("\n") + 4
    assert add_to_workflow(added, "HF_TOKEN", "secret") == added
    assert remove_from_workflow(remove_from_workflow(added, "HF_TOKEN"), "size") == original
    assert remove_from_workflow(original, "HF_TOKEN") == original


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "LATER"])
def test_a_key_that_a_step_has_outside_the_markers_is_neither_doubled_nor_removed(name):
    added = add_to_workflow(WORKFLOW, name, "secret")
    assert added.count(f"secrets.{name}") == 2 and all(name in env for env in environments(added))
    assert remove_from_workflow(added, name) == WORKFLOW


@pytest.mark.parametrize(
    "text",
    ["jobs: {}", WORKFLOW.replace("# limina:end", "", 1), "# limina:end\n# limina:resources\n"],
)
def test_missing_markers_are_named(text):
    with pytest.raises(BadInput, match="# limina:resources"):
        add_to_workflow(text, "A", "secret")


def test_a_name_cannot_write_yaml():
    with pytest.raises(BadInput):
        add_to_workflow(WORKFLOW, "A: b\nrun", "secret")


def test_the_action_reads_back_only_variables_that_are_set():
    environ = {"LIMINA_VAR_SIZE": "3", "LIMINA_VAR_GONE": "", "SIZE": "a secret", "HF_TOKEN": "another"}
    assert variables_from(environ) == {"SIZE": "3"}
