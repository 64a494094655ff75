"""Fails unless `pairs.json` is the right answer, so that skipping work never looks like speed."""

import json
import math
import sys
from pathlib import Path

import scene

points = scene.particles()
from_left = sorted(range(len(points)), key=points.__getitem__)
expected = []
for place, i in enumerate(from_left, 1):
    for j in from_left[place:]:
        if points[j][0] - points[i][0] > scene.REACH:
            break
        if math.dist(points[i], points[j]) <= scene.REACH:
            expected.append(sorted([i, j]))

found = json.loads(Path("pairs.json").read_text())
if found != sorted(expected):
    sys.exit(f"pairs.json is wrong: it must hold exactly the {len(expected)} touching pairs, in order.")
print(f"pairs: {len(found)}")
