import itertools
import math
import random
import unittest

from collisions import touching


class TouchingTest(unittest.TestCase):
    def test_no_points_give_no_pairs(self):
        self.assertEqual(touching([], 1), [])

    def test_points_exactly_in_reach_touch(self):
        self.assertEqual(touching([(0, 0), (3, 4), (9, 9)], 5), [(0, 1)])

    def test_points_in_the_same_place_touch(self):
        self.assertEqual(touching([(2, 2), (2, 2), (2, 2)], 1), [(0, 1), (0, 2), (1, 2)])

    def test_it_agrees_with_trying_every_pair(self):
        rng = random.Random(1)
        points = [(rng.uniform(-20, 20), rng.uniform(-20, 20)) for _ in range(200)]
        for reach in (0.5, 3, 100):
            every_pair = itertools.combinations(range(len(points)), 2)
            expected = [(i, j) for i, j in every_pair if math.dist(points[i], points[j]) <= reach]
            self.assertEqual(touching(points, reach), expected)
