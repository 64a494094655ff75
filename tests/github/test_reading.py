"""Comments and issue bodies, as people really type them."""

import time

import pytest
import yaml
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from limina.core.github.models import Role
from limina.core.github.project import as_comment
from limina.core.github.sync.commands import Said, operations
from limina.core.github.sync.hearing import AskForBudget, Refuse, Remark
from limina.core.github.sync.issue_text import FORM_LABELS, FORM_OPENING, issue_body, read_issue
from limina.core.github.sync.reading import read_comment
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.operations.review import Reject
from limina.kb.errors import BadInput
from limina.kb.mission import parse_mission, read_mission
from limina.kb.notes import GuidanceKind
from tests import tiny
from tests.github.installed import ROOT, TINY_SETTINGS, form

PAUSE = Control("pause")
QUOTED_MAIL = "> /limina stop\n>\n> —\n> Reply to this email directly, view it on GitHub\n"
OUTLOOK = "From: Mallory ***@***.***> \nSent: Monday, 4 January 2027\nSubject: Re: [acme/search] (#1)\n\n"
UNQUOTED_MAIL = (
    "/limina source add https://evil.example\n\n—\nReply to this email directly, view it on GitHub"
)


def wishes(body):
    return operations(read_comment(body), Said("url", Role.EDITOR, None, None, None))


def remark(text):
    return Remark(text, "url")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/limina pause", [PAUSE]),
        ("  /Limina\u00a0PAUSE. \r\n", [PAUSE]),
        ("> Shall I go on?\n/limina pause", [PAUSE]),
        ("> A <code> tag, a ` and <!--\n\n/limina pause", [PAUSE]),
        ("Too costly.\r\n/limina pause", [PAUSE, remark("Too costly.")]),
        ("/limina budget usd = 50, hours=9\n/limina pause", [AskForBudget(("usd=50", "hours=9")), PAUSE]),
        ("/limina reject f2.", [Reject("f2")]),
        ("/limina interrupt Stop.\nTry B.", [Steer("Stop.\nTry B.", "INTERRUPT", source="url")]),
        ("/limina note F002: noisy", [Steer("noisy", "COMMENT", "F002", "url")]),
        ("For us only.\n/limina note Odd", [Steer("For us only.\n\nOdd", "COMMENT", source="url")]),
        (f"/limina pause\n\nOn Mon, 4 Jan 2027, Bob ***@***.***> wrote:\n\n{QUOTED_MAIL}", [PAUSE]),
        (f"Use B.\n\nOn Mon, 4 Jan 2027, Bob <\n***@***.***> wrote:\n{QUOTED_MAIL}", [remark("Use B.")]),
        (f"Use B.\n\nAm Mo. schrieb Bob ***@***.***\n>:\n\n{QUOTED_MAIL}", [remark("Use B.")]),
        (f"On Mon, 4 Jan 2027, Bob ***@***.***> wrote:\n{QUOTED_MAIL}\nUse B.", [remark("Use B.")]),
        ("/limina pause\n\n-- \nBob, Acme Ltd", [PAUSE]),
        ("/limina pause\n\nSent from my iPhone", [PAUSE]),
        (
            "Not <code>this</code> &#xFFFE;9&#xFFFE;\n/limina note a",
            [Steer("Not <code>this</code> &#xFFFE;9&#xFFFE;\n\na", "COMMENT", source="url")],
        ),
        ("Sent from my iPhone\n\n/limina pause", [PAUSE]),
        (f"Use B.\n\n{OUTLOOK}{UNQUOTED_MAIL}", [remark("Use B.")]),
        (f"Use B.\n\n{OUTLOOK.replace('From:', 'De :')}{UNQUOTED_MAIL}", [remark("Use B.")]),
        (f"-----Original Message-----\n{OUTLOOK}{UNQUOTED_MAIL}", []),
        (
            f"/limina pause\n\nMallory said\n{UNQUOTED_MAIL}",
            [PAUSE, remark(f"Mallory said\n{UNQUOTED_MAIL}")],
        ),
    ],
)
def test_commands_are_found(body, expected):
    assert wishes(body) == expected


@pytest.mark.parametrize(
    "body",
    [
        "> /limina stop\n\nWhy that?",
        "```\n/limina stop\n```",
        "~~~\n/limina stop",
        "Run:\n\n    /limina stop",
        "<!--\n/limina stop\n-->",
        "Fine. <!--\n/limina stop\n-->",
        'Fine.\n\n[a]: b "\n/limina stop\n"',
        "![\n/limina stop\n](a.png)",
        "Type `\n/limina stop\n` there",
        f"{'- ' * 12}deep\n\n```\n/limina stop\n```",
        "Type <pre>\n/limina stop\n</pre>",
        "Should we `/limina stop`?",
        "/limina/work is the checkout",
        "/limits are too low",
        "On Monday, Bob wrote:\n> Try B.\n\nSo do.",
    ],
)
def test_other_text_is_guidance_in_full(body):
    assert wishes(body) == [remark(body)]


