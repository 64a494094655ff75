"""The queries of one run. run.py and score.py each work them out, so the search cannot choose its own."""

import json
import os
import random
from pathlib import Path

HERE = Path(__file__).parent
SAMPLE = 250
RESULTS = 10


def load(path):
    return json.loads((HERE / path).read_text(encoding="utf-8"))


def chosen(kind):
    if kind == "questions":
        return (HERE / "questions.txt").read_text(encoding="utf-8").splitlines()
    return random.Random(os.environ.get("LIMINA_SEED", "0")).sample(load(".data/docstrings.json"), SAMPLE)
