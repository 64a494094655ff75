"""Whatever an agent, a program or a person writes stays text."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from limina.core.views.announcements import announcement, is_announced
from limina.core.views.branch import branch_files
from limina.core.views.inert import block, code, defused, inline, output, verbatim
from limina.core.views.markdown import BODY_LIMIT, fit, folded, paragraphs, table
from limina.core.views.pull_request import check_run, pull_request
from limina.core.views.report import report_file
from limina.core.views.status import job_summary, status_comment
from tests.views import scenes
from tests.views.rendering import HOSTILE, QUOTABLE_TAGS, Rendered, text_of
from tests.views.scenes import WEB

PIECES = [
    *HOSTILE.split(),
    *"`*_\\|<>[]!#-+=:~&\n\t ",
    "**",
    "```",
    "\n```\n",
    "\n- ",
    "\n1. ",
    "\n    ",
    "a",
    "\r",
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def bodies(text):
    """Every body but the report file, for a failed, a waiting and a complete mission."""
    for scene in scenes.saying(text):
        kb = scene.kb
        yield from (status_comment(kb, WEB), job_summary(kb, WEB), branch_files(kb)["README.md"].decode())
    yield from (announcement(kb, WEB, event) for event in kb.events() if is_announced(event))
    yield from (pull_request(kb, WEB, wins)[1] for wins in ([], ["E002"], ["E002", "E004", "E006"]))
    yield check_run(kb, WEB, "E002")[1]


def test_hostile_text_does_nothing_in_any_view_and_leaves_its_layout_as_it_is():
    for hostile, plain in zip(bodies(HOSTILE), bodies("Plain."), strict=True):
        Rendered(hostile).assert_inert()
        assert Rendered(hostile).outline == Rendered(plain).outline


def test_hostile_text_does_nothing_in_the_report_file_or_in_a_title():
    *_, scene = scenes.saying(HOSTILE)
    Rendered(report_file(scene.kb)).assert_inert()
    title = pull_request(scene.kb, WEB, ["E002"])[0]
    assert "mallory" in title and "@mallory" not in title and "#77" not in title and len(title) <= 256


@settings(max_examples=200, derandomize=True, deadline=None)
@given(texts)
@example("\ufeff#")
def test_any_text_stays_in_its_cell_and_in_its_quotation(text):
    def page(text):
        cells = table(("a", "b"), [(inline(text), inline(text))])
        return Rendered(
            paragraphs(cells, inline(text), block(text), output(text), f"- {code(text)}", "## End")
        )

    page(text).assert_inert()
    assert page(text).outline == page("plain").outline
    assert set(Rendered(inline(text)).tags) <= {"p", "code"}
    assert set(Rendered(block(text)).tags) <= QUOTABLE_TAGS


@pytest.mark.parametrize(
    "text",
    ["a_b * c_d", "x < y && [z]", r"C:\new | old", "1. first", "- 3", "# one", "$5 and $6", "a@b.c #1"],
)
def test_text_reads_as_it_was_written(text):
    assert text_of(inline(text)).strip().replace("\u2060", "") == text


def test_code_bullets_and_bold_survive():
    shown = Rendered(block("## Use `a_b`\n- **one** thing\n- two\n```python\nif a < b:\n    pass\n```"))
    assert shown.text.split() == ["Use", "a_b", "one", "thing", "two", "if", "a", "<", "b:", "pass"]
    assert [shown.tags.count(tag) for tag in ("strong", "li", "pre")] == [2, 2, 1]


def test_what_people_copy_or_approve_is_exact():
    assert code('network: ["www.example.org"]') == '`network: ["www.example.org"]`'
    patch = "+@cache  # see #12\n+```\n+https://example.org"
    assert text_of(verbatim(patch, "diff")).strip() == patch
    assert "<!-- limina" not in verbatim("<!-- limina:status 0@0 -->", "diff")


@pytest.mark.parametrize(
    "text", ["::error::x", "  ::stop-commands::x", "##[error]x", "[ci skip]", "Fixes #1"]
)
def test_plain_text_commands_nothing(text):
    assert text not in defused(text) and defused(text).replace("\u2060", "") == text


@pytest.mark.parametrize("wrap", [block, output, lambda text: folded("More", block(text))])
@pytest.mark.parametrize("line", ["é `<img src=x>` @mallory\n", "```\n<img src=x>\n", "é`<img src=x>`"])
def test_a_long_body_is_cut_with_a_working_link_to_the_rest(wrap, line):
    body = fit(paragraphs("## Start", wrap(line * 6000)), f"{WEB}/rest")
    assert len(body.encode()) < BODY_LIMIT
    shown = Rendered(body)
    shown.assert_inert()
    assert shown.links == [f"{WEB}/rest"] and shown.outline[-1] == ("p", "a")


def test_no_body_is_too_long_for_github():
    sizes = [len(body.encode()) for body in bodies("é@" * 32_000)]
    assert BODY_LIMIT / 2 < max(sizes) < BODY_LIMIT
