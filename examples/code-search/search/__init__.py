"""BM25 over Python functions."""

import heapq
import math
import re
from collections import Counter, defaultdict

WORD = re.compile(r"[a-z]+")


class Index:
    def __init__(self, functions, config):
        """`functions` maps a name such as `shutil.copytree` to its source, without the docstring."""
        self.names = list(functions)
        self.config = config
        self.postings = defaultdict(list)
        lengths = []
        for number, (name, source) in enumerate(functions.items()):
            terms = self.terms(source) + self.terms(name) * config["name_weight"]
            lengths.append(len(terms))
            for term, count in Counter(terms).items():
                self.postings[term].append((number, count))
        average = sum(lengths) / len(lengths)
        k1, b = config["k1"], config["b"]
        self.damping = [k1 * (1 - b + b * length / average) for length in lengths]

    def terms(self, text):
        letters = self.config["max_letters"]
        return [word[:letters] for word in WORD.findall(text.lower())]

    def search(self, query, limit):
        """The names of the functions that best match `query`, best first."""
        scores = defaultdict(float)
        for term in self.terms(query):
            postings = self.postings.get(term, [])
            rarity = math.log(1 + (len(self.names) - len(postings) + 0.5) / (len(postings) + 0.5))
            for number, count in postings:
                scores[number] += rarity * count / (count + self.damping[number])
        return [self.names[number] for number in heapq.nlargest(limit, scores, key=scores.get)]
