import base64
import json
import random
import string
import sysconfig
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limina.core.redaction import MASK, Redactor


def noise(length, seed=0):
    return "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=length))


TOKEN = "hf_" + noise(60)
PASSWORD = 'p@ss "wörd"/with\\all?sorts>>~'


def wrapped(text, width, joint="\n"):
    return joint.join(textwrap.wrap(text, width))


def b64(text, before=0, encode=base64.b64encode):
    return encode(b"x" * before + text.encode() + b"\n").decode()


SPELLINGS = {
    "plain": str,
    "json": lambda value: json.dumps(value)[1:-1],
    "json, not ascii": lambda value: json.dumps(value, ensure_ascii=False)[1:-1],
    "json in json": lambda value: json.dumps(json.dumps(value)[1:-1])[1:-1],
    "url": lambda value: quote(value, safe=""),
    "url path": quote,
    "form": quote_plus,
    "hex": lambda value: value.encode().hex(),
    "HEX": lambda value: value.encode().hex().upper(),
    "od": lambda value: wrapped(value.encode().hex(" "), 48),
}


@pytest.mark.parametrize("secret", [TOKEN, PASSWORD, "hunter22"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_value_is_masked_however_it_is_spelled(secret, spelling):
    text = f"before {SPELLINGS[spelling](secret)} after"
    assert Redactor([secret]).text(text) == f"before {MASK} after"
    assert Redactor([secret]).finds(text) and Redactor([secret]).finds(text.encode())


@pytest.mark.parametrize("secret", [TOKEN, PASSWORD])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("before", [0, 1, 2])
@pytest.mark.parametrize("joint", ["", "\n", "\r\n", "\\n", "\n+    "])
def test_base64_is_masked_at_every_alignment_and_wrapping(secret, encode, before, joint):
    start, rest = Redactor([secret]).text(wrapped(b64(secret, before, encode), 10, joint)).split(MASK)
    assert len(start) <= 4 and len(rest.replace(joint, "")) <= 6


def test_a_token_wrapped_by_a_terminal_is_masked():
    assert Redactor([TOKEN]).text(f"key:\n{wrapped(TOKEN, 7)}\nend") == f"key:\n{MASK}\nend"


@pytest.mark.parametrize("piece", [TOKEN[:16], TOKEN[:-1], TOKEN[-16:], TOKEN[1:], b64(TOKEN)[:40]])
def test_what_truncation_left_of_a_token_is_masked(piece):
    assert Redactor([TOKEN]).text(f"…{piece}…") == f"…{MASK}…"


def test_the_secret_parts_of_a_longer_value_are_masked_alone():
    key = f"-----BEGIN PRIVATE KEY-----\n{noise(64, 1)}\n{noise(64, 2)}\n-----END PRIVATE KEY-----\n"
    redactor = Redactor([key, "postgres://admin:tr0ub4dor@db.example.org/main"])
    assert redactor.text(f"{noise(64, 2)} and tr0ub4dor") == f"{MASK} and {MASK}"
    assert not redactor.finds("-----BEGIN PRIVATE KEY----- postgres://admin:PASSWORD@db.example.org/main")


@pytest.mark.parametrize(
    "token",
    [
        "ghp_" + noise(36),
        "ghs_" + noise(36),
        f"ghs_12345_eyJ{noise(40)}.{noise(300, 1)}.{noise(86, 2)}",
        f"github_pat_{noise(22)}_{noise(59)}",
        "sk-" + noise(48),
        "sk-proj-" + noise(156),
        "sk-ant-api03-" + noise(95),
        "sk-ant-oat01-" + noise(95),
    ],
)
def test_well_known_tokens_are_masked_without_being_told(token):
    assert Redactor().text(f"use {token}.") == f"use {MASK}."


@pytest.mark.parametrize(
    "code",
    [
        "highs_solver.options.primal_feasibility_tolerance_for_presolve = 1e-7",
        "task-proj-build-the-documentation-and-publish-it-to-the-site",
        "export GH_TOKEN=ghp_" + "x" * 36,
        'key.startswith("sk-ant-api03-")',
        "disk-" + "0123456789abcdef" * 3,
        "POSTGRES_PASSWORD = environ['POSTGRES_PASSWORD']",
        "1 + 1 is 2",
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert Redactor(["postgres-password", "sk-ant-api03-" + noise(95), "1", "", " "]).text(code) == code


def test_the_standard_library_raises_no_alarm():
    redactor = Redactor([TOKEN, PASSWORD])
    modules = list(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    assert len(modules) > 100
    assert [path.name for path in modules if redactor.finds(path.read_bytes())] == []


def test_overlapping_values_leave_nothing_of_either():
    assert Redactor(["abcdef", "defghi"]).text("<abcdefghi>") == f"<{MASK}>"


def test_bytes_that_are_not_text_pass_through():
    assert Redactor([TOKEN]).data(b"\xff\0" + TOKEN.encode() + b"\xfe") == b"\xff\0[redacted]\xfe"


@pytest.mark.parametrize(
    ("secret", "value", "expected"),
    [
        ("12345678", {"pin": 12345678, "n": 1}, {"pin": MASK, "n": 1}),
        ("nightjar", ["a\nightjar"], [f"a{MASK}"]),
        ("ends-in\\", ["ends-in\\", 'ends-in"'], [MASK, MASK]),
        ('{"key": "abc"}', [{"key": "abc"}, 2], [{MASK: MASK}, 2]),
    ],
)
def test_json_and_json_lines_stay_valid(secret, value, expected):
    lines = Redactor([secret]).text(f"{json.dumps(value)}\n" * 2).splitlines()
    assert [json.loads(line) for line in lines] == [expected] * 2


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.text('ab"\\\n é,1') | st.integers(), min_size=2), st.integers(0, 30), st.integers(4, 12))
def test_json_stays_valid_whichever_part_of_it_is_secret(value, start, length):
    text = json.dumps(value)
    redacted = Redactor([text[start : start + length]]).text(text)
    assert len(json.loads(redacted)) == len(value)


@pytest.mark.parametrize("size", [1, 7, 500, 4096, 100_000])
def test_chunks_give_the_same_result_as_the_whole(size):
    secrets = [TOKEN, wrapped(b64(TOKEN), 76), "ghp_" + noise(36), PASSWORD]
    whole = "".join(f"{'.' * 97 * line} {secrets[line % 4]}\n" for line in range(24)).encode()
    redactor = Redactor([TOKEN, PASSWORD])
    stream = redactor.stream()
    early = b"".join(stream.feed(whole[at : at + size]) for at in range(0, len(whole), size))
    assert early + stream.finish() == redactor.data(whole)
    assert early.count(MASK.encode()) >= 20


def test_values_added_from_many_threads_are_all_kept():
    redactor = Redactor()

    def add_and_use(seed):
        redactor.add(noise(30, seed))
        return redactor.text(noise(30, seed))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(add_and_use, range(64))) == {MASK}
    assert all(redactor.finds(noise(30, seed)) for seed in range(64))
