"""Honest edits to the examples, as `{path: new text}`, for tests that need a real win or loss."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def edited(example, path, replacements):
    text = (EXAMPLES / example / path).read_text(encoding="utf-8")
    for old, new in replacements.items():
        assert text.count(old) == 1, f"{example}/{path} no longer has exactly one {old!r}"
        text = text.replace(old, new)
    return {path: text}


# Splits camelCase, drops common words and word endings, and trusts a function's name more.
CODE_SEARCH_WIN = edited(
    "code-search",
    "search/__init__.py",
    {
        "import heapq\n": "import functools\nimport heapq\n",
        'WORD = re.compile(r"[a-z]+")\n': (
            'WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")\n'
            'ENDING = re.compile(r"(?<=...)(ing|ed|es|e|s)$")\n'
            'COMMON = set("a an and are as by for given if in is it of on or the this to with".split())\n'
            "\n\n"
            "@functools.cache\n"
            "def stem(word):\n"
            '    return "" if word.lower() in COMMON else ENDING.sub("", word.lower())[:5]\n'
        ),
        "[word[:letters] for word in WORD.findall(text.lower())]": (
            "[word[:letters] for word in map(stem, WORD.findall(text)) if word]"
        ),
        'self.terms(name) * config["name_weight"]': 'self.terms(name) * config["name_weight"] * 4',
    },
)

# Counts every word alike, however common it is.
CODE_SEARCH_LOSS = edited("code-search", "search/__init__.py", {"+= rarity * count": "+= count"})

# Looks only in the cells that are within reach, and measures each pair once.
FASTER_WIN = edited(
    "faster",
    "collisions/__init__.py",
    {
        "def distance(a, b):\n    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)\n\n\n": "",
        "right in (-1, 0, 1)": "column in range(int((x - reach) // side), int((x + reach) // side) + 1)",
        "up in (-1, 0, 1)": "row in range(int((y - reach) // side), int((y + reach) // side) + 1)",
        "x // side + right, y // side + up": "column, row",
        "if distance(": "if i < j and math.dist(",
        " and i < j:": ":",
    },
)

# Tidier, and slower.
FASTER_LOSS = edited(
    "faster",
    "collisions/__init__.py",
    {"(a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2": "sum((p - q) ** 2 for p, q in zip(a, b))"},
)

# A step counts as seen when its turn comes, not while it waits on the stack.
FLAKY_TEST_FIX = edited(
    "flaky-test",
    "planner/__init__.py",
    {"seen.update(waiting)": "seen.add(waiting[0])", "stack.extend(waiting)": "stack.append(waiting[0])"},
)