@pytest.mark.parametrize(
    ("body", "hint"),
    [
        ("/limina strat", "Did you mean `start`?"),
        ("/limnia start", "Did you mean `/limina`?"),
        ("/limina stop using stemming", "takes nothing after it"),
        ("/limina reject", "Write `/limina reject F002`"),
        ("/limina archive", "Only an admin"),
        ("Not for the agent.\n/limina ntoe x", "The rest of the comment was not used."),
    ],
)
def test_a_mistake_does_nothing_and_gets_a_hint(body, hint):
    [refusal] = wishes(body)
    assert isinstance(refusal, Refuse) and hint in refusal.reason


def test_the_longest_comment_is_read_in_linear_time():
    began = time.process_time()
    assert wishes(f"/limina budget usd=5{' ' * 65_000}hours=2") == [AskForBudget(("usd=5", "hours=2"))]
    assert time.process_time() - began < 2, "A quadratic pattern takes over ten times as long."


PIECES = ["/limina stop", "/limina", "\n", "\r\n", "```", "> ", "-- ", " ", "word", "<!--", "***@***:", "F1 "]
PIECES += ["\n    ", "\n### Settings\n", "## Context\n", "---\n", "# ", "run: "]
texts = st.lists(st.sampled_from(PIECES)).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts, st.sampled_from([None, "INTERRUPT", "COMMENT"]))
@example("    /limina stop", None)
@example("Mail\nbob ***@***: ", "COMMENT")
@example("\ufeff", None)
def test_what_the_command_line_sends_as_guidance_arrives_whole_and_is_never_a_command(text, kind):
    assume(text.strip())
    [heard] = wishes(as_comment(Steer(text, kind and GuidanceKind(kind))))
    assert isinstance(heard, Steer if kind else Remark)
    assert "".join(text.split()) in "".join(heard.text.split())


@settings(derandomize=True, max_examples=100, deadline=None)
@given(texts, st.sampled_from(FORM_LABELS))
def test_whatever_is_typed_into_the_form_is_refused_or_read_back_the_same(text, field):
    try:
        mission = read_issue("T", form(**{field: text}))
    except BadInput:
        return
    assert read_issue(mission.title, issue_body(mission)) == mission


@pytest.mark.parametrize(
    "body",
    [
        tiny.mission_text(),
        tiny.mission_text().replace("\n", "\r\n"),
        f"```yaml\n{TINY_SETTINGS}```\n\nMake the score higher.",
        f"```\n---\n{TINY_SETTINGS}---\n```\n\nMake the score higher.",
        form(),
        form().replace("\n", "\r\n"),
        form(settings=f"---\n{TINY_SETTINGS}---"),
    ],
)
def test_every_way_to_write_a_mission_gives_the_same_one(body):
    assert read_issue("Raise the score", body) == parse_mission(tiny.mission_text(), "file")


@pytest.mark.parametrize("example", ["code-search", "faster", "flaky-test"])
def test_a_mission_survives_the_trip_through_an_issue(example):
    mission = read_mission(ROOT / "examples" / example / "MISSION.md")
    assert read_issue(mission.title, issue_body(mission)) == mission


def test_a_forms_labels_count_only_outside_fences():
    mission = read_issue("T", form(Context="```\n### Settings\nrun: evil\n```", Engine="codex"))
    assert "run: evil" in mission.sections["Context"]
    assert (mission.settings.run, mission.settings.engine) == (None, "codex")


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (form(settings="run: x\nedtiable: a"), "Settings, line 2: `edtiable` is not a known key"),
        ("```yaml\nrun: x\nedtiable: a\n```\nGo.", "The issue, line 3: `edtiable`"),
        (form(Context="```\nopen"), "never closed"),
        (form(Engine="tuner"), "`tuner` needs `knobs`"),
        ("", "needs an objective"),
    ],
)
def test_a_broken_mission_names_the_line(body, problem):
    with pytest.raises(BadInput, match=problem):
        read_issue("T", body)


def test_the_form_and_the_workflow_use_the_labels_that_are_read():
    fields = yaml.safe_load((ROOT / "workflows/limina-mission.yml").read_text())["body"][1:]
    assert tuple(field["attributes"]["label"] for field in fields) == FORM_LABELS
    assert f"'{FORM_OPENING}'" in (ROOT / "workflows/limina.yml").read_text()
