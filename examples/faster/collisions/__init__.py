"""Finds the particles that touch."""

import math
from collections import defaultdict

from collisions.settings import CELL_SIZE


def distance(a, b):
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


def touching(points, reach):
    """Every pair of indexes `(i, j)`, with `i < j`, whose points are at most `reach` apart, in order."""
    side = CELL_SIZE * reach
    grid = defaultdict(list)
    for i, (x, y) in enumerate(points):
        grid[x // side, y // side].append(i)
    pairs = []
    for i, (x, y) in enumerate(points):
        for right in (-1, 0, 1):
            for up in (-1, 0, 1):
                for j in grid[x // side + right, y // side + up]:
                    if distance(points[i], points[j]) <= reach and i < j:
                        pairs.append((i, j))
    return sorted(pairs)
