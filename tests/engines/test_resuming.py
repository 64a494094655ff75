import os
from dataclasses import replace

import pytest

from limina.action.engines.protocol import EngineFailure, Transcript, TranscriptRejected
from limina.action.engines.state_folder import MAX_TRANSCRIPT_BYTES, StateFolder
from limina.action.sandbox.unconfined import Unconfined
from tests.engines.bench import INSTRUCTIONS
from tests.scripted_model import Call, Say


def test_a_conversation_moves_to_a_fresh_home_twice(bench):
    with bench.open() as engine:
        assert engine.transcript() is None
        bench.turn(engine, [Call("hypothesize", title="Stem words"), Say("First answer.")], "First prompt.")
        transcript = engine.transcript()
    # Without bubblewrap, the engine sees the checkout at another path.
    with (
        Unconfined(bench.folder / "unconfined") as unconfined,
        bench.open(sandbox=unconfined, room=bench.new_room(), resume=transcript) as engine,
    ):
        bench.turn(engine, [Say("Second answer.")])
        transcript = engine.transcript()
    with bench.open(room=bench.new_room(), resume=transcript) as engine:
        bench.turn(engine, [Say("Third answer.")])

    [request] = bench.model.requests
    assert all(text in request.text for text in ("First prompt.", "First answer.", "Second answer."))
    assert request.text.count(INSTRUCTIONS) == 1
    assert request.result_json == {"id": "H001", "title": "Stem words"}
    assert bench.proxy.token.encode() not in transcript.content


def test_a_transcript_that_cannot_be_resumed_is_told_apart_from_other_failures(bench):
    with bench.open() as engine:
        bench.turn(engine, [Say("Hello.")])
        transcript = engine.transcript()

    for damage in ({"content": b"not a transcript\n"}, {"path": "../outside.jsonl"}, {"id": "--help"}):
        with pytest.raises(TranscriptRejected), bench.open(resume=replace(transcript, **damage)):
            pass

    stranger = replace(bench.tools, token="wrong")
    with (
        pytest.raises(EngineFailure, match=r"did not start.*limina") as caught,
        bench.open(resume=transcript, tools=stranger),
    ):
        pass
    assert not isinstance(caught.value, TranscriptRejected)


@pytest.fixture
def folder(tmp_path):
    folder = StateFolder(tmp_path / "state", tmp_path / "state")
    (folder.outside / "sessions").mkdir(parents=True)
    (folder.outside / "sessions/one.jsonl").write_text('{"said": 1}\n{"sa')
    return folder


def test_a_line_that_is_still_being_written_is_left_out(folder):
    assert folder.transcript("one", "sessions/one.jsonl") == Transcript(
        "one", "sessions/one.jsonl", b'{"said": 1}\n'
    )


@pytest.mark.parametrize("linked", ["", "sessions", "sessions/one.jsonl"])
def test_no_link_is_followed(folder, tmp_path, linked):
    path = folder.outside / linked
    path.symlink_to(path.rename(tmp_path / "elsewhere"))

    assert folder.transcript("one", "sessions/one.jsonl") is None


def test_a_pipe_or_an_oversized_file_is_no_transcript(folder):
    os.mkfifo(folder.outside / "sessions/pipe.jsonl")
    os.truncate(folder.outside / "sessions/one.jsonl", MAX_TRANSCRIPT_BYTES + 1)

    assert folder.transcript("pipe", "sessions/pipe.jsonl") is None
    assert folder.transcript("one", "sessions/one.jsonl") is None
