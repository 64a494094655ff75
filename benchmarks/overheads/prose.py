"""Made-up research prose. As in real notes, a few words are everywhere and most are rare."""

import itertools
import random

_COMMON = """the of a to and in is that for on with by each than query cache index score run token latency
batch shard lookup rank memory table filter request result sample segment posting parser lock thread
allocation page branch profile trace replay baseline throughput recall stemming synonym bitmap vector
compress prefetch reorder prune merge split skip reuse inline sort hash scan warm cold rare long short"""
_SYLLABLES = "ba ce di fo gu ka le mi no pu ra se ti vo zu"


class Prose:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self._words = _COMMON.split() + list(map("".join, itertools.product(_SYLLABLES.split(), repeat=3)))
        self._weights = list(itertools.accumulate(1 / rank for rank in range(2, len(self._words) + 2)))

    def words(self, count):
        return " ".join(self.dice.choices(self._words, cum_weights=self._weights, k=count))

    def title(self):
        return self.words(7).capitalize()

    def text(self, sentences):
        return " ".join(f"{self.words(self.dice.randint(8, 22)).capitalize()}." for _ in range(sentences))
