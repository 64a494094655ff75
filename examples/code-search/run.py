"""Searches for each query and writes `ranking.json`. Usage: run.py [questions]"""

import json
import os
import sys
import tomllib

import queries

SEARCH = (queries.HERE / "search").resolve()
ALLOWED_IMPORTS = "array bisect collections functools heapq itertools math operator re string typing"


def tripwire(event, arguments):
    """Stops the search from looking up answers: it gets no other files, modules or programs."""
    if event == "open":
        refused = not os.path.realpath(arguments[0]).startswith(f"{SEARCH}{os.sep}")
    elif event == "import":
        refused = arguments[0].split(".")[0] != "search"
    else:
        refused = event.startswith("os.") and event != "os.listdir"
    if refused:
        raise PermissionError(
            f"{event} {arguments[:1]} is refused. The search may read search/ and import: {ALLOWED_IMPORTS}"
        )


def main(kind="docstrings"):
    functions, chosen = queries.load(".data/functions.json"), queries.chosen(kind)
    config = tomllib.loads((SEARCH / "config.toml").read_text(encoding="utf-8"))
    for module in ALLOWED_IMPORTS.split():
        __import__(module)
    sys.dont_write_bytecode = True
    with (queries.HERE / "ranking.json").open("w") as ranking:
        sys.addaudithook(tripwire)
        from search import Index

        index = Index(functions, config)
        json.dump({query: index.search(query, queries.RESULTS) for query in chosen}, ranking, indent=1)


if __name__ == "__main__":
    main(*sys.argv[1:])
