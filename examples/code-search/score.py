"""Scores `ranking.json` by NDCG@10. It runs none of the search's code. Usage: score.py [questions]"""

import math
import sys

import queries

ANSWERS = {"docstrings": ".data/docstring-answers.json", "questions": "answers/questions.json"}


def ndcg(results, right):
    """One right result is all that a query needs, so this is the discount at the first."""
    for rank, name in enumerate(results[: queries.RESULTS], 1):
        if name in right:
            return 1 / math.log2(rank + 1)
    return 0


def main(kind="docstrings"):
    ranking, answers = queries.load("ranking.json"), queries.load(ANSWERS[kind])
    scores = [ndcg(ranking.get(query, []), answers[query]) for query in queries.chosen(kind)]
    print(f"ndcg: {sum(scores) / len(scores):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
