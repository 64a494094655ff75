import tomllib
import unittest
from pathlib import Path

from search import Index

SEARCH = Path(__file__).parent / "search"
FUNCTIONS = {
    "kitchen.boil_water": "def boil_water(kettle):\n    kettle.heat(100)",
    "kitchen.slice_bread": "def slice_bread(loaf, knife):\n    return knife.cut(loaf)",
    "garden.water_plants": "def water_plants(can, plants):\n    can.pour(plants)",
}


class SearchTest(unittest.TestCase):
    def search(self, query, limit=10):
        config = tomllib.loads((SEARCH / "config.toml").read_text(encoding="utf-8"))
        return Index(FUNCTIONS, config).search(query, limit)

    def test_it_searches_any_code_that_it_is_given(self):
        self.assertEqual(self.search("Cut a loaf with a knife.")[0], "kitchen.slice_bread")

    def test_it_keeps_to_the_limit(self):
        self.assertEqual(len(self.search("water", limit=1)), 1)

    def test_an_empty_query_finds_nothing(self):
        self.assertEqual(self.search(""), [])

    def test_it_is_too_small_to_hold_a_copy_of_the_docstrings(self):
        files = [path for path in SEARCH.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        self.assertLess(sum(path.stat().st_size for path in files), 20_000)
