"""The particles of one run. Both arms of a pair get the same ones, and no two pairs do."""

import os
import random

PARTICLES = 4000
WIDTH = 100
REACH = 1.0


def particles():
    rng = random.Random(os.environ.get("LIMINA_SEED", "0"))
    return [(rng.uniform(0, WIDTH), rng.uniform(0, WIDTH)) for _ in range(PARTICLES)]
