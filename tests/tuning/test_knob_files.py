import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limina.action.tuning.knob_files import read_values, write_values
from limina.kb.errors import BadInput

# Each `«key|value|old|new»` is a knob: its value, its spelling, and its spelling once NEW is written.
NEW = {"rate": 1e-05, "size": 64, "fast": True, "mode": "a, b"}
FILES = {
    "config.toml": """# Größe
rate = «rate|0.5|0.50|1e-05»  # why
[model]
fast   = «model.fast|False|false|true»
inline = {size = «model.inline.size|1000|1_000|64», other = 2}
[other]
rate = 3
[model.text]
mode = «model.text.mode|'x'|"x"|"a, b"»
[[layers]]
size = «layers.0.size|8|8|64»
""",
    "config.json": """{
\t"note": "é \\"rate\\": 1 {", "rate":«rate|0.001|1e-3|1e-05»,
\t"model": {"layers": [{}, {"size": «model.layers.1.size|8|8|64»}], "fast": «model.fast|False|false|true»},
\t"text.mode": «text.mode|'x'|"x"|"a, b"»
}""",
    "config.yml": """# Größe 😀
rate: &rate «rate|0.001|1e-3|1.0e-05»   # why
copy: *rate
model:
  fast: «model.fast|False|no|true»
  layers:
    - {size: «model.layers.0.size|8|8|64», mode: «model.layers.0.mode|'x'|x|'a, b'»}
  mode: «model.mode|'7'|"7"|"a, b"»
""",
    "train.py": """import os
é = "é"; rate = «rate|-0.5|-0.5|1e-05»  # why
OPTIONS = {"fast": «OPTIONS.fast|False|False|True», **os.environ}
MODEL = Model(
    mode=«MODEL.mode|'x'|"x"|"a, b"»,
)
class Config:
    size: int = «Config.size|1000|1_000|64»
def train():
    rate = 3
""",
    ".env.local": """# rate=3
export rate=«rate|0.5|0.5|1e-05» # why
size=«size|8|"8"|"64"»
fast=«fast|False|FALSE|TRUE»
mode=«mode|'x#y'|x#y|'a, b'»
""",
    "setup.cfg": """; size = 3
[model]
size = «model.size|8|8|64»  ; why
fast:\xa0«model.fast|False|off|on»
[text]
mode = «text.mode|'x y'|x y|a, b»\x20
""",
}


def render(template):
    parts = template.replace("»", "«").split("«")
    knobs = [part.split("|") for part in parts[1::2]]
    before, after = parts.copy(), parts.copy()
    before[1::2], after[1::2] = [knob[2] for knob in knobs], [knob[3] for knob in knobs]
    return "".join(before), "".join(after), {key: ast.literal_eval(value) for key, value, *_ in knobs}


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_only_the_values_change(name, windows):
    before, after, old = render("\ufeff" + FILES[name].replace("\n", "\r\n") if windows else FILES[name])
    new = {key: NEW[key.rpartition(".")[2]] for key in old}

    assert repr(read_values(name, before, old)) == repr(old)
    assert write_values(name, before, old) == before
    assert write_values(name, before, new) == after
    assert repr(read_values(name, after, new)) == repr(new)


@pytest.mark.parametrize(
    ("name", "text", "key", "message"),
    [
        ("a.toml", "weight = 1", "wieght", "`a.toml` has no value `wieght`. Did you mean `weight`?"),
        ("a.toml", "[bm25]\nk1 = 1", "k1", "Did you mean `bm25.k1`?"),
        ("a.json", '{"k": {"a": 1}}', "k", "Did you mean `k.a`?"),
        ("a.yaml", "", "k", "Add it, with the value to start from"),
        ("a.xml", "<k>1</k>", "k", "Knobs cannot be set in `a.xml`. Keep them in one of: .toml, .json"),
        ("a.py", "K = 1\nK = 2", "K", "sets `K` more than once"),
        ("a.json", '{"k": 1, "k": 2}', "k", "sets `k` more than once"),
        ("a.py", "K = 2 * other", "K", "must be written out as one number, string or boolean"),
        ("a.yaml", "a: &a 1\nk: *a", "k", "must be written out"),
        ("a.yaml", "k:", "k", "must be written out"),
        ("a.toml", "k = ", "k", "`a.toml` cannot be read: .* line 1"),
        ("a.json", '{"k": 1,\n', "k", "`a.json` cannot be read: .* line 2"),
        ("a.yaml", "k: [", "k", "`a.yaml` cannot be read"),
        ("a.py", "\nK = = 1", "K", "`a.py` cannot be read: .* line 2"),
        pytest.param("a.json", "[" * 100_000, "k", "nested too deeply", id="deep"),
        pytest.param("a.ini", "k = 1\n" * 200_000, "k", "over 1,000,000 characters", id="large"),
    ],
)
def test_a_knob_that_cannot_be_set_says_why(name, text, key, message):
    with pytest.raises(BadInput, match=message):
        read_values(name, text, [key])
    with pytest.raises(BadInput, match=message):
        write_values(name, text, {key: 1})


def test_one_is_not_taken_for_true():
    assert write_values("a.json", '{"k": 1}', {"k": True}) == '{"k": true}'


def test_a_value_stays_a_value():
    assert write_values(".env", 'K="a"', {"K": "$(id)"}) == "K='$(id)'"
    with pytest.raises(BadInput, match="must be one line"):
        write_values("a.ini", "k = a", {"k": "b\nother = 1"})
    with pytest.raises(BadInput, match="cannot hold 'b #c' as `k`: it would be read as 'b'"):
        write_values("a.ini", "k = a", {"k": "b #c"})
    assert write_values(".env", "K=a", {"K": "it's"}) == 'K="it\'s"'
    assert write_values("a.ini", "k = ; unset", {"k": 7}) == "k =7 ; unset"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from(sorted(FILES)),
    st.tuples(st.integers(0, 200), st.text("#;:=&'\" \n[],", max_size=3)),
    st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text("a #;:'\"\\$,é", max_size=4),
    st.randoms(use_true_random=False),
)
def test_after_any_slip_one_knob_changes_or_there_is_a_message(name, slip, value, rng):
    text, _, knobs = render(FILES[name])
    text, key = text[: slip[0]] + slip[1] + text[slip[0] :], rng.choice(sorted(knobs))
    try:
        before, written = read_values(name, text, knobs), write_values(name, text, {key: value})
    except BadInput:
        return
    assert read_values(name, written, knobs) == before | {key: value}
