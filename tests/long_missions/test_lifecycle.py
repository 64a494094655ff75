import re
from pathlib import Path

import pytest

from limina.core.lifecycle import TRANSITIONS
from limina.core.operations.control import Checkpoint, Control, Fail, WaitFor
from limina.kb.errors import Refused
from limina.kb.state import Status


def test_the_drawing_in_the_docs_is_the_transition_table():
    text = (Path(__file__).parents[2] / "docs/runs.md").read_text()
    arrows = re.findall(r"^ +([A-Z]+) --> ([A-Z]+): (.+)$", text, re.MULTILINE)
    drawn = {(source, how, target) for source, target, label in arrows for how in label.split(", ")}

    assert drawn == {(s, how, target) for how, (sources, target) in TRANSITIONS.items() for s in sources}
    assert {status for source, _, target in drawn for status in (source, target)} == set(Status)


@pytest.mark.parametrize("rest", [Control("pause"), Control("stop"), WaitFor("answer", "Why?"), Fail("Oh.")])
def test_resume_continues_a_mission_at_rest(machine, rest):
    machine.start().do(rest)

    assert machine.do(Control("resume"))["status"] == "RUNNING" and machine.kb.active.blocker is None


def test_archiving_deletes_nothing_and_is_final(machine):
    machine.start()
    with pytest.raises(Refused, match="A person can `pause` or `stop` it"):
        machine.do(Control("archive"))
    machine.do(Checkpoint(then="finish", text="Nothing worked."))

    machine.do(Control("archive"))

    assert "Nothing worked." in machine.kb.text("reports/REPORT.md")
    with pytest.raises(Refused, match="ARCHIVED"):
        machine.do(Control("resume"))
